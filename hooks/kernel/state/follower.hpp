#pragma once

#include <set>

#include "hooks/kernel/state/checkpoint_store.hpp"
#include "hooks/kernel/state/handover.hpp"
#include "hooks/kernel/state/tracker.hpp"

namespace tracebraid::kernel {

/// The hook behind a `State`. It notes what other hooks want, and brings the pass's events to the tracker.
class Follower final : public StateHook {
 public:
  explicit Follower(Setup& setup) : Follower{setup, Resume{}} {}
  Follower(Setup& setup, Resume resume);

  static Follower& of(const State& state) { return *state.follower_; }

  // What hooks want.

  void follow(const Setup& setup, Follow topics);
  void keep_checkpoints(Follow topics);
  template <class... Arguments>
  void listen(Setup& setup, Listeners<Arguments...>& listeners, std::function<void(const Arguments&...)> function,
              Follow needed) {
    topics_ = topics_ | needed;
    hooks_that_may_ask_.insert(setup.hook_name());
    listeners.add(setup, std::move(function));
  }
  template <class Fact>
  void listen(Setup& setup, Audience<Fact>& audience, FactListener<Fact> listener, Follow needed) {
    if (listener.with_event) return listen(setup, audience.with_event, std::move(listener.with_event), needed);
    topics_ = topics_ | needed;
    audience.with_bursts.add(setup, std::move(listener.with_burst));
  }

  /// A filter requires the state just in case another hook does, so nothing is looked up before it is needed.
  Tracker& tracker() { return tracker_ ? *tracker_ : make_tracker(); }
  [[nodiscard]] std::shared_ptr<const CheckpointStore> checkpoints() const { return shared_->checkpoints; }
  void replay(std::vector<State::Replay> replays);

  // What the engine calls.

  void connect(OrderedSetup& setup) override;
  void scan(const DecodedBlock& block, std::unique_ptr<BlockRows>& rows) const override;
  void thin(std::span<const Event> events, std::vector<Event>& kept) override;
  void advance(std::span<const Event> events, std::span<const Event> kept) override;
  void before_delivery(std::span<const Event> events) override;
  void follow_gap(const Gap& gap, bool reports) override;
  void follow_end(Time time, bool reports) override;
  void finish(Results& results) override;
  [[nodiscard]] std::string why_slow() const override;

  State state{*this};
  FactFilter filter{};
  Tallies tallies{};
  /// By tracefile: the current thread of its CPU, as of some count of `Threads::changes`.
  std::vector<std::pair<std::uint64_t, const Thread*>> running{};
  bool knows_local_rows = false;  ///< None of those that come before the latest event waits in a burst.

 private:
  /// What the instances of a pass share. Each is made when the first of them needs it.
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

  Tracker& make_tracker();
  [[nodiscard]] std::string why_order_is_needed(const Setup& setup) const;
  void save_first_checkpoints();
  void save_checkpoint_before(std::span<const Event> events);
  void take_over_earlier_interval();
  void prepare_handover(Time next_begin);
  [[nodiscard]] Revivals all_revivals() const;

  TraceSet traces_;
  TimeRange range_;
  const Pass* pass_;
  std::shared_ptr<Shared> shared_;
  Resume resume_;
  std::optional<Live> live_;

  Follow topics_ = Follow::nothing;
  std::set<std::string> hooks_on_local_rows_;  ///< They listen for calls or interrupts, or follow what those change.
  std::set<std::string> hooks_that_may_ask_;   ///< They have a listener from which the state can be asked.
  std::string why_in_order_;                   ///< Empty if local rows are followed in bursts.
  bool merges_local_events_ = false;
  std::unique_ptr<Tracker> tracker_;
  CheckpointSchedule schedule_{};
  bool keeps_checkpoints_ = false;
};

}  // namespace tracebraid::kernel
