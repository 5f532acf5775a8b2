#pragma once

#include <deque>

#include "hooks/kernel/state/thread_registry.hpp"

namespace tracebraid::kernel {

/// What the state of one interval of a live source leaves to the next.
struct StateHandover {
  /// From the oldest on. The last is at the interval's end, and the others serve replays.
  std::vector<Checkpoint> checkpoints;
  std::vector<Thread> threads;  ///< With the dead, by index.
  Revivals revivals;
  std::shared_ptr<const std::deque<ParameterNames>> parameter_names{};  ///< Those of open calls.
};

/// Makes a handover fit the next interval, whose traces have their own types, CPUs and names. Nothing if they are of
/// other machines.
///
/// This is where a live source's memory stays flat. Checkpoints whose events are gone are dropped, and with them the
/// threads that had died by then. The other threads are numbered anew, and only the names in use move to the new pool.
/// A replay numbers the threads that it meets as the pass did, since all that were born after a checkpoint stay.
std::optional<StateHandover> take_over(const StateHandover& earlier, const std::shared_ptr<Bindings>& bindings,
                                       Time kept_since);

}  // namespace tracebraid::kernel
