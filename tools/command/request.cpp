#include "tools/command/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/kernel/sync.hpp>
#include <tracebraid/open.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/output.hpp"
#include "tools/command/times.hpp"

namespace tracebraid::tools {
namespace {

/// A path may hold "=", and a number does not.
std::pair<std::string, std::string> split_setting(const std::string& text, std::size_t at, std::string_view form) {
  if (at == std::string::npos || at == 0) throw UsageError{fmt::format("expected {}, but found \"{}\"", form, text)};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::vector<OpenOptions::Shift> given_shifts(const TraceOptions& options) {
  std::map<std::string, ClockCorrection> corrections;
  for (const std::string& text : options.clock_offsets) {
    const auto [which, value] = split_setting(text, text.rfind('='), "--clock-offset HOST=SECONDS or PATH=SECONDS");
    const auto offset = parse_duration(value);
    if (!offset) throw UsageError{fmt::format("--clock-offset: \"{}\" is not a duration such as 1.5 or -200ms", value)};
    corrections[which].offset = *offset;
  }
  for (const std::string& text : options.clock_drifts) {
    const auto [which, value] = split_setting(text, text.rfind('='), "--clock-drift HOST=PPM or PATH=PPM");
    double ppm = 0;
    const auto [end, error] =
        std::from_chars(value.data() + (value.starts_with('+') ? 1 : 0), value.data() + value.size(), ppm);
    if (error != std::errc{} || (*end != '\0' && std::string_view{end} != "ppm"))
      throw UsageError{fmt::format("--clock-drift: \"{}\" is not a number of millionths", value)};
    corrections[which].drift = ppm / 1e6;
  }
  std::vector<OpenOptions::Shift> shifts;
  for (const auto& [which, correction] : corrections) shifts.push_back({which, correction});
  return shifts;
}

OpenOptions with_any_clocks(OpenOptions open_options, std::vector<OpenOptions::Shift> shifts) {
  open_options.shifts = std::move(shifts);
  open_options.any_clocks = true;
  return open_options;
}

/// A drift counts from the first event of the traces that it applies to.
void set_pivots(const std::vector<std::filesystem::path>& paths, OpenOptions& open_options) {
  for (auto& [which, correction] : open_options.shifts) {
    if (correction.drift == 0) continue;
    const TraceSet marked = open(paths, with_any_clocks(open_options, {{which, {}}}));
    correction.pivot = latest;
    for (const Trace& trace : marked.traces()) {
      if (trace.correction)
        correction.pivot = std::min(correction.pivot, marked.span(trace).value_or(TimeRange{latest, latest}).begin);
    }
  }
}

std::vector<OpenOptions::Shift> synchronised_shifts(const TraceSet& traces, unsigned threads) {
  std::vector<OpenOptions::Shift> shifts;
  for (const kernel::Synchronisation& found : kernel::synchronise(traces, threads)) {
    for (const Trace* trace : found.traces) shifts.push_back({trace->path, found.correction});
    const Trace& trace = *found.traces.front();
    const Time first = traces.span(trace).value_or(TimeRange{}).begin;
    const std::string quality = found.accuracy >= Time{}
                                    ? "accurate to " + format_duration(found.accuracy)
                                    : "no steady drift fits them all, and some still arrive up to " +
                                          format_duration(-found.accuracy) + " early";
    say(fmt::format("{}: offset {} s at its first event, drift {:+.6f} ppm, from {} packets exchanged with {}; {}",
                    trace.path.string(), format_seconds(found.correction(first) - first), found.correction.drift * 1e6,
                    format_count(found.packets), found.against->path.string(), quality));
  }
  return shifts;
}

std::vector<std::uint64_t> ids_in(std::string_view option, const std::vector<std::string>& texts) {
  std::vector<std::uint64_t> ids;
  for (const std::string& text : texts) {
    const std::string_view digits = trimmed(text);
    std::int64_t id = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), id);
    if (error != std::errc{} || end != digits.end() || id < 0)
      throw UsageError{fmt::format("--{}: \"{}\" is not a number; --comm chooses threads by name", option, text)};
    ids.push_back(id);
  }
  return ids;
}

/// All hooks that pair spans get the same events, so that they speak of the same spans.
void set_span_options(Pass& pass, const PassOptions& options, const std::string& span_hook) {
  if (!options.has_span_options()) return;
  if (std::ranges::count(pass.hooks, span_hook) == 0) pass.hooks.insert(pass.hooks.begin(), span_hook);
  for (const std::string& hook : pass.hooks) {
    if (hook != span_hook && hook != "spans" && hook != "span-causes" && hook != "why") continue;
    for (const auto& [name, value] : {std::pair{".from", options.from},
                                      {".to", options.to},
                                      {".key", options.key},
                                      {".name-by", options.name_by}}) {
      if (!value.empty()) pass.options[hook + name] = value;
    }
  }
}

Time length_of_range(const PassOptions& options, const TraceSet& traces) {
  if (counts_ticks(traces))
    throw UsageError{"--around and --for need a clock of known rate; give it with --clock-frequency HZ"};
  if (options.length.empty()) return std::chrono::milliseconds{20};
  const auto length = parse_duration(options.length);
  if (!length || *length <= Time{})
    throw UsageError{fmt::format("--for: \"{}\" is not a duration such as 50ms", options.length)};
  return std::min(*length, latest);
}

void set_range(Pass& pass, const PassOptions& options, const TraceSet& traces) {
  if (!options.begin.empty()) pass.begin = parse_time(options.begin, traces, options.clock_gmt);
  if (!options.end.empty()) pass.end = parse_time(options.end, traces, options.clock_gmt);
  if (!options.around.empty() && (pass.begin || pass.end))
    throw UsageError{"--around gives the whole range, so leave out --begin and --end; --for gives its length"};
  if (!options.length.empty() && pass.begin && pass.end)
    throw UsageError{"--begin and --end already give the range's length; leave out one of them, or --for"};
  if (pass.begin && pass.end && *pass.begin > *pass.end) {
    throw UsageError{
        fmt::format("--begin, {} s, is after --end, {} s", format_seconds(*pass.begin), format_seconds(*pass.end))};
  }
  if (options.around.empty() && options.length.empty()) return;

  const Time length = length_of_range(options, traces);
  const auto earlier = [](Time time, Time by) { return std::max(time, earliest + by) - by; };
  if (!options.around.empty()) {
    pass.begin = earlier(parse_time(options.around, traces, options.clock_gmt), length / 2);
  } else if (!pass.begin) {
    pass.begin = pass.end ? earlier(*pass.end, length) : traces.begin_time();
  }
  if (!pass.end) pass.end = std::min(*pass.begin, latest - length) + length;
}

}  // namespace

OpenOptions open_options_of(const TraceOptions& options) {
  OpenOptions open_options{.shifts = given_shifts(options),
                           .definitions = options.definitions,
                           .architecture = options.architecture,
                           .symfs = options.symfs,
                           .kallsyms = options.kallsyms};
  if (!options.clock_frequency.empty()) open_options.clock_frequency_hz = parse_frequency(options.clock_frequency);
  if (options.sync && !open_options.shifts.empty())
    throw UsageError{"--sync works out what --clock-offset and --clock-drift would say; give one or the other"};
  return open_options;
}

TraceSet open_traces(const std::vector<std::string>& paths, const TraceOptions& options, bool any_clocks) {
  const std::vector<std::filesystem::path> places{paths.begin(), paths.end()};
  OpenOptions open_options = open_options_of(options);
  open_options.any_clocks = any_clocks;
  set_pivots(places, open_options);
  if (options.sync)
    open_options.shifts = synchronised_shifts(open(places, with_any_clocks(open_options, {})), options.threads);
  return open(places, open_options);
}

void never_free(const TraceSet& traces) {
  static auto& kept = *new std::vector<TraceSet>;
  kept.push_back(traces);
}

bool counts_ticks(const TraceSet& traces) {
  return std::ranges::any_of(traces.traces(), [](const Trace& trace) { return trace.clock.counts_ticks; });
}

void require_time(const TraceSet& traces) {
  for (const Trace& trace : traces.traces()) {
    if (!trace.clock.counts_ticks) continue;
    throw UsageError{
        fmt::format("{}: its clock, {}, counts ticks of unknown length; give their rate with --clock-frequency HZ",
                    trace.path.string(), trace.clock.name)};
  }
}

std::vector<std::string> chosen_hooks(const PassOptions& options, const Hooks& hooks) {
  for (const std::string& name : options.hooks) static_cast<void>(hooks.registry.at(name));
  std::vector<std::string> names = options.hooks.empty() ? hooks.of_named_plugins : options.hooks;
  if (options.has_grouping() && std::ranges::count(names, "groups") == 0) names.emplace_back("groups");
  return names;
}

Pass make_pass(const PassOptions& options, const TraceSet& traces, std::vector<std::string> hooks,
               const std::string& span_hook) {
  Pass pass{.hooks = std::move(hooks), .limit = options.limit, .threads = options.threads};
  for (const std::string& text : options.hook_options) {
    const auto [name, value] = split_setting(text, text.find('='), "--option HOOK.NAME=VALUE");
    pass.options[name] = value;
  }
  if (!span_hook.empty()) set_span_options(pass, options, span_hook);
  set_range(pass, options, traces);
  add_filter(pass, options.filter, options.events);
  add_thread_filter(pass, {ids_in("tid", options.tids), ids_in("pid", options.pids), options.comms});
  if (std::ranges::count(pass.hooks, "groups") != 0) add_grouping(pass, options.group_by, options.value);
  return pass;
}

Results run_with_progress(const TraceSet& traces, const Registry& registry, Pass pass) {
  ProgressBar bar;
  pass.progress = std::ref(bar);
  return run(traces, registry, pass);
}

}  // namespace tracebraid::tools
