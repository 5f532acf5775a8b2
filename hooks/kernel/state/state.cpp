#include <tracebraid/kernel/state.hpp>

#include "hooks/kernel/state/follower.hpp"

// How hooks get the state, its facts and its replays. questions.cpp has what they can ask.

namespace tracebraid::kernel {

State& State::required_by(const Setup& setup, Follow topics) { return setup.require<Follower>(setup, topics).state; }

Tracker& State::tracker() const { return follower_->tracker(); }

Subscription State::subscribe(Setup& setup, Fact fact, Priority priority) const {
  return setup.subscribe(tracker().bindings().types_of(fact), priority);
}

void State::on_switch(Setup& setup, FactListener<Switch> function) const {
  follower_->listen(setup, tracker().reporter.switches, std::move(function), Follow::threads);
}

void State::on_wakeup(Setup& setup, FactListener<Wakeup> function) const {
  follower_->listen(setup, tracker().reporter.wakeups, std::move(function), Follow::interrupts);
}

void State::on_wait(Setup& setup, FactListener<Wait> function) const {
  follower_->listen(setup, tracker().reporter.waits, std::move(function), Follow::interrupts);
}

void State::on_preemption(Setup& setup, FactListener<Wait> function) const {
  follower_->listen(setup, tracker().reporter.preemptions, std::move(function), Follow::threads);
}

void State::on_syscall(Setup& setup, FactListener<Syscall> function) const {
  follower_->follow(setup, Follow::syscalls);
  follower_->listen(setup, tracker().reporter.syscalls, std::move(function), Follow::syscalls);
}

void State::on_interrupt(Setup& setup, FactListener<Interrupt> function) const {
  follower_->follow(setup, Follow::interrupts);
  follower_->listen(setup, tracker().reporter.interrupts, std::move(function), Follow::interrupts);
}

void State::on_block_request(Setup& setup, FactListener<BlockRequest> function) const {
  follower_->listen(setup, tracker().reporter.requests, std::move(function), Follow::requests);
}

void State::on_slice(Setup& setup, std::function<void(const Slice&)> function) const {
  follower_->listen(setup, tracker().reporter.slices, std::move(function), Follow::threads);
}

void State::on_mode_times(Setup& setup, std::function<void(const ModeTimes&)> function) const {
  follower_->listen(setup, tracker().reporter.mode_times, std::move(function), Follow::syscalls | Follow::interrupts);
}

void State::on_activity(Setup& setup, std::function<void(const ActivityPeriod&)> function) const {
  follower_->follow(setup, Follow::syscalls | Follow::interrupts);
  follower_->listen(setup, tracker().reporter.activities, std::move(function), Follow::nothing);
}

void State::on_status(Setup& setup, std::function<void(const StatusPeriod&)> function) const {
  follower_->listen(setup, tracker().reporter.statuses, std::move(function), Follow::threads);
}

void State::keep_checkpoints(Follow topics) const { follower_->keep_checkpoints(topics); }

void State::replay(std::vector<Replay> replays) const { follower_->replay(std::move(replays)); }

void filter_facts(const State& state, FactFilter filter) { Follower::of(state).filter = std::move(filter); }

}  // namespace tracebraid::kernel
