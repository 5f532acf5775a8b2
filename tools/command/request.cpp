#include "tools/command/request.hpp"

#include <fmt/core.h>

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

std::vector<OpenOptions::Shift> given_shifts(const Options& options) {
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

/// A drift counts from the first event of the traces that it applies to.
void set_pivots(const std::vector<std::filesystem::path>& paths, OpenOptions& open_options) {
  for (auto& [which, correction] : open_options.shifts) {
    if (correction.drift == 0) continue;
    const TraceSet marked = open(paths, {{{which, {}}}, true, open_options.definitions});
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

TraceSet open_traces(const std::vector<std::string>& paths, const Options& options, bool any_clocks) {
  const std::vector<std::filesystem::path> places{paths.begin(), paths.end()};
  OpenOptions open_options{given_shifts(options), any_clocks, options.definitions};
  set_pivots(places, open_options);
  if (options.sync) {
    if (!open_options.shifts.empty())
      throw UsageError{"--sync works out what --clock-offset and --clock-drift would say; give one or the other"};
    open_options.shifts = synchronised_shifts(open(places, {{}, true, options.definitions}), options.threads);
  }
  return open(places, open_options);
}

TraceSet open_inputs(const Options& options, bool any_clocks) {
  TraceSet traces = open_traces(options.inputs, options, any_clocks);
  refuse_output_in(traces, options.output);
  return traces;
}

std::vector<std::string> chosen_hooks(const Options& options, const Hooks& hooks) {
  for (const std::string& name : options.hooks) static_cast<void>(hooks.registry.at(name));
  return options.hooks.empty() ? hooks.of_named_plugins : options.hooks;
}

Pass make_pass(const Options& options, const TraceSet& traces, std::vector<std::string> hooks) {
  Pass pass{.hooks = std::move(hooks), .limit = options.limit, .threads = options.threads};
  for (const std::string& text : options.hook_options) {
    const auto [name, value] = split_setting(text, text.find('='), "--option HOOK.NAME=VALUE");
    pass.options[name] = value;
  }
  if (!options.begin.empty()) pass.begin = parse_time(options.begin, traces, options.clock_gmt);
  if (!options.end.empty()) pass.end = parse_time(options.end, traces, options.clock_gmt);
  if (pass.begin && pass.end && *pass.begin > *pass.end) {
    throw UsageError{
        fmt::format("--begin, {} s, is after --end, {} s", format_seconds(*pass.begin), format_seconds(*pass.end))};
  }
  add_filter(pass, options.filter, options.events);
  return pass;
}

Results run_with_progress(const TraceSet& traces, const Registry& registry, Pass pass) {
  ProgressBar bar;
  pass.progress = std::ref(bar);
  return run(traces, registry, pass);
}

}  // namespace tracebraid::tools
