#include <charconv>
#include <utility>

#include "hooks/kernel/tracker.hpp"

namespace tracebraid::kernel {
namespace {

/// What `prev_state` means, which has changed with the kernel's version.
class StateCodes {
 public:
  explicit StateCodes(std::string_view release) {
    const char* const dot = std::from_chars(release.begin(), release.end(), version_.first).ptr;
    if (dot != release.end()) std::from_chars(dot + 1, release.end(), version_.second);
  }

  [[nodiscard]] Status status(std::optional<std::int64_t> code, const Task& task) const {
    constexpr std::int64_t idle_worker = 1026;
    if (!code) return Status::unknown;
    if ((*code & 0xFF) == 0) return *code == 512 && version_ >= std::pair{3, 9} ? Status::sleeping : Status::runnable;
    if ((*code & 1) != 0 || *code == idle_worker) return Status::sleeping;
    if ((*code & 2) != 0) return Status::blocked;
    // From 4.14 on these two mean parked and idle, except to tracers that write the kernel's own values.
    const bool is_dead =
        (*code & 0x30) != 0 || (*code == 64 && version_ < std::pair{4, 14}) || (task.has_exited && (*code & 0xC0) != 0);
    return is_dead ? Status::dead : Status::sleeping;
  }

 private:
  std::pair<int, int> version_{0, 0};
};

void rename(Task& task, const Event& event, const TextField& field) {
  if (const auto name = event[field]; name && task.comm != *name) task.comm = *name;
}

void switch_out(const Moment& now, Task& task, Status status) {
  now.kernel.waits.erase(&task);
  task.call.has_left_cpu = true;
  task.status = status;
  task.status_since = now.time;
  task.preempted_since = status == Status::runnable && task.tid != 0 ? now.time : latest;
  if (status == Status::dead) task.files.reset();
}

void switch_in(const Moment& now, Task& task, detail::Completed& completed) {
  const auto is_whole = [&now](Time begin) { return begin >= now.kernel.blind_until && begin <= now.time; };
  task.status = Status::running;
  if (const Time since = std::exchange(task.preempted_since, latest); is_whole(since))
    completed.context_switch->preempted_since = since;
  if (const auto open = now.kernel.waits.find(&task); open != now.kernel.waits.end()) {
    const Wait& wait = open->second;
    if (is_whole(wait.begin))
      completed.wait.emplace(&task, now.cpu.number, wait.begin, now.time, wait.waker, wait.waking_interrupt);
    now.kernel.waits.erase(open);
  }
}

void track_switches(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  const auto reset = [&completed = tracker.completed] {
    completed.context_switch.reset();
    completed.wait.reset();
  };
  tracker.handle(
      lesson.setup, wording, reset,
      [&tracker, codes = StateCodes{lesson.trace.property("kernel_release")},
       previous_tid = wording.integer("previous"), next_tid = wording.integer("next"), state = wording.integer("state"),
       process = wording.integer("previous_process"), previous_name = wording.text("previous_name"),
       next_name = wording.text("next_name")](const Moment& now) {
        if (!now.cpu.is_real) return;
        const Event& event = now.event;
        Task& previous = tracker.task(now, event[previous_tid].value_or(0));
        Task& next = tracker.task(now, event[next_tid].value_or(0));
        rename(previous, event, previous_name);
        rename(next, event, next_name);
        if (const auto pid = event[process]) previous.pid = pid;
        // Another thread than the one we saw come in goes out: events are missing.
        const bool is_consistent = now.cpu.current == nullptr || now.cpu.current->tid == previous.tid;
        if (!is_consistent) now.cpu.current->call = previous.call = {};
        const Status status = codes.status(event[state], previous);
        switch_out(now, previous, status);
        // Only a soft interrupt can outlast a switch.
        for (OpenInterrupt& open : now.cpu.interrupts) open.tid = open.family == Family::soft ? open.tid : -2;
        tracker.change_current(now.kernel, now.cpu, &next, now.time, is_consistent);
        tracker.completed.context_switch.emplace(now.cpu.number, &previous, &next, status, std::nullopt);
        switch_in(now, next, tracker.completed);
      });
}

void track_wakeups(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(
      lesson.setup, wording, [&completed = tracker.completed] { completed.wakeup.reset(); },
      [&tracker, tid = wording.integer("tid"), name = wording.text("name")](const Moment& now) {
        Task& task = tracker.task(now, now.event[tid].value_or(0));
        if (task.tid == 0) return;
        rename(task, now.event, name);
        const bool starts_wait = task.cpus_held == 0 && !now.kernel.waits.contains(&task);
        tracker.completed.wakeup.emplace(&task, starts_wait);
        if (task.cpus_held != 0) return;
        task.status = Status::runnable;
        task.status_since = now.time;
        if (!starts_wait) return;
        const OpenInterrupt* const interrupt = Tracker::running_interrupt(now.cpu);
        const Thread* const waker = interrupt != nullptr ? nullptr : tracker.task_of(now);
        now.kernel.waits.try_emplace(&task, &task, 0U, now.time, now.time, waker,
                                     interrupt != nullptr ? interrupt->name : nullptr);
      });
}

}  // namespace

void track_scheduling(const Lesson& lesson) {
  for (const Wording& wording : lesson.wordings) {
    if (wording.phrase->fact == Fact::context_switch) track_switches(lesson, wording);
    if (wording.phrase->fact == Fact::wakeup) track_wakeups(lesson, wording);
  }
}

}  // namespace tracebraid::kernel
