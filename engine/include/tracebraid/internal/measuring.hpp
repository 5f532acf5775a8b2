#pragma once

#include <tracebraid/pass.hpp>

#pragma GCC visibility push(default)

/// What the benchmarks need to see inside a pass. This is not part of the API.
namespace tracebraid {

/// Where the time of passes went, summed over their threads.
struct PassProfile {
  Time decode{};    ///< Reading, decoding and scanning blocks, and the mergeable hooks that need no state.
  Time merge{};     ///< Merging windows.
  Time deliver{};   ///< The mergeable hooks that need the merged stream.
  Time cut{};       ///< Serial: cutting the stream into windows.
  Time advance{};   ///< Serial: one worker's state, over the whole stream. Every worker repeats this.
  Time dispatch{};  ///< Serial: ordered hooks, and ordered output.
  Time around{};    ///< Serial: building the hooks, and finishing them.

  [[nodiscard]] Time parallel() const { return decode + merge + deliver; }
  [[nodiscard]] Time serial() const { return cut + advance + dispatch + around; }
  [[nodiscard]] double serial_share() const {
    return std::chrono::duration<double>{serial()} / (parallel() + serial() + Time{1});
  }
};

/// `run`, which adds its times to `profile`. On one thread it does what a pass on several would.
Results run_measured(const TraceSet& traces, const Registry& registry, const Pass& pass, PassProfile& profile);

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
