#pragma once

#include <string>
#include <tracebraid/results.hpp>

#pragma GCC visibility push(default)

/// What a person debugging a tracer needs.
namespace tracebraid {

/// The table `blocks`: those that can hold events of the range.
Results list_blocks(const TraceSet& traces, TimeRange range);
/// The table `dump`, for `TRACEFILE[:BLOCK]`.
Results dump_block(const TraceSet& traces, const std::string& which);

}  // namespace tracebraid

#pragma GCC visibility pop
