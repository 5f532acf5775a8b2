#pragma once

#include <absl/container/node_hash_set.h>

#include <tracebraid/kernel/state.hpp>
#include <tracebraid/losses.hpp>
#include <tracebraid/ordered_records.hpp>

#include "hooks/profile/stack_weights.hpp"

namespace tracebraid::hooks {

/// Weighs the stack in which a thread leaves a CPU by the time until the thread is on one again.
///
/// Stacks are found on all cores, and switches paired in order. A filter is asked about the switch that takes the
/// thread off. Times are cut to the pass's range, so ranges add up.
class OffCpuWeights {
 public:
  OffCpuWeights(Setup& setup, const kernel::State& state, const ThreadTimes* within);

  [[nodiscard]] bool has_stacks() const { return has_stacks_; }
  /// Call it on the first instance. It ends the absences that go on, and adds notes on what is left out.
  const StackWeights& finish(Results& results);

 private:
  /// A thread's time off a CPU, from its beginning.
  struct Absence {
    const kernel::Thread* thread = nullptr;  ///< Null for none. It may be another worker's, so only its ids are read.
    Time begin{};
    StackId stack = StackId::none;
    std::string_view comm{};
  };
  /// What one switch does. With a `lossy` machine, it is a loss instead, from `time` to `loss_end`.
  struct Handover {
    Time time{};
    const kernel::Thread* previous = nullptr;  ///< Null unless the switch is of a type with stacks.
    Absence absence{};
    const kernel::Thread* next = nullptr;
    const kernel::Machine* lossy = nullptr;
    Time loss_end{};
  };
  struct OfMachine {
    Losses losses;
    std::uint64_t unended = 0;  ///< Absences whose switch back is not in the recording.
    std::uint64_t cut_by_losses = 0;
  };

  // On each worker.
  void read_switch(const Event& event);
  [[nodiscard]] bool counts(const Event& event, const kernel::Thread& thread) const;

  // In order.
  void follow(const Handover& handover);
  Absence& absence_of(const kernel::Thread& thread);
  void end(const Absence& absence, Time time);

  const kernel::State* state_;
  const ThreadTimes* within_;
  TimeRange range_;
  Stacks stacks_;
  std::vector<bool> has_chains_;  ///< By type.
  bool has_stacks_ = false;
  const kernel::Thread* previous_ = nullptr;  ///< Of the switch that the state is following.
  absl::node_hash_set<std::string> comms_;
  OrderedRecords<Handover> handovers_;

  std::vector<Absence> absences_;  ///< By thread.
  std::vector<OfMachine> machines_;
  StackWeights weights_;
};

}  // namespace tracebraid::hooks
