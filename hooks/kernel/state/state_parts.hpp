#pragma once

#include <set>

#include "hooks/kernel/state/checkpoint_store.hpp"
#include "hooks/kernel/state/handover.hpp"
#include "hooks/kernel/state/tracker.hpp"

namespace tracebraid::kernel {

struct State::Parts {
  /// What the instances of a pass share. Each part is made when the first of them needs it.
  struct Shared {
    std::shared_ptr<Bindings> bindings;
    std::shared_ptr<CheckpointStore> checkpoints;
    /// What `take_over` made of each handover, with the checkpoint from which the pass starts.
    std::map<const StateHandover*, std::pair<StateHandover, std::shared_ptr<const Checkpoint>>> taken_over;
  };
  /// For one interval of a live source.
  struct Live {
    LiveInterval interval;
    std::shared_ptr<const StateHandover> received{};
    const StateHandover* earlier = nullptr;  ///< The same, in the terms of this pass.
    StateHandover to_give{};
  };

  TraceSet traces;
  TimeRange range;
  const Pass* pass;
  std::shared_ptr<Shared> shared;
  Resume resume;

  std::optional<Live> live{};
  Follow topics = Follow::nothing;
  bool needs_order = false;
  std::set<std::string> hooks_on_local_rows{};  ///< They listen for calls or interrupts, or follow what those change.
  std::set<std::string> hooks_that_may_ask{};   ///< They have a listener from which the state can be asked.
  Selection selection{};
  Tallies tallies{};
  std::unique_ptr<Tracker> tracker{};
  /// By tracefile: the current thread of its CPU, as of some count of `Threads::changes`.
  std::vector<std::pair<std::uint64_t, const Thread*>> running{};
  CheckpointSchedule schedule{};
  bool keeps_checkpoints = false;
  bool knows_local_rows = false;  ///< None of those that come before the latest event waits in a run.

  Tracker& make_tracker();
  void take_over_earlier_interval();
  void prepare_handover(Time next_begin);
  [[nodiscard]] Revivals all_revivals() const;

  template <class... Arguments>
  void listen(Setup& setup, Listeners<Arguments...>& listeners, std::function<void(const Arguments&...)> function,
              Follow needed) {
    topics = topics | needed;
    hooks_that_may_ask.insert(setup.hook_name());
    listeners.add(setup, std::move(function));
  }
  template <class Fact>
  void listen(Setup& setup, Audience<Fact>& audience, FactListener<Fact> listener, Follow needed) {
    if (listener.with_event) return listen(setup, audience.with_event, std::move(listener.with_event), needed);
    topics = topics | needed;
    audience.with_runs.add(setup, std::move(listener.with_run));
  }
};

}  // namespace tracebraid::kernel
