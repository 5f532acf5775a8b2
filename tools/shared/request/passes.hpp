#pragma once

#include <tracebraid/pass.hpp>

#include "tools/shared/request/opening.hpp"
#include "tools/shared/request/plugins.hpp"

namespace tracebraid::tools {

/// The hooks that the options name, or else those of their plugins; possibly none. Unknown names throw `UsageError`.
std::vector<std::string> chosen_hooks(const PassOptions& options, const Hooks& hooks);
/// A pass of these hooks, with the options' range, filter, limit and threads.
/// `span_hook` gets the options' span events, and is added if there are any. Leave it empty to pass them on yourself.
Pass make_pass(const PassOptions& options, const TraceSet& traces, std::vector<std::string> hooks,
               const std::string& span_hook = "spans");

}  // namespace tracebraid::tools
