#include <utility>

#include "hooks/kernel/state/tracker.hpp"

namespace tracebraid::kernel {
namespace {

/// What `prev_state` means, which has changed with the kernel's version. An unknown version is taken for a recent one.
[[gnu::always_inline]] inline Status status_after(std::optional<std::int64_t> code, std::pair<int, int> version,
                                                  bool has_exited) {
  constexpr std::int64_t idle_worker = 1026;
  if (!code) return Status::unknown;
  if ((*code & 0xFF) == 0) return *code == 512 && version >= std::pair{3, 9} ? Status::sleeping : Status::runnable;
  if ((*code & 1) != 0 || *code == idle_worker) return Status::sleeping;
  if ((*code & 2) != 0) return Status::blocked;
  // From 4.14 on, 64 and 128 mean parked and idle, except to tracers that write the kernel's own values.
  const bool is_old = version.first != 0 && version < std::pair{4, 14};
  const bool is_dead = (*code & 0x30) != 0 || (*code == 64 && is_old) || (has_exited && (*code & 0xC0) != 0);
  return is_dead ? Status::dead : Status::sleeping;
}

WakeCause cause_of(const OpenInterrupt& interrupt) {
  constexpr std::int64_t timer = 1;
  constexpr std::int64_t block = 4;
  constexpr std::int64_t high_resolution_timer = 8;
  const bool is_soft = interrupt.family == Family::soft;
  if (is_soft && interrupt.number == block) return WakeCause::disk;
  if (is_soft && (interrupt.number == timer || interrupt.number == high_resolution_timer)) return WakeCause::timer;
  if (interrupt.family == Family::vector && interrupt.name->text.ends_with("timer")) return WakeCause::timer;
  if (!is_network_softirq(interrupt.family, interrupt.number)) return WakeCause::interrupt;
  return interrupt.is_own_send ? WakeCause::thread : WakeCause::network;
}

}  // namespace

[[gnu::always_inline]] inline void Tracker::set_priority(Task& task, const EventContext& now, Number meaning) {
  const auto recorded = now[meaning];
  const auto priority =
      static_cast<std::int16_t>(static_cast<std::int16_t>(recorded.value_or(0)) + now.mapping().priority_offset);
  if (recorded && task.priority != priority) threads_[task.thread].priority = task.priority = priority;
}

/// Returns whether the thread that goes out is the one that we saw come in.
inline bool Tracker::check_switch(const EventContext& now, Task& previous, Task& next) {
  MachineState& machine = machine_of(now.cpu);
  ++machine.switches;
  ++thread_changes_;
  // A filter on threads lets a switch through for one of its two, and never for the idle one. perf's is on the first.
  const bool follows_previous = machine.some_threads && binding_of(now.cpu.machine).trace->coverage.some_threads;
  previous.is_recorded |= previous.tid != 0 && (next.tid == 0 || follows_previous);
  next.is_recorded |= previous.tid == 0 && next.tid != 0;
  if (now.cpu.current == none || now.cpu.current_tid == previous.tid) return true;

  count(Anomaly::inconsistent_switch, now.cpu.machine, now.time);
  machine.some_threads |= shows_only_some_threads(++machine.inconsistent_switches, machine.switches);
  if (machine.some_threads && now.binding.has_tid) return false;
  for (Task* task : {&state_.tasks[now.cpu.current], &previous}) {
    task->call.clear();
    task->deferred.reset();
    task->arguments = {};
  }
  return false;
}

inline bool Tracker::is_whole_wait(const Task& task, const Cpu& cpu, Time begin, Time end) const {
  const MachineState& machine = state_.machines[cpu.machine];
  if (begin > end || begin < machine.lost_until || !is_recorded(task)) return false;
  // A CPU that is not recorded may have run it meanwhile, unless it was put on this one's queue. A CPU does not go idle
  // while a thread is on its queue, so if this one did, the thread was taken off.
  return !machine.some_cpus || (task.queued_on == cpu.number && task.queued_at == begin && cpu.went_idle_at < begin);
}

inline Time Tracker::end_wait(const EventContext& now, const Task& task, Time begin) {
  if (begin == latest || !reports_ || is_whole_wait(task, now.cpu, begin, now.time)) return begin;
  count(Anomaly::dropped_pair, now.cpu.machine, now.time);
  return latest;
}

inline void Tracker::report_switch(const EventContext& now, const Thread& previous, const Task& next, Status status,
                                   Time preempted_at, Time woken_at) {
  const Thread& thread = threads_[next.thread];
  const unsigned cpu = now.cpu.number;
  const bool is_next_selected = is_selected(now.event, &thread);
  if (!listeners.switches.empty() && (is_next_selected || is_selected(now.event, &previous))) {
    Switch change{cpu, &previous, &thread, status, {}};
    if (preempted_at != latest) change.preempted_since = preempted_at;
    listeners.switches.tell(&now.event, now.event, change);
  }
  if (!is_next_selected) return;
  if (woken_at != latest) {
    const Thread* const waker = next.waker.interrupt != nullptr ? nullptr : threads_.or_null(next.waker.thread);
    listeners.waits.tell(&now.event, now.event,
                         {&thread, cpu, woken_at, now.time, waker, next.waker.interrupt, thread.priority, false});
  }
  if (preempted_at != latest)
    listeners.preemptions.tell(&now.event, now.event,
                               {&thread, cpu, preempted_at, now.time, nullptr, nullptr, thread.priority, true});
}

void Tracker::context_switch(const EventContext& now) {
  Cpu& cpu = now.cpu;
  if (!cpu.is_real) return;
  make_room_for_tasks();
  Task& previous = task(cpu, now[Number::tid].value_or(0));
  Task& next = task(cpu, now[Number::other_tid].value_or(0));
  Thread& previous_thread = threads_[previous.thread];
  rename(previous, now, Text::name);
  rename(next, now, Text::other_name);
  if (const auto pid = now[Number::process]) set_process(previous, pid);
  set_priority(previous, now, Number::priority);
  set_priority(next, now, Number::other_priority);
  end_activity(cpu, now.time);
  const bool is_consistent = check_switch(now, previous, next);
  const Status status = status_after(now[Number::state], binding_of(cpu.machine).kernel_version, previous.has_exited);

  const bool was_current = cpu.current == id_of(previous);
  const bool is_elsewhere = previous.cpus_held > static_cast<unsigned>(was_current);
  previous.woken_at = latest;
  previous.preempted_at = status == Status::runnable && previous.tid != 0 && !is_elsewhere ? now.time : latest;
  previous.queued_on = cpu.number;
  previous.queued_at = now.time;
  previous.call.has_left_cpu |= previous.call.name != nullptr;
  previous.call.has_slept |= previous.call.name != nullptr && status != Status::runnable && status != Status::blocked;
  for (OpenInterrupt& open : cpu.interrupts) open.was_switched |= open.family != Family::soft;
  cpu.in_timer = false;
  const Time preempted_at = end_wait(now, next, std::exchange(next.preempted_at, latest));
  const Time woken_at = end_wait(now, next, std::exchange(next.woken_at, latest));
  if (next.tid == 0) cpu.went_idle_at = now.time;
  cpu.named_tid = next.tid;

  if (previous.cpus_held == 0 && &previous != &next) {
    // It ran unseen, for who knows how long.
    if (previous.status != Status::dead) previous.status = Status::unknown;
    previous.off_cpu_since = now.time;
    set_status(previous, status, now.time);
    free_if_dead(previous);
  }
  change_current(cpu, id_of(next), now.time, was_current ? status : Status::unknown, is_consistent);

  if (reports_ && !machine_of(cpu).sampled) report_switch(now, previous_thread, next, status, preempted_at, woken_at);
}

inline void Tracker::find_waker(const EventContext& now, Waker& waker) const {
  constexpr std::int64_t in_hard_interrupt = 0x08;
  constexpr std::int64_t in_soft_interrupt = 0x10;
  // An interrupt that is not recorded has no known beginning. None takes this long.
  constexpr Time longest_interrupt = std::chrono::milliseconds{1};
  const Cpu& cpu = now.cpu;
  const std::int64_t flags = now.event[bindings_->interrupt_flags].value_or(0);
  const bool is_hard = (flags & in_hard_interrupt) != 0;
  const OpenInterrupt* const interrupt = cpu.interrupts.empty() ? nullptr : running_interrupt(cpu);

  waker.thread = known_thread(now);
  if (interrupt != nullptr && !(is_hard && interrupt->family == Family::soft)) {
    waker.interrupt = interrupt->name;
    waker.device = interrupt->completed;
    waker.cause = cause_of(*interrupt);
  } else if (is_hard || (flags & in_soft_interrupt) != 0) {
    waker.interrupt = is_hard ? unrecorded_hard_ : unrecorded_soft_;
    waker.device = now.time - cpu.completed_at < longest_interrupt ? cpu.completed_in_interrupt : -1;
    waker.cause = WakeCause::interrupt;
  } else {
    waker.interrupt = nullptr;
    waker.device = cpu.completed_in_stay;
    // The idle thread wakes nobody by itself: it passes on what an interrupt or another CPU began.
    const bool is_idle = now.task != none && state_.tasks[now.task].tid == 0;
    waker.cause = is_idle ? WakeCause::interrupt : WakeCause::thread;
    if (waker.thread == none) waker.cause = WakeCause::unknown;
  }
  if (waker.device >= 0) waker.cause = WakeCause::disk;
  if (cpu.in_timer) waker.cause = WakeCause::timer;
}

/// An event names a CPU. If that has no events, the recording leaves it out.
[[gnu::always_inline]] inline void Tracker::notice_cpu(std::uint32_t machine, std::optional<std::int64_t> number) {
  MachineState& known = state_.machines[machine];
  // Where only some threads are recorded, a CPU that ran none of them has no events either.
  if (!number || known.some_cpus || known.some_threads || binding_of(machine).is_recorded(*number)) return;
  known.some_cpus = true;
  losses_[machine].push_back({known.blind_until, latest});
  known.blind_until = latest;
}

/// For a thread that is on no CPU.
[[gnu::always_inline]] inline bool Tracker::starts_wait(const EventContext& now, Task& task) {
  // Old kernels also record attempts on threads that are awake.
  const WakeStep step = now[Number::success] == 0 ? WakeStep::attempt : now.mapping().step;
  const bool is_open = task.woken_at != latest;
  // A wait that touches a loss is dropped whole, with whatever happens until the thread next runs.
  const bool touches_loss = task.woken_at < machine_of(now.cpu).lost_until;
  const bool ran_unseen =
      is_open && !touches_loss && (step == WakeStep::waking || (step == WakeStep::wakeup && task.has_wakeup));
  if (ran_unseen) {
    count(Anomaly::restarted_wait, now.cpu.machine, now.time);
    task.status = Status::unknown;
    task.preempted_at = latest;
  }
  if (step == WakeStep::wakeup) {
    task.queued_on = now[Number::cpu].value_or(-1);
    task.queued_at = now.time;
  }
  const bool starts = !is_open || ran_unseen || (step == WakeStep::wakeup && machine_of(now.cpu).some_cpus);
  task.has_wakeup = step == WakeStep::wakeup || (task.has_wakeup && !starts);
  return starts;
}

void Tracker::wake(const EventContext& now) {
  Task& woken = task(now.cpu, now[Number::tid].value_or(0));
  if (woken.tid == 0) return;
  Thread& thread = threads_[woken.thread];
  rename(woken, now, Text::name);
  set_priority(woken, now, Number::priority);
  notice_cpu(now.cpu.machine, now[Number::cpu]);
  const MachineState& machine = machine_of(now.cpu);

  Wakeup wakeup{&thread, woken.cpus_held == 0 && starts_wait(now, woken)};
  if (wakeup.starts_wait) {
    woken.woken_at = woken.last_woken_at = now.time;
    find_waker(now, woken.waker);
    wakeup.waking_interrupt = woken.waker.interrupt;
    wakeup.waker = wakeup.waking_interrupt != nullptr ? nullptr : threads_.or_null(woken.waker.thread);
    wakeup.futex = woken.call.futex;
  }
  const bool is_stale = woken.status_since < machine.blind_until;
  if (woken.cpus_held == 0 && (woken.status != Status::runnable || is_stale)) {
    const bool was_asleep = woken.status == Status::sleeping || woken.status == Status::blocked;
    if (was_asleep && !is_stale && is_recorded(woken)) wakeup.asleep_since = woken.status_since;
    set_status(woken, Status::runnable, now.time, nullptr, wakeup.starts_wait ? &woken.waker : nullptr);
  }
  if (reports_ && !listeners.wakeups.empty() && !machine.sampled && is_selected(now.event, &thread))
    listeners.wakeups.tell(&now.event, now.event, wakeup);
}

void Tracker::migrate(const EventContext& now) {
  notice_cpu(now.cpu.machine, now[Number::cpu]);
  const auto& tasks = machine_of(now.cpu).tasks;
  if (const auto found = tasks.find(now[Number::tid].value_or(0)); found != tasks.end())
    state_.tasks[found->second].queued_on = -1;
}

}  // namespace tracebraid::kernel
