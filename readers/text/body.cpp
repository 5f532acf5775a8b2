#include "readers/text/body.hpp"

#include <algorithm>
#include <optional>

#include "readers/text/scan.hpp"

namespace tracebraid::text {
namespace {

constexpr std::size_t most_name_bytes = 255;

/// The bytes that end an event's name.
constexpr auto ends_name = [] {
  std::array<bool, 256> ends{};
  ends[':'] = ends[' '] = ends['\t'] = ends['('] = true;
  return ends;
}();

Body unnamed(std::string_view text) { return {Body::Kind::unnamed, "unknown", text}; }

/// "1000000  190  99.98100  9  18  0  1007  18  1".
bool is_osnoise_line(std::string_view text) {
  if (text.find_first_not_of("0123456789. ") != nowhere || std::ranges::count(text, '.') != 1) return false;
  int words = 0;
  for (; !take_word(text).empty(); take_blanks(text)) ++words;
  return words == 9;
}

/// The kernel prints "61:120:R   + [001]   77:  9:R servo", and trace-cmd "61:120:0  ==+ 77:9:0 [001]".
std::optional<Body> split_wakeup_tracers(std::string_view text) {
  std::string_view rest = text;
  std::uint64_t number = 0;
  if (!take_decimal(rest, number) || !take(rest, ':')) return std::nullopt;
  take_blanks(rest);
  take(rest, '-');
  if (!take_decimal(rest, number) || !take(rest, ':')) return std::nullopt;
  take_word(rest);
  take_blanks(rest);
  const std::string_view arrow = take_word(rest);
  if (arrow == "+" || arrow == "==+") return Body{Body::Kind::tracers_wakeup, {}, text};
  return arrow == "==>" ? std::optional{Body{Body::Kind::tracers_switch, {}, text}} : std::nullopt;
}

/// The kernel prints some events without their names.
Body split_nameless(std::string_view text, std::string_view word, std::string& scratch) {
  std::string_view rest = text.substr(word.size());
  if (take(word, "sys_")) {
    if (take(rest, " -> ")) return {Body::Kind::event, scratch.assign("sys_exit_").append(word), rest};
    if (take(rest, '(') && rest.ends_with(')'))
      return {Body::Kind::event, scratch.assign("sys_enter_").append(word), rest.substr(0, rest.size() - 1)};
  }
  if (word.starts_with('#') && has_part(rest, " timer_latency ")) return {Body::Kind::event, "timerlat", text};
  if (word.starts_with('#') && has_part(rest, " inner/outer(us):")) return {Body::Kind::event, "hwlat", text};
  if (is_digit(text.front()) && is_osnoise_line(text)) return {Body::Kind::event, "osnoise", text};
  if (text == "<stack trace>") return {Body::Kind::event, "kernel_stack", {}};
  if (text == "<user stack trace>") return {Body::Kind::event, "user_stack", {}};
  const bool is_call = rest.starts_with(" <-") || (rest.starts_with(" [") && rest.find("] <-") != std::string::npos);
  return is_call ? Body{Body::Kind::event, "function", text} : unnamed(text);
}

Body split_ftrace_body(std::string_view text, std::string& scratch) {
  std::size_t size = 0;
  while (size < text.size() && !ends_name[static_cast<unsigned char>(text[size])]) ++size;
  if (size == 0 || size > most_name_bytes) return unnamed(text);
  const std::string_view name = text.substr(0, size);
  std::string_view payload = text.substr(size);
  if (!take(payload, ':')) return split_nameless(text, name, scratch);
  take_blanks(payload);
  if (is_digit(name.front()) || name == "wakeup" || name == "context_switch") {
    if (const auto body = split_wakeup_tracers(is_digit(name.front()) ? text : payload)) return *body;
  }
  // A write to trace_marker bears the name of the function that recorded it, or 0 before Linux 3.2.
  if (name.starts_with("tracing_mark_write") || name == "0") return {Body::Kind::event, "print", text};
  return {Body::Kind::event, name, payload};
}

/// Tells "cycles" and "cycles:upp" from "sched:sched_switch". Old versions of perf leave out a tracepoint's system.
bool is_sample(std::string_view name, std::string_view payload) {
  const std::size_t colon = name.rfind(':');
  const bool has_system = colon != std::string::npos && !name.starts_with("mem:") &&
                          name.find_first_not_of("ukhHGIpPSDWebR", colon + 1) != std::string::npos;
  std::uint64_t address = 0;
  return !has_system && (payload.empty() || (take_hex(payload, address) && (payload.empty() || is_blank(payload[0]))));
}

Body split_perf_body(std::string_view text) {
  std::string_view rest = text;
  std::string_view period;
  if (std::uint64_t number = 0; take_decimal(rest, number) && !rest.empty() && is_blank(rest.front())) {
    period = text.substr(0, text.size() - rest.size());
    take_blanks(rest);
  } else {
    rest = text;
  }
  std::string_view name = take_word(rest);
  if (!name.ends_with(':') || name.size() < 2 || name.size() > most_name_bytes) return unnamed(text);
  take_blanks(rest);
  name.remove_suffix(1);
  return {is_sample(name, rest) ? Body::Kind::sample : Body::Kind::event, name, rest, period};
}

}  // namespace

Body split_body(std::string_view text, Dialect dialect, std::string& scratch) {
  return is_perf(dialect) ? split_perf_body(text) : split_ftrace_body(text, scratch);
}

}  // namespace tracebraid::text
