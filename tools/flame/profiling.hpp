#pragma once

#include <tracebraid/profile.hpp>

#include "tools/command/options.hpp"

namespace tracebraid::tools {

struct Profiled {
  Profile profile;
  Results results;  ///< With the notes and the gaps.
};

/// The profile that the options choose. With `--from`, the range and the filter choose spans, as they do for `stats`,
/// and it holds what the thread of each did meanwhile. Throws `Error` if the traces have no such stacks at all.
Profiled take_profile(const TraceSet& traces, const PassOptions& options, bool off_cpu);

}  // namespace tracebraid::tools
