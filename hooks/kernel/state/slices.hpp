#pragma once

#include "hooks/kernel/state/statuses.hpp"
#include "hooks/kernel/state/threads.hpp"

namespace tracebraid::kernel {

/// Cuts each CPU's time into slices, one for each thread that it runs, and those into activities.
class Slices {
 public:
  Slices(KernelState& state, Threads& threads, Statuses& statuses, Reporter& reporter)
      : state_{&state}, threads_{&threads}, statuses_{&statuses}, reporter_{&reporter} {}

  /// Makes `next` the CPU's current thread, or none. The one that leaves gets `status`.
  void change_current(Cpu& cpu, Task* next, Time time, Status status, bool is_slice_known);
  /// `status` is `running` if the pass has ended.
  void end_slice(Cpu& cpu, Time time, Status status, bool is_known);
  /// Call it before anything that can change what a CPU's current thread is doing.
  void end_activity(Cpu& cpu, Time time) { end_activity(cpu, state_->current_on(cpu), time); }
  void end_activity(Cpu& cpu, const Task* current, Time time);

 private:
  KernelState* state_;
  Threads* threads_;
  Statuses* statuses_;
  Reporter* reporter_;
};

}  // namespace tracebraid::kernel
