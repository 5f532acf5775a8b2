#pragma once

#include <string>
#include <tracebraid/kernel/causes.hpp>

#pragma GCC visibility push(default)

namespace tracebraid::kernel {

/// If a path's main cause is that another thread held a CPU: a sentence on what that thread was in. Empty otherwise, or
/// if the trace does not tell. Call `prepare_blame` before the pass starts, and this in `finish`.
std::string describe_holder(const State& state, const CriticalPath& path);

/// The stack in which most of a cause's time went. Empty if none is known.
std::string heaviest_stack(const CriticalPath& path, const Cause& cause);

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
