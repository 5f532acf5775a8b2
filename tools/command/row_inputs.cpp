#include "tools/command/row_inputs.hpp"

#include <algorithm>
#include <tracebraid/error.hpp>
#include <tracebraid/open_live.hpp>

#include "tools/command/request.hpp"
#include "tools/command/signals.hpp"

namespace tracebraid::tools {
namespace {

std::string what_needs_whole(const PassOptions& options) {
  if (options.inputs.size() > 1) return "a second trace";
  if (options.explain) return "--explain";
  if (options.has_range()) return "a range of time";
  if (options.sync || !options.clock_offsets.empty() || !options.clock_drifts.empty()) return "a change of clocks";
  return {};
}

Exit say_remarks(const TraceSet& traces, const Results& results, RowInputs::Rows rows) {
  if (rows == RowInputs::Rows::facts) {
    std::ranges::for_each(results.notes, say);
  } else {
    for (const Trace& trace : traces.traces()) std::ranges::for_each(trace.notes, say);
  }
  return report_gaps(results, true);
}

}  // namespace

RowInputs::RowInputs(const PassOptions& options, std::string output, std::string needs_whole)
    : options_{&options}, output_{std::move(output)} {
  if (needs_whole.empty()) needs_whole = what_needs_whole(options);
  if (needs_whole.empty() && is_live_source(options.inputs.front())) {
    source_ = open_live(options.inputs.front(), open_options_of(options));
    return;
  }
  if (std::ranges::any_of(options.inputs, is_relay_address))
    throw UsageError{"a live session cannot be read with " + needs_whole + "; the relay's folder can"};
  traces_ = open_traces(options.inputs, options);
  refuse_output_in(traces_, output_);
  never_free(traces_);
}

Exit RowInputs::run(const Registry& registry, const LivePass::MakePass& make_pass, Rows rows) {
  if (source_) return follow(registry, make_pass, rows);
  const Pass pass = make_pass(traces_);
  explain_if_asked(*options_, traces_, registry, pass);
  // A bar would get in the way of a terminal or a pager.
  const bool shows_bar = !output_.empty() && output_ != "-" && output_ != "/dev/stdout";
  const Results results =
      shows_bar ? run_with_progress(*options_, traces_, registry, pass) : tracebraid::run(traces_, registry, pass);
  return say_remarks(traces_, results, rows);
}

Exit RowInputs::follow(const Registry& registry, const LivePass::MakePass& make_pass, Rows rows) {
  const std::stop_source stop;
  // No row looks back. A second is enough to tell which CPUs and threads are recorded.
  LivePass pass{
      *source_,
      registry,
      make_pass,
      {.keep = std::chrono::seconds{1}, .stop = stop.get_token(), .delivers_late_events = rows == Rows::events}};
  Remarks remarks;
  Exit status = Exit::done;
  while (const auto results = pass.next()) {
    if (!pass.traces().is_live()) return say_remarks(pass.traces(), *results, rows);
    // A file appears only when it is complete, so Ctrl-C must complete it.
    if (!output_.empty()) stop_on_interrupt(stop);
    for (const std::string& note : results->notes) remarks.say_once(note);
    status = std::max(status, remarks.add_gaps(*results));
  }
  return status;
}

}  // namespace tracebraid::tools
