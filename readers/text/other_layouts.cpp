#include "readers/text/other_layouts.hpp"

#include <algorithm>
#include <tracebraid/text.hpp>

#include "readers/text/body.hpp"
#include "readers/text/scan.hpp"

namespace tracebraid::text {
namespace {

constexpr std::string_view json_refusal =
    "this is JSON, which we do not read. If it has a member systemTraceEvents, `jq -r .systemTraceEvents FILE` gives "
    "the kernel's events as text that we do";
constexpr std::string_view fields_refusal =
    "this is the text of perf script with other columns than comm, tid, cpu, time, event and trace. Run it without -F, "
    "or open the perf.data itself";
constexpr int lines_to_judge = 200;

bool starts_as_json(std::string_view start) {
  start = trimmed(start, " \t\r\n\xEF\xBB\xBF");
  const bool is_list = take(start, '[');
  start = trimmed(start);
  const bool is_object = take(start, '{');
  return (is_list || is_object) && trimmed(start).starts_with('"');
}

bool has_word(std::string_view line, bool (*test)(std::string_view word)) {
  for (take_blanks(line); !line.empty(); take_blanks(line)) {
    if (test(take_word(line))) return true;
  }
  return false;
}

/// "sched:sched_switch:".
bool is_tracepoint_name(std::string_view word) {
  return word.size() > 4 && word.ends_with(':') && std::ranges::count(word, ':') == 2 && !is_digit(word.front()) &&
         !has_part(word, "::") &&
         std::ranges::all_of(word, [](char letter) { return is_word(letter) || letter == ':'; });
}

/// "106.793408:".
bool is_perf_time(std::string_view word) {
  std::uint64_t number = 0;
  return take_decimal(word, number) && take(word, '.') && word.size() > 6 && take_decimal(word, number) && word == ":";
}

}  // namespace

bool has_perf_time(std::string_view line) { return has_word(line, is_perf_time); }

std::string_view refusal_without_events(std::string_view start) {
  if (starts_as_json(start)) {
    const bool is_trace = has_part(start, "raceEvents\"") || has_part(start, "# tracer:") || has_part(start, "sched_");
    return is_trace ? json_refusal : "";
  }
  int lines = 0;
  int perfs = 0;
  for (int count = 0; count < lines_to_judge && !start.empty(); ++count) {
    const std::string_view line = take_line(start);
    if (is_filler(line, Dialect::perf) && !has_perf_time(line)) continue;
    ++lines;
    perfs += static_cast<int>(has_word(line, is_tracepoint_name) || has_perf_time(line));
  }
  return 2 * perfs > lines ? fields_refusal : "";
}

// Without a tid, a thread named "worker 2" would pass for thread 2. And in JSON, the quote would pass for part of a
// name.
std::string_view refusal_despite_events(std::string_view start) {
  const bool may_be_json = starts_as_json(start);
  int balance = 0;
  std::string scratch;
  for (int count = 0; count < lines_to_judge && !start.empty();) {
    const std::string_view line = take_line(start);
    if (line.starts_with('#')) continue;
    ++count;
    const auto perfs = parse_event_line(line, Dialect::perf);
    const bool lacks_name = perfs &&
                            split_body(perfs->stamp.body, Dialect::perf, scratch).kind == Body::Kind::unnamed &&
                            !perfs->stamp.body.starts_with("PERF_RECORD_");
    const auto event = perfs && !lacks_name ? perfs : parse_event_line(line, Dialect::ftrace);
    if (event && may_be_json && has_part(line.substr(0, event->origin.size_bytes), "\"")) return json_refusal;
    if (event) {
      ++balance;
    } else if (lacks_name || has_word(line, is_tracepoint_name)) {
      --balance;
    }
  }
  return balance < 0 ? fields_refusal : "";
}

}  // namespace tracebraid::text
