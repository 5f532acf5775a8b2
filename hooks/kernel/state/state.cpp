#include <algorithm>
#include <tracebraid/kernel/state.hpp>

#include "hooks/kernel/state/coverage_notes.hpp"
#include "hooks/kernel/state/state_parts.hpp"

// How the state joins a pass: what it follows, who listens, and what the engine calls. questions.cpp has the rest.

namespace tracebraid::kernel {

State::State(Setup& setup, Resume resume)
    : parts_{std::make_unique<Parts>(
          Parts{setup.traces(), setup.range(), &setup.pass(),
                setup.shared<Parts::Shared>([] { return std::make_shared<Parts::Shared>(); }), std::move(resume)})} {
  setup.add_up(parts_->tallies);
  if (setup.live_interval() == nullptr) return;
  Parts::Live& live = parts_->live.emplace(Parts::Live{*setup.live_interval()});
  live.received = setup.hand_over<StateHandover>([&live] { return std::move(live.to_give); });
}

State::~State() = default;

Tracker& State::Parts::make_tracker() {
  if (!shared->bindings) shared->bindings = resume.from ? resume.from->bindings : std::make_shared<Bindings>(traces);
  if (live) take_over_earlier_interval();
  tracker = std::make_unique<Tracker>(shared->bindings, range, tallies, resume.from.get());
  running.resize(traces.tracefiles().size());
  if (resume.only_cpu) tracker->expect_only_one_cpu();
  return *tracker;
}

// A filter requires the state just in case another hook does, so nothing is looked up before it is needed.
Tracker& State::tracker() const { return parts_->tracker ? *parts_->tracker : parts_->make_tracker(); }

void State::follow_for(const Setup& setup, Follow topics) const {
  parts_->topics = parts_->topics | topics;
  if (!includes(Follow::threads | Follow::requests, topics)) parts_->hooks_on_local_rows.insert(setup.hook_name());
}

void State::follow(Follow topics) const {
  parts_->topics = parts_->topics | topics;
  parts_->needs_order |= !includes(Follow::threads | Follow::requests, topics);
}

Subscription State::subscribe(Setup& setup, Fact fact, Priority priority) const {
  return setup.subscribe(tracker().bindings().types_of(fact), priority);
}

void State::on_switch(Setup& setup, FactListener<Switch> function) const {
  parts_->listen(setup, tracker().reporter.switches, std::move(function), Follow::threads);
}

void State::on_wakeup(Setup& setup, FactListener<Wakeup> function) const {
  parts_->listen(setup, tracker().reporter.wakeups, std::move(function), Follow::interrupts);
}

void State::on_wait(Setup& setup, FactListener<Wait> function) const {
  parts_->listen(setup, tracker().reporter.waits, std::move(function), Follow::interrupts);
}

void State::on_preemption(Setup& setup, FactListener<Wait> function) const {
  parts_->listen(setup, tracker().reporter.preemptions, std::move(function), Follow::threads);
}

void State::on_syscall(Setup& setup, FactListener<Syscall> function) const {
  follow_for(setup, Follow::syscalls);
  parts_->listen(setup, tracker().reporter.syscalls, std::move(function), Follow::syscalls);
}

void State::on_interrupt(Setup& setup, FactListener<Interrupt> function) const {
  follow_for(setup, Follow::interrupts);
  parts_->listen(setup, tracker().reporter.interrupts, std::move(function), Follow::interrupts);
}

void State::on_block_request(Setup& setup, FactListener<BlockRequest> function) const {
  parts_->listen(setup, tracker().reporter.requests, std::move(function), Follow::requests);
}

void State::on_slice(Setup& setup, std::function<void(const Slice&)> function) const {
  parts_->listen(setup, tracker().reporter.slices, std::move(function), Follow::threads);
}

void State::on_mode_times(Setup& setup, std::function<void(const ModeTimes&)> function) const {
  parts_->listen(setup, tracker().reporter.mode_times, std::move(function), Follow::syscalls | Follow::interrupts);
}

void State::on_activity(Setup& setup, std::function<void(const ActivityPeriod&)> function) const {
  follow_for(setup, Follow::syscalls | Follow::interrupts);
  parts_->listen(setup, tracker().reporter.activities, std::move(function), Follow::nothing);
}

void State::on_status(Setup& setup, std::function<void(const StatusPeriod&)> function) const {
  parts_->listen(setup, tracker().reporter.statuses, std::move(function), Follow::threads);
}

void State::select(Selection selection) const { parts_->selection = std::move(selection); }

void State::keep_checkpoints(Follow topics) const {
  parts_->topics = parts_->topics | topics;
  parts_->keeps_checkpoints = true;
  auto& store = parts_->shared->checkpoints;
  if (!store) store = std::make_shared<CheckpointStore>(parts_->traces, parts_->live.has_value());
}

std::shared_ptr<const CheckpointStore> State::checkpoints() const { return parts_->shared->checkpoints; }

void State::replay(std::vector<Replay> replays) const {
  if (replays.empty()) return;
  if (!parts_->keeps_checkpoints)
    throw std::logic_error{"call keep_checkpoints in the hook's constructor before replay"};
  for (Replay& one : replays) {
    // Whether a thread is recorded, or has left a CPU unseen, may show only on another CPU.
    if (!one.cpu) continue;
    const MachineState& machine = tracker().state.machines[one.machine->index];
    const bool has_contradictions = parts_->tallies.machines[one.machine->index][Anomaly::inconsistent_switch] != 0;
    if (machine.coverage.some_threads || (machine.known->quirks.cpus_may_stop_early && has_contradictions))
      one.cpu.reset();
  }
  run_replays(parts_->traces, *parts_->shared->checkpoints, std::move(replays), *parts_->pass);
}

/// Local rows can wait to be followed in runs, unless some hook could tell.
bool State::needs_order(const OrderedSetup& setup) const {
  if (!parts_->resume.needs_order) return false;
  const auto could_tell = [&](const std::string& hook) {
    return parts_->hooks_that_may_ask.contains(hook) || setup.uses_stream(hook);
  };
  // A filter on threads may also read the fields of the event that completes a fact.
  return parts_->needs_order || setup.serves_ordered_hooks() || parts_->selection.with_event ||
         std::ranges::any_of(parts_->hooks_on_local_rows, could_tell);
}

void State::connect(OrderedSetup& setup) {
  if (parts_->topics == Follow::nothing) return;
  Tracker& own = tracker();
  own.reporter.selection = parts_->selection;
  parts_->knows_local_rows = needs_order(setup);
  // Only a call shows its arguments, now or in a replay.
  const bool shows_arguments = !own.reporter.syscalls.empty() || parts_->keeps_checkpoints;
  own.prepare(parts_->topics, parts_->knows_local_rows, shows_arguments);

  std::vector<const EventType*> merged;
  std::vector<const EventType*> only_picked;
  for (const Machine* machine : machines()) {
    for (const EventType& type : machine->trace->types) {
      if (own.scanner().role_of(type.index) == Scanner::Role::ignored) continue;
      (own.is_in_order() && own.scanner().is_local(type.index) ? merged : only_picked).push_back(&type);
    }
  }
  const auto follow_event = [this, &own](const Event& event) {
    own.follow(event, place_of(event), std::bind_front(&State::rows_of, this));
  };
  setup.subscribe(merged, Priority::state).unfiltered().call(follow_event);
  if (!merged.empty() || !only_picked.empty())
    setup.subscribe(only_picked, Priority::state).unfiltered().only_picked().call(follow_event);

  const auto& store = parts_->shared->checkpoints;
  if (!parts_->keeps_checkpoints || store->size() != 0) return;
  store->add(own.checkpoint(parts_->resume.from ? parts_->resume.from->time : Time::min(), store->revivals));
  if (!parts_->live || parts_->live->earlier == nullptr) return;
  for (Checkpoint earlier : parts_->live->earlier->checkpoints) {
    earlier.revivals = store->revivals;
    store->add(std::move(earlier));
  }
}

void State::scan(const DecodedBlock& block, std::unique_ptr<BlockRows>& rows) const {
  if (!rows) rows = std::make_unique<Rows>();
  parts_->tracker->scanner().scan(block, static_cast<Rows&>(*rows));
}

/// Advancing needs only the picked events, unless times do not tell in which order the others come.
void State::thin(std::span<const Event> events, std::vector<Event>& kept) {
  const Tracker& own = *parts_->tracker;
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

void State::save_checkpoint_before(std::span<const Event> events) {
  Tracker& own = tracker();
  const auto& store = parts_->shared->checkpoints;
  if (!parts_->keeps_checkpoints || !parts_->schedule.is_due_before(events, *store, own.state, own.local_events))
    return;
  own.settle(events.front().time());
  if (own.reporter.is_on) store->add(own.checkpoint(events.front().time(), store->revivals));
}

void State::advance(std::span<const Event> events, std::span<const Event> kept) {
  Tracker& own = tracker();
  own.set_reporting(false);
  save_checkpoint_before(events);
  const bool skips_local_events = own.is_in_order() && kept.size() != events.size();
  if (skips_local_events) own.begin_runs();
  for (const Event& event : kept) own.follow(event, place_of(event), std::bind_front(&State::rows_of, this));
  if (skips_local_events) own.end_runs_after(events.back());
  own.set_reporting(true);
}

void State::before_replay(std::span<const Event> events) { save_checkpoint_before(events); }

void State::follow_gap(const Gap& gap, bool reports) {
  tracker().set_reporting(reports);
  tracker().follow_gap(gap);
  tracker().reporter.is_on = true;
}

void State::follow_end(Time time, bool reports) {
  parts_->knows_local_rows = true;
  tracker().set_reporting(reports);
  const bool goes_on = parts_->live && parts_->live->interval.goes_on;
  if (goes_on) {
    // So that the times of the intervals add up, each runs up to the beginning of the next.
    time += Time{1};
    tracker().settle(time);
    if (reports) parts_->prepare_handover(time);
  }
  tracker().follow_end(time);
  if (reports && parts_->keeps_checkpoints) *parts_->shared->checkpoints->revivals = parts_->all_revivals();
}

/// If the pass began at a checkpoint, the threads that died before that are known only to the pass before.
Revivals State::Parts::all_revivals() const {
  if (!resume.from) return tracker->threads.revivals;
  Revivals all = *resume.from->revivals;
  for (const auto& [holder, own] : tracker->threads.revivals) {
    auto& joined = all[holder];
    std::erase_if(joined, [this](const auto& revival) { return revival.first >= resume.from->time; });
    joined.insert(joined.end(), own.begin(), own.end());
  }
  return all;
}

void State::finish(Results& results) {
  if (parts_->topics != Follow::nothing) add_coverage_notes(tracker(), results);
}

}  // namespace tracebraid::kernel
