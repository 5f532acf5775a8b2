#pragma once

#include <string>
#include <tracebraid/pass.hpp>
#include <vector>

#include "tools/command/options.hpp"
#include "tools/command/plugins.hpp"

/// From the command line to the library's terms.
namespace tracebraid::tools {

/// Opens traces with the clock corrections that the options ask for.
TraceSet open_traces(const std::vector<std::string>& paths, const Options& options, bool any_clocks = false);
/// The same for the command's inputs, making sure that its output lies elsewhere.
TraceSet open_inputs(const Options& options, bool any_clocks = false);

/// The hooks that the options name, or else those of their plugins; possibly none. Unknown names throw `UsageError`.
std::vector<std::string> chosen_hooks(const Options& options, const Hooks& hooks);
/// A pass of these hooks, with the options' range, filter, limit and threads.
Pass make_pass(const Options& options, const TraceSet& traces, std::vector<std::string> hooks);
Results run_with_progress(const TraceSet& traces, const Registry& registry, Pass pass);

}  // namespace tracebraid::tools
