#include "tools/flame/profiling.hpp"

#include <fmt/format.h>

#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/spans.hpp>
#include <tracebraid/stacks.hpp>

#include "tools/command/request.hpp"

namespace tracebraid::tools {
namespace {

struct SpanTimes {
  ThreadTimes times;
  std::optional<TimeRange> extent;
  std::vector<std::string> notes;

  void add(const Span& span) {
    if (!span.tid || span.end < span.begin) return;
    const Trace& trace = span.machine != nullptr ? *span.machine->trace : *span.trace;
    times.add(trace.host, *span.tid, {span.begin, span.end});
    const TimeRange so_far = extent.value_or(TimeRange{span.begin, span.end});
    extent = {std::min(so_far.begin, span.begin), std::max(so_far.end, span.end)};
  }
};

struct SpanFinder {
  using Totals = InOrder<SpanPairing>;

  SpanTimes* found;

  void subscribe(Setup& setup, Totals& pairing) const {
    pairing.emplace(setup, SpanEvents::from_options(setup), [this](const Span& span) { found->add(span); });
  }
  void finish(const Totals& pairing, Results& /*results*/) const { found->notes = pairing->notes(); }
};

/// A span is known only at its end, so finding them first spares keeping every sample until then.
SpanTimes find_spans(const TraceSet& traces, PassOptions options) {
  SpanTimes found;
  Registry registry = builtin_hooks();
  registry.add_mergeable<SpanFinder>("span-times", "", &found);
  options.events.clear();
  run_with_progress(options, traces, registry, make_pass(options, traces, {}, "span-times"));
  if (found.extent) return found;
  throw Error{fmt::format("no span of a known thread ends in this range. {}", fmt::join(found.notes, " "))};
}

[[noreturn]] void fail_without_stacks(const TraceSet& traces, const Table& functions, bool off_cpu) {
  std::string advice = "record " + functions.needs;
  if (!off_cpu && !Stacks{traces}.types().empty())
    advice = "other events have stacks, so try --off-cpu, or count one of them by stack with --event NAME";
  throw Error{fmt::format("{}: it has no {}; {}", traces.traces().front().shown(traces.traces().front().path),
                          off_cpu ? "switches with call stacks" : "samples", advice)};
}

}  // namespace

Profiled take_profile(const TraceSet& traces, const PassOptions& options, bool off_cpu) {
  if (off_cpu) require_time(traces);
  SpanTimes spans;
  Pass pass{.hooks = {"profile"}, .threads = options.threads};
  if (options.has_span_options()) {
    spans = find_spans(traces, options);
    pass.begin = spans.extent->begin;
    pass.end = spans.extent->end;
    add_filter(pass, "", options.events);
  } else {
    pass = make_pass(options, traces, pass.hooks);
  }
  if (off_cpu) pass.options["profile.off-cpu"] = "true";

  Profiled profiled;
  Registry registry = builtin_hooks();
  keep_profile(registry, profiled.profile, spans.extent ? &spans.times : nullptr);
  profiled.results = run_with_progress(options, traces, registry, pass);
  if (profiled.profile.event.empty())
    fail_without_stacks(traces, *std::ranges::find(profiled.results.tables, "functions", &Table::name), off_cpu);
  std::vector<std::string>& notes = profiled.results.notes;
  notes.insert(notes.end(), spans.notes.begin(), spans.notes.end());
  return profiled;
}

}  // namespace tracebraid::tools
