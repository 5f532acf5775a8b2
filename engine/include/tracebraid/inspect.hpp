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

/// Merely reads every block's bytes, which no reader can beat. Returns how many there were.
std::uint64_t read_blocks(const TraceSet& traces, unsigned threads);

/// Tells how much of some work, such as opening traces, could not be shared among threads: all its time, less
/// `elapsed`, plus `longest_jobs`.
struct ParallelLoopTimes {
  Time elapsed{};
  Time longest_jobs{};  ///< The longest call of each loop, added up.
};

/// Running totals over the outermost parallel loops that the calling thread has started.
ParallelLoopTimes parallel_loop_times();

}  // namespace tracebraid

#pragma GCC visibility pop
