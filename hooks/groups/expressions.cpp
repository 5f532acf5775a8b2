#include "hooks/groups/expressions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "hooks/filter/compiler.hpp"

namespace tracebraid::groups {
namespace {

using filter::Term;
using Is = filter::Operand::Kind;
using Types = std::span<const EventType* const>;

constexpr std::string_view key_role = "--group-by";
constexpr std::string_view value_role = "--value";

/// A comma inside quotes separates nothing.
std::vector<std::string_view> split_keys(std::string_view list) {
  std::vector<std::string_view> keys;
  char quote = 0;
  std::size_t first = 0;
  for (std::size_t at = 0; at <= list.size() && !list.empty(); ++at) {
    if (at == list.size() || (quote == 0 && list[at] == ',')) {
      keys.push_back(trimmed(list.substr(first, at - first)));
      if (keys.back().empty()) filter::fail(list, first, "expected a key", key_role);
      first = at + 1;
    } else if (list[at] == '\\' && at + 1 < list.size()) {
      ++at;
    } else if (quote == 0 ? list[at] == '"' || list[at] == '\'' : list[at] == quote) {
      quote = quote == 0 ? list[at] : '\0';
    }
  }
  return keys;
}

/// "time/100ms", or just "100ms".
std::optional<Time> interval_in(std::string_view key) {
  const std::size_t slash = key.find('/');
  const bool names_time = slash != std::string_view::npos && trimmed(key.substr(0, slash)) == "time";
  const std::string_view length = names_time ? trimmed(key.substr(slash + 1)) : key;
  const bool has_unit = !length.empty() && length.back() >= 'a' && length.back() <= 'z';
  const auto interval = has_unit ? parse_duration(length) : std::nullopt;
  if (!names_time && !interval) return std::nullopt;
  if (!interval || *interval <= Time{})
    filter::fail(key, names_time ? slash + 1 : 0, "expected a length of time above 0, such as 100ms", key_role);
  return interval;
}

Term interval_number(const TraceSet& traces, Time length) {
  for (const Trace& trace : traces.traces()) {
    if (trace.clock.counts_ticks)
      throw UsageError{
          "--group-by: the clock counts ticks of unknown length; give their rate with --clock-frequency HZ"};
  }
  return Term::computed(filter::number(0), [first = traces.begin_time(), length](const filter::Input& input) {
    // Where time steps back, an event can lie before the first.
    const Time since = input.event->time() - first;
    return filter::number((since / length) - (since % length < Time{} ? 1 : 0));
  });
}

bool mentions_thread(const SyntaxNode& node) {
  return node.kind == SyntaxNode::Kind::field ? filter::is_thread_word(node.text)
                                              : std::ranges::any_of(node.operands, mentions_thread);
}

/// Whether it is a field that the tracer shows in hexadecimal, or some bits of one.
bool is_address(const SyntaxNode& node, Types types) {
  if (node.kind == SyntaxNode::Kind::operation) {
    return (node.text == "&" || node.text == "|" || node.text == "^") &&
           std::ranges::any_of(node.operands,
                               [types](const SyntaxNode& operand) { return is_address(operand, types); });
  }
  if (node.kind != SyntaxNode::Kind::field || node.text == "cpu" || filter::is_thread_word(node.text)) return false;
  bool found = false;
  for (const EventType* type : types) {
    const FieldType* const field = type->find(node.text);
    if (field == nullptr) continue;
    if (field->kind != Kind::integer || field->base != 16 || field->is_signed) return false;
    found = true;
  }
  return found;
}

void compile(Expression& expression, std::string_view role, const TraceSet& traces, Types chosen,
             const kernel::State* state) {
  if (expression.interval) {
    expression.by_type.assign(traces.types().size(), interval_number(traces, *expression.interval));
    return;
  }
  filter::Compiler compiler{traces, state};
  for (const EventType* type : traces.types()) expression.by_type.push_back(compiler.compile(*expression.root, type));
  const auto has_kind = [&expression](Types types, std::initializer_list<Is> kinds) {
    return std::ranges::any_of(types, [&](const EventType* type) {
      return std::ranges::count(kinds, expression.by_type[type->index].constant.kind) != 0;
    });
  };
  const bool has_numbers = has_kind(chosen, {Is::integer, Is::real});
  const bool has_text = has_kind(chosen, {Is::text});
  const auto fail = [&](const std::string& cause) { filter::fail(expression.text, 0, cause, role); };
  if (!chosen.empty() && !has_numbers && !has_text && expression.text == "time" && role == key_role)
    fail("give the length of an interval, as in time/100ms");
  compiler.check(*expression.root, expression.text, role);
  if (chosen.empty()) return;
  if (!has_numbers && !has_text) fail("none of the chosen events has this");
  if (!has_numbers && role == value_role) fail("this is text, which does not add up; --group-by counts by it");
  expression.is_real = has_kind(chosen, {Is::real});
  expression.is_address = is_address(*expression.root, chosen);
}

Expression parsed(std::string_view text, std::string_view role) {
  return {std::string{text}, std::make_shared<SyntaxNode>(filter::parse(text, role))};
}

}  // namespace

Expressions::Expressions(const Setup& setup, std::string_view key_list, std::string_view value_text) {
  for (const std::string_view text : split_keys(key_list)) {
    if (std::ranges::count(keys, text, &Expression::text) != 0)
      throw UsageError{fmt::format("--group-by: \"{}\" is given twice", printable(text))};
    const auto interval = interval_in(text);
    keys.push_back(interval ? Expression{std::string{text}, nullptr, interval} : parsed(text, key_role));
  }
  if (!value_text.empty()) value = parsed(trimmed(value_text), value_role);

  // A hook that requires state gets the merged stream, which costs far more than whole blocks do.
  const auto needs_state = [](const Expression& one) { return one.root && mentions_thread(*one.root); };
  if (std::ranges::any_of(keys, needs_state) || (value && needs_state(*value)))
    state = &setup.require<kernel::State>(kernel::Follow::threads);
  keys_read_events = std::ranges::any_of(keys, [](const Expression& key) {
    return !key.root || !filter::mentions_only_threads_or(*key.root, {"name", "cpu"});
  });

  const auto chosen = selected_types(setup.traces(), setup.pass().selection);
  for (Expression& key : keys) setup.check_names([&] { compile(key, key_role, setup.traces(), chosen, state); });
  if (value) setup.check_names([&] { compile(*value, value_role, setup.traces(), chosen, state); });
}

}  // namespace tracebraid::groups
