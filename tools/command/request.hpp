#pragma once

#include "tools/command/options.hpp"
#include "tools/command/output.hpp"
#include "tools/shared/request/passes.hpp"

/// What a command adds to a request, and Python does not.
namespace tracebraid::tools {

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

/// Compiles the plugins that are C++ source, unless the cache has them, and has a crash in any plugin name it.
Hooks load_hooks(const std::vector<std::string>& plugins);

/// `--explain` has been answered, and the command ends as if its work were done. A file that it was writing stays as it
/// was.
struct Explained : std::exception {};

/// With `--explain`, writes the plan to standard output and throws `Explained`.
void explain_if_asked(const PassOptions& options, const TraceSet& traces, const Registry& registry, const Pass& pass);
/// Does that first.
Results run_with_progress(const PassOptions& options, const TraceSet& traces, const Registry& registry, Pass pass);

}  // namespace tracebraid::tools
