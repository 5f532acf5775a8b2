#pragma once

#include <span>
#include <tracebraid/kernel/state.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid::kernel {

/// Who held the CPUs on whose queues a thread waited.
struct Blame {
  struct Held {
    const Thread* thread;
    Time begin{}, end{};
  };

  std::vector<Held> slices;  ///< Each slice of those CPUs, cut to the time that the thread was queued there.
  /// Who held the CPU for at least half of the wait, if anyone did, and for how long.
  const Thread* thread = nullptr;
  Time held{};
  Activity activity;  ///< What that thread did for more than half of its time, if any one thing.
  unsigned cpu = 0;   ///< On whose queue the thread waited longest. It may then have run on another.
};

/// Call it before the pass starts, in a hook that will ask for blame.
void prepare_blame(const State& state);
/// One for each wait, found by replaying just those times. Call it in `finish`.
std::vector<Blame> find_blame(const State& state, std::span<const Wait> waits);

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
