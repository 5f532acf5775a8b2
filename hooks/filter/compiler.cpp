#include "hooks/filter/compiler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tracebraid/text.hpp>

#include "hooks/filter/operators.hpp"

namespace tracebraid::filter {
namespace {

using Is = Operand::Kind;

std::vector<std::string> known_words(const TraceSet& traces) {
  std::set<std::string> words{"name", "cpu"};
  for (const EventType* type : traces.types()) {
    for (std::string& name : type->field_names()) words.insert(std::move(name));
  }
  return {words.begin(), words.end()};
}

/// A long list of tids would be gone through for each event. Its value changes only with the thread, or the thread's
/// name.
Term remembered(const Term& term, const kernel::State& state) {
  struct Answer {
    const kernel::Thread* thread = nullptr;
    std::uint64_t identity_changes = 0;
    Operand value;
  };
  const auto answers = std::make_shared<std::array<Answer, 64>>();
  return Term::computed(
      term.constant,
      [term, answers, &state](const Input& input) {
        if (input.thread == nullptr) return term(input);
        Answer& answer = (*answers)[input.thread->index % answers->size()];
        const std::uint64_t changes = state.identity_changes();
        if (answer.thread != input.thread || answer.identity_changes != changes)
          answer = {input.thread, changes, term(input)};
        return answer.value;
      },
      true);
}

bool is_name(const SyntaxNode& node) { return node.kind == SyntaxNode::Kind::field && node.text == "name"; }

}  // namespace

const Word& Compiler::word(const std::string& path) {
  const auto found = words_.find(path);
  return found != words_.end() ? found->second : words_[path] = look_up(path, traces_, state_);
}

Compiler::Compiled& Compiler::compiled(const SyntaxNode& node) {
  const auto [entry, is_new] = compiled_.try_emplace(&node);
  Compiled& own = entry->second;
  if (!is_new) return own;
  std::set<const Word*> words;
  if (node.kind == SyntaxNode::Kind::field) {
    words.insert(&word(node.text));
    own.mentions_name = node.text == "name";
    own.mentions_only_threads = is_thread_word(node.text);
  }
  for (const SyntaxNode& operand : node.operands) {
    const Compiled& part = compiled(operand);
    words.insert(part.words.begin(), part.words.end());
    own.mentions_name |= part.mentions_name;
    own.mentions_only_threads &= part.mentions_only_threads;
  }
  own.words.assign(words.begin(), words.end());
  return own;
}

/// A name means here what it means to `--event`, so that short names work.
bool Compiler::has_name(const EventType& type, const SyntaxNode& pattern, bool is_glob) {
  const auto [entry, is_new] = types_by_pattern_.try_emplace(&pattern);
  if (is_new) {
    const auto types = is_glob ? traces_.types_matching(pattern.text)
                               : traces_.types_named(std::bind_front(matches, std::cref(pattern.pieces)));
    entry->second.insert(types.begin(), types.end());
  }
  return entry->second.contains(&type);
}

Term Compiler::compile_operation(const SyntaxNode& node, const EventType* type, bool is_remembered) {
  std::vector<Term> terms;
  for (const SyntaxNode& operand : node.operands) terms.push_back(compile(operand, type, is_remembered));
  if (node.text == "&&" || node.text == "||") return logical(node.text == "||", std::move(terms));
  if (terms.size() == 1) return unary(node.text.front(), terms.front());
  if (node.text == "=~" && type != nullptr && is_name(node.operands.front()))
    return {number(has_name(*type, node.operands.back(), true) ? 1 : 0)};
  if (node.text == "=~") return match_glob(terms.front(), node.operands.back().text);
  for (const std::size_t side : {0U, 1U}) {
    if ((node.text != "==" && node.text != "!=") || node.operands[side].kind != SyntaxNode::Kind::pattern) continue;
    if (type != nullptr && is_name(node.operands[1 - side]))
      return {number(has_name(*type, node.operands[side], false) == (node.text == "==") ? 1 : 0)};
    return match(terms[1 - side], node.operands[side].pieces, node.text == "==");
  }
  return binary(node.text, terms.front(), terms.back());
}

Term Compiler::compile(const SyntaxNode& node, const EventType* type) { return compile(node, type, false); }

Term Compiler::compile(const SyntaxNode& node, const EventType* type, bool is_remembered) {
  Term term;
  if (node.kind == SyntaxNode::Kind::integer) term.constant = number(node.integer);
  if (node.kind == SyntaxNode::Kind::real) term.constant = {Is::real, 0, node.real, {}};
  if (node.kind == SyntaxNode::Kind::pattern) term.constant = text(node.pieces.front());
  if (node.kind == SyntaxNode::Kind::field) {
    const Word& known = word(node.text);
    term = known.meanings[known.meaning_in(type)];
  }
  if (node.kind == SyntaxNode::Kind::operation) {
    Compiled& own = compiled(node);
    std::vector<std::uint32_t> meanings;
    for (const Word* known : own.words) meanings.push_back(known->meaning_in(type));
    if (const auto found = own.by_meanings.find(meanings); found != own.by_meanings.end()) return found->second;
    const bool remembers = !is_remembered && own.mentions_only_threads && state_ != nullptr;
    term = compile_operation(node, type, is_remembered || remembers);
    if (remembers && term.needs_state) term = remembered(term, *state_);
    // No two types share a name, so there would be nothing to share.
    if (!own.mentions_name) own.by_meanings.emplace(std::move(meanings), term);
  }
  if (term.constant.kind != Is::absent) meaningful_.insert(&node);
  return term;
}

void Compiler::check(const SyntaxNode& node, std::string_view expression, std::string_view role) const {
  for (const SyntaxNode& operand : node.operands) check(operand, expression, role);
  if (meaningful_.contains(&node) || node.text == "&&" || node.text == "||" || traces_.types().empty()) return;
  if (node.kind != SyntaxNode::Kind::field) {
    fail(expression, node.offset,
         fmt::format("'{}' cannot take these operands in any event: is one text and the other a number?", node.text),
         role);
  }
  if (is_thread_word(node.text)) {
    fail(expression, node.offset,
         fmt::format("the trace does not tell each event's {0}; a field of that name is $payload.{0}", node.text),
         role);
  }
  const std::string_view name =
      std::string_view{node.text}.substr(node.text.starts_with('$') ? node.text.find('.') + 1 : 0);
  fail(expression, node.offset,
       fmt::format("no event has a number or a string named \"{}\"{}", node.text,
                   suggestion(name, known_words(traces_))),
       role);
}

}  // namespace tracebraid::filter
