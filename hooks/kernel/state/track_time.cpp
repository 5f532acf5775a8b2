#include <algorithm>

#include "hooks/kernel/state/tracker.hpp"

namespace tracebraid::kernel {

const OpenInterrupt* Tracker::running_interrupt(const Cpu& cpu) const {
  const auto found = std::find_if(cpu.interrupts.rbegin(), cpu.interrupts.rend(), [&cpu](const OpenInterrupt& open) {
    return open.tid == cpu.current_tid && !open.was_switched;
  });
  return found == cpu.interrupts.rend() ? nullptr : &*found;
}

[[gnu::always_inline]] inline void Tracker::end_slice(Cpu& cpu, Time time, Status status, bool is_known) {
  end_activity(cpu, time);
  // Where time steps back, the next slice must not start before this one.
  const Time end = cpu.activity_since;
  const Time begin = std::exchange(cpu.slice_begin, end);
  if (cpu.current == none) return;
  Task& task = state_.tasks[cpu.current];
  ModeShare& by_mode = cpu.by_mode;
  if (is_known && is_recorded(task)) {
    cpu.known_time += std::max(end - std::max(begin, range_.begin), Time{});
    const Thread* const thread = &threads_[task.thread];
    // A worker that only advances over the switch may still have replayed an earlier part of the slice.
    const bool has_share =
        times_activities_ && std::ranges::any_of(by_mode, [](Time share) { return share != Time{}; });
    if ((reports_ || has_share) && is_selected(cpu.number, thread)) {
      if (reports_) listeners.slices.tell(nullptr, {thread, cpu.number, begin, end, status});
      if (has_share) listeners.mode_times.tell(nullptr, {thread, cpu.number, by_mode});
    }
  } else if (task.cpus_held == 1 && task.status != Status::dead) {
    task.status = Status::unknown;
  }
  if (times_activities_) by_mode = {};
}

void Tracker::report_activity(const Cpu& cpu, const Task& current, Time begin, Time end) {
  const Thread& thread = threads_[current.thread];
  if (is_selected(cpu.number, &thread))
    listeners.activities.tell(nullptr, {&thread, cpu.number, begin, end, activity_on(cpu, current), cpu.slice_begin});
}

void Tracker::end_last_slice(Cpu& cpu, Time time, bool is_known) { end_slice(cpu, time, Status::running, is_known); }

void Tracker::change_current(Cpu& cpu, TaskId next, Time time, Status status, bool is_slice_known) {
  end_slice(cpu, time, status, is_slice_known);
  time = cpu.slice_begin;
  const TaskId previous = std::exchange(cpu.current, next);
  ++thread_changes_;
  cpu.current_tid = next == none ? -1 : state_.tasks[next].tid;
  cpu.completed_in_stay = cpu.completed_in_interrupt = -1;
  if (previous != none) {
    Task& task = state_.tasks[previous];
    task.off_cpu_since = time;
    if (--task.cpus_held == 0 && task.status != Status::dead) set_status(task, status, time, &cpu);
  }
  if (next != none) {
    Task& task = state_.tasks[next];
    const bool keeps_mode = previous == next || task.mode == Mode::idle || task.mode == Mode::kernel_thread;
    if (!keeps_mode && task.off_cpu_since < machine_of(cpu).blind_until) task.mode = Mode::unknown;
    if (task.cpus_held++ == 0) set_status(task, Status::running, time, &cpu);
  }
  if (previous != none && state_.tasks[previous].status == Status::dead) free_if_dead(state_.tasks[previous]);
}

void Tracker::report_status(const Task& task, StatusPeriod period, const Waker* waker) {
  period.thread = &threads_[task.thread];
  period.begin = std::max(period.begin, period.thread->machine->span.begin);
  if (task.tid == 0 || period.status == Status::dead || period.begin >= period.end) return;
  if (!is_selected(std::nullopt, period.thread)) return;
  if (!is_recorded(task)) period.status = Status::unknown;
  if (period.status == Status::sleeping || period.status == Status::blocked) {
    period.call = task.call.name;
    period.file = task.call.destination != nullptr ? task.call.destination : task.call.source;
    period.futex = task.call.futex;
  }

  // Off a CPU, a thread may be woken or run by any CPU, so the first loss anywhere ends what is known.
  const auto& losses = losses_[task.machine];
  const auto loss = std::ranges::upper_bound(losses, period.begin, {}, &TimeRange::end);
  if (period.status != Status::running && period.status != Status::unknown && loss != losses.end() &&
      loss->begin <= period.end) {
    const StatusPeriod hidden{period.thread,      Status::unknown, std::max(loss->begin, period.begin), period.end, {},
                              period.is_cut_short};
    period.end = hidden.begin;
    period.cpu.reset();
    period.is_cut_short = false;
    if (period.begin < period.end) listeners.statuses.tell(nullptr, period);
    if (hidden.begin < hidden.end) listeners.statuses.tell(nullptr, hidden);
    return;
  }
  if (waker != nullptr && period.status != Status::unknown) {
    period.cause = waker->cause;
    period.waker = waker->cause == WakeCause::thread ? threads_.or_null(waker->thread) : nullptr;
    period.waking_interrupt = waker->interrupt;
    if (waker->device >= 0) period.device = waker->device;
  }
  listeners.statuses.tell(nullptr, period);
}

void Tracker::end_statuses(std::uint32_t machine, Time time) {
  if (!reports_ || listeners.statuses.empty()) return;
  for (const Task& task : state_.tasks) {
    if (task.thread != none && task.machine == machine)
      report_status(task, {.status = task.status, .begin = task.status_since, .end = time, .is_cut_short = true},
                    nullptr);
  }
}

}  // namespace tracebraid::kernel
