#include "hooks/kernel/state/follower.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "hooks/kernel/state/coverage_notes.hpp"

namespace tracebraid::kernel {

Follower::Follower(Setup& setup, Resume resume)
    : traces_{setup.traces()},
      range_{setup.range()},
      pass_{&setup.pass()},
      shared_{setup.shared<Shared>([] { return std::make_shared<Shared>(); })},
      resume_{std::move(resume)} {
  setup.add_up(tallies);
  if (setup.live_interval() == nullptr) return;
  Live& live = live_.emplace(Live{*setup.live_interval()});
  live.received = setup.hand_over<StateHandover>([&live] { return std::move(live.to_give); });
}

Tracker& Follower::make_tracker() {
  if (!shared_->bindings)
    shared_->bindings = resume_.from ? resume_.from->bindings : std::make_shared<Bindings>(traces_);
  if (live_) take_over_earlier_interval();
  tracker_ = std::make_unique<Tracker>(shared_->bindings, range_, tallies, resume_.from.get());
  running.resize(traces_.tracefiles().size());
  if (resume_.only_cpu) tracker_->expect_only_one_cpu();
  return *tracker_;
}

void Follower::follow(const Setup& setup, Follow topics) {
  topics_ = topics_ | topics;
  if (!includes(Follow::threads | Follow::requests, topics)) hooks_on_local_rows_.insert(setup.hook_name());
}

void Follower::keep_checkpoints(Follow topics) {
  topics_ = topics_ | topics;
  keeps_checkpoints_ = true;
  auto& store = shared_->checkpoints;
  if (!store) store = std::make_shared<CheckpointStore>(traces_, live_.has_value());
}

void Follower::replay(std::vector<State::Replay> replays) {
  if (replays.empty()) return;
  if (!keeps_checkpoints_) throw std::logic_error{"call keep_checkpoints before the pass starts, if you will replay"};
  for (State::Replay& one : replays) {
    // Whether a thread is recorded, or has left a CPU unseen, may show only on another CPU.
    if (!one.cpu) continue;
    const MachineState& machine = tracker().state.machines[one.machine->index];
    const bool has_contradictions = tallies.machines[one.machine->index][Anomaly::inconsistent_switch] != 0;
    if (machine.coverage.some_threads || (machine.known->quirks.cpus_may_stop_early && has_contradictions))
      one.cpu.reset();
  }
  run_replays(traces_, *shared_->checkpoints, std::move(replays), *pass_);
}

/// Local rows can wait to be followed in bursts, unless some hook could tell.
std::string Follower::why_order_is_needed(const Setup& setup) const {
  if (!resume_.needs_order) return {};
  if (serves_ordered_hooks(setup)) return "the hooks that need the state run in order";
  if (filter.with_event) return "the filter may read the event that completes a fact";
  for (const std::string& hook : hooks_on_local_rows_) {
    if (hooks_that_may_ask_.contains(hook) || uses_stream(setup, hook))
      return fmt::format("the hook \"{}\" needs them in the order of the stream", hook);
  }
  return {};
}

std::string Follower::why_slow() const {
  if (!merges_local_events_ || why_in_order_.empty()) return {};
  return fmt::format("Calls and interrupts go through the merge, because {}.", why_in_order_);
}

void Follower::connect(OrderedSetup& setup) {
  if (topics_ == Follow::nothing) return;
  Tracker& own = tracker();
  own.reporter.filter = filter;
  why_in_order_ = why_order_is_needed(setup);
  knows_local_rows = !why_in_order_.empty();
  // Only a call shows its arguments, now or in a replay.
  const bool shows_arguments = !own.reporter.syscalls.empty() || keeps_checkpoints_;
  own.prepare(topics_, knows_local_rows, shows_arguments);

  std::vector<const EventType*> merged;
  std::vector<const EventType*> scanned;
  for (const Machine* machine : state.machines()) {
    for (const EventType& type : machine->trace->types) {
      if (own.scanner().role_of(type.index) == Scanner::Role::ignored) continue;
      (own.is_in_order() && own.scanner().is_local(type.index) ? merged : scanned).push_back(&type);
    }
  }
  merges_local_events_ = !merged.empty();
  const auto follow_event = [this, &own](const Event& event) {
    own.follow(event, place_of(event), std::bind_front(&Follower::rows_of, this));
  };
  setup.subscribe(merged, Priority::state).unfiltered().call(follow_event);
  if (!merged.empty() || !scanned.empty())
    only_picked(setup.subscribe(scanned, Priority::state)).unfiltered().call(follow_event);
  if (keeps_checkpoints_ && shared_->checkpoints->size() == 0) save_first_checkpoints();
}

void Follower::save_first_checkpoints() {
  CheckpointStore& store = *shared_->checkpoints;
  store.add(tracker().checkpoint(resume_.from ? resume_.from->time : Time::min(), store.revivals));
  if (!live_ || live_->earlier == nullptr) return;
  for (Checkpoint earlier : live_->earlier->checkpoints) {
    earlier.revivals = store.revivals;
    store.add(std::move(earlier));
  }
}

void Follower::scan(const DecodedBlock& block, std::unique_ptr<BlockRows>& rows) const {
  if (!rows) rows = std::make_unique<Rows>();
  tracker_->scanner().scan(block, static_cast<Rows&>(*rows));
}

/// Advancing needs only the picked events, unless times do not tell in which order the others come.
void Follower::thin(std::span<const Event> events, std::vector<Event>& kept) {
  const Tracker& own = *tracker_;
  if (own.has_several_channels()) return void(kept.insert(kept.end(), events.begin(), events.end()));
  const std::size_t earlier = kept.size();
  bool needs_all = false;
  Time previous = Time::min();
  const BlockRows* rows = nullptr;
  std::span<const std::uint32_t> later_picks;
  for (const Event& event : events) {
    needs_all |= event.time() < std::exchange(previous, event.time());
    const Scanner::Role role = own.scanner().role_of(event.type_index());
    if (role == Scanner::Role::ignored) continue;
    if (role != Scanner::Role::shared) {
      if (std::exchange(rows, &rows_of(event)) != &rows_of(event)) later_picks = rows->picked;
      if (!later_picks.empty() && later_picks.front() < place_of(event))
        later_picks = {std::ranges::lower_bound(later_picks, place_of(event)), later_picks.end()};
      if (later_picks.empty() || later_picks.front() != place_of(event)) continue;
    }
    kept.push_back(event);
  }
  if (!needs_all) return;
  kept.resize(earlier);
  kept.insert(kept.end(), events.begin(), events.end());
}

void Follower::save_checkpoint_before(std::span<const Event> events) {
  Tracker& own = tracker();
  const auto& store = shared_->checkpoints;
  if (!keeps_checkpoints_ || !schedule_.is_due_before(events, *store, own.state, own.local_events)) return;
  own.settle(events.front().time());
  if (own.reporter.is_on) store->add(own.checkpoint(events.front().time(), store->revivals));
}

void Follower::advance(std::span<const Event> events, std::span<const Event> kept) {
  Tracker& own = tracker();
  own.set_reporting(false);
  save_checkpoint_before(events);
  const bool skips_local_events = own.is_in_order() && kept.size() != events.size();
  if (skips_local_events) own.begin_bursts();
  for (const Event& event : kept) own.follow(event, place_of(event), std::bind_front(&Follower::rows_of, this));
  if (skips_local_events) own.end_bursts_after(events.back());
  own.set_reporting(true);
}

void Follower::before_delivery(std::span<const Event> events) { save_checkpoint_before(events); }

void Follower::follow_gap(const Gap& gap, bool reports) {
  tracker().set_reporting(reports);
  tracker().follow_gap(gap);
  tracker().reporter.is_on = true;
}

void Follower::follow_end(Time time, bool reports) {
  knows_local_rows = true;
  tracker().set_reporting(reports);
  const bool goes_on = live_ && live_->interval.goes_on;
  if (goes_on) {
    // So that the times of the intervals add up, each runs up to the beginning of the next.
    time += Time{1};
    tracker().settle(time);
    if (reports) prepare_handover(time);
  }
  tracker().follow_end(time);
  if (reports && keeps_checkpoints_) *shared_->checkpoints->revivals = all_revivals();
}

/// If the pass began at a checkpoint, the threads that died before that are known only to the pass before.
Revivals Follower::all_revivals() const {
  if (!resume_.from) return tracker_->threads.revivals;
  Revivals all = *resume_.from->revivals;
  for (const auto& [holder, own] : tracker_->threads.revivals) {
    auto& joined = all[holder];
    std::erase_if(joined, [this](const auto& revival) { return revival.first >= resume_.from->time; });
    joined.insert(joined.end(), own.begin(), own.end());
  }
  return all;
}

void Follower::finish(Results& results) {
  if (topics_ != Follow::nothing) add_coverage_notes(tracker(), results);
}

}  // namespace tracebraid::kernel
