#include "tools/shared/request/opening.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <tracebraid/kernel/sync.hpp>
#include <tracebraid/text.hpp>

#include "tools/shared/request/messages.hpp"
#include "tools/shared/request/times.hpp"

namespace tracebraid::tools {
namespace {

std::vector<OpenOptions::Shift> given_shifts(const TraceOptions& options) {
  std::map<std::string, ClockCorrection> corrections;
  // A path may hold "=", and a number does not.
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

}  // namespace tracebraid::tools
