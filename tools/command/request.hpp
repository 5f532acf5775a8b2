#pragma once

#include <string>
#include <tracebraid/open.hpp>
#include <tracebraid/pass.hpp>
#include <vector>

#include "tools/command/options.hpp"
#include "tools/command/output.hpp"
#include "tools/command/plugins.hpp"

/// From the command line to the library's terms.
namespace tracebraid::tools {

/// Throws `UsageError` for a mistake in the options, without looking at any trace.
OpenOptions open_options_of(const TraceOptions& options);
/// Opens traces with the clock corrections that the options ask for.
TraceSet open_traces(const std::vector<std::string>& paths, const TraceOptions& options, bool any_clocks = false);
/// Keeps the traces until the process ends. Freeing their many small parts would add 3 to 4% to a short run.
void never_free(const TraceSet& traces);
/// The same as `open_traces` for the command's inputs, making sure that its output lies elsewhere.
template <class Options>
TraceSet open_inputs(const Options& options, bool any_clocks = false) {
  TraceSet traces = open_traces(options.inputs, options, any_clocks);
  refuse_output_in(traces, options.output);
  never_free(traces);
  return traces;
}
/// Whether the times are ticks of unknown length.
bool counts_ticks(const TraceSet& traces);
/// Throws `UsageError` if a trace's clock counts ticks, for commands that can only show time.
void require_time(const TraceSet& traces);

/// The hooks that the options name, or else those of their plugins; possibly none. Unknown names throw `UsageError`.
std::vector<std::string> chosen_hooks(const PassOptions& options, const Hooks& hooks);
/// A pass of these hooks, with the options' range, filter, limit and threads.
/// `span_hook` gets the options' span events, and is added if there are any. Leave it empty to pass them on yourself.
Pass make_pass(const PassOptions& options, const TraceSet& traces, std::vector<std::string> hooks,
               const std::string& span_hook = "spans");
Results run_with_progress(const TraceSet& traces, const Registry& registry, Pass pass);

}  // namespace tracebraid::tools
