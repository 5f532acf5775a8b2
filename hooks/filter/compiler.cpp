#include "hooks/filter/compiler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tracebraid/text.hpp>

#include "hooks/filter/operators.hpp"

namespace tracebraid::filter {
namespace {

using Is = Operand::Kind;

template <class T>
Operand operand_of(const std::optional<T>& value) {
  if (!value) return {};
  if constexpr (std::same_as<T, std::string_view>) {
    return {Is::text, 0, 0, *value};
  } else if constexpr (std::floating_point<T>) {
    return {Is::real, 0, *value, {}};
  } else {
    return number(*value);
  }
}

template <class T>
Term read_as(const EventType& type, std::string_view path, Is kind) {
  const Field<std::optional<T>> handle{std::array{&type}, path};
  if (!handle.exists_in(type)) return {};
  return {{kind, 0, 0, {}}, [handle](const Event& event) { return operand_of(event[handle]); }};
}

Term payload_field(const EventType& type, std::string_view path) {
  const FieldType* const found = type.find(path);
  if (found == nullptr) return {};
  if (found->kind == Kind::real) return read_as<double>(type, path, Is::real);
  if (!found->is_integral()) return read_as<std::string_view>(type, path, Is::text);
  Term term = found->is_signed ? read_as<std::int64_t>(type, path, Is::integer)
                               : read_as<std::uint64_t>(type, path, Is::integer);
  if (found->labels) term.enumeration = found;
  return term;
}

std::vector<std::string> known_words(const TraceSet& traces) {
  std::set<std::string> words{"name", "cpu"};
  for (const EventType* type : traces.types()) {
    for (std::string& name : type->field_names()) words.insert(std::move(name));
  }
  return {words.begin(), words.end()};
}

}  // namespace

Term Compiler::thread_property(const std::string& word, const EventType& type) {
  if (state_ == nullptr) state_ = &setup_->require<kernel::State>();
  // Without a kernel trace, a program's own contexts are all that there is to go by.
  if (state_->machine_of(*type.trace) == nullptr) {
    Term own = payload_field(type, word == "comm" ? "$ctx.procname" : "$ctx.v" + word);
    return own.compute || type.trace->format != "perf.data" ? own : payload_field(type, word);
  }
  const auto read = [state = state_, which = word.front()](const Event& event) -> Operand {
    const kernel::Thread* const thread = state->thread_of(event);
    if (thread == nullptr) return {};
    if (which == 'c') return {Is::text, 0, 0, thread->comm};
    return which == 't' ? number(thread->tid) : operand_of(thread->pid);
  };
  return {{word == "comm" ? Is::text : Is::integer, 0, 0, {}}, read, true};
}

Term Compiler::field(const std::string& path, const EventType& type) {
  if (path == "name") return {{Is::text, 0, 0, type.name}};
  if (path == "cpu") return {number(0), [](const Event& event) { return operand_of(event.cpu()); }};
  if (path == "tid" || path == "pid" || path == "comm") return thread_property(path, type);
  return payload_field(type, path);
}

Term Compiler::compile_operation(const Node& node, const EventType& type) {
  std::vector<Term> terms;
  for (const Node& operand : node.operands) terms.push_back(compile(operand, type));
  if (node.text == "&&" || node.text == "||") return logical(node.text == "||", std::move(terms));
  if (terms.size() == 1) return unary(node.text.front(), terms.front());
  if (node.text == "==" || node.text == "!=") {
    for (const std::size_t side : {0U, 1U}) {
      if (node.operands[side].kind == Node::Kind::pattern)
        return match(terms[1 - side], node.operands[side].pieces, node.text == "==");
    }
  }
  return binary(node.text, terms.front(), terms.back());
}

Term Compiler::compile(const Node& node, const EventType& type) {
  Term term;
  switch (node.kind) {
    case Node::Kind::integer:
      term.constant = number(node.integer);
      break;
    case Node::Kind::real:
      term.constant = {Is::real, 0, node.real, {}};
      break;
    case Node::Kind::pattern:
      term.constant = {Is::text, 0, 0, node.pieces.front()};
      break;
    case Node::Kind::field:
      term = field(node.text, type);
      break;
    case Node::Kind::operation:
      term = compile_operation(node, type);
      break;
  }
  if (term.constant.kind != Is::absent) meaningful_.insert(&node);
  return term;
}

void Compiler::check(const Node& node, std::string_view expression) const {
  for (const Node& operand : node.operands) check(operand, expression);
  if (meaningful_.contains(&node) || node.text == "&&" || node.text == "||" || setup_->traces().types().empty()) return;
  if (node.kind != Node::Kind::field) {
    fail(expression, node.offset,
         fmt::format("'{}' cannot take these operands in any event: is one text and the other a number?", node.text));
  }
  if (node.text == "tid" || node.text == "pid" || node.text == "comm") {
    fail(expression, node.offset,
         fmt::format("the trace does not tell each event's {0}; a field of that name is $payload.{0}", node.text));
  }
  const std::string_view name =
      std::string_view{node.text}.substr(node.text.starts_with('$') ? node.text.find('.') + 1 : 0);
  fail(expression, node.offset,
       fmt::format("no event has a number or a string named \"{}\"{}", node.text,
                   suggestion(name, known_words(setup_->traces()))));
}

}  // namespace tracebraid::filter
