#pragma once

#include <tracebraid/open.hpp>

namespace tracebraid::ftrace {

/// Gives a trace, which has its types and threads, the stacks of its `kernel_stack` entries.
void add_stacks(const OpenOptions& options, Trace& trace);

}  // namespace tracebraid::ftrace
