#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <map>
#include <tracebraid/losses.hpp>
#include <vector>

#include "hooks/kernel/events/bindings.hpp"
#include "hooks/kernel/state/file_table.hpp"

/// The kernel's state, as one value. Its parts refer to each other by small integers, so a copy needs no repair.
/// The only pointers are to what never changes: names, and what was known before the pass.
namespace tracebraid::kernel {

using ThreadId = std::uint32_t;  ///< A `Thread::index`: who a thread is. It outlasts the thread.
using TaskId = std::uint32_t;    ///< A place in `KernelState::tasks`: what a living thread is doing.
using TableId = std::uint32_t;   ///< A place in `KernelState::tables`.
inline constexpr std::uint32_t none = Bindings::none;

/// The call that a thread is in. Without a `name`, the rest means nothing.
struct OpenCall {
  const SyscallName* name = nullptr;
  Time begin{};
  const Name* source = nullptr;
  const Name* destination = nullptr;
  std::uint64_t futex = 0;
  bool has_left_cpu = false;
  bool has_slept = false;
  std::uint32_t cpu = 0;
  std::array<std::int64_t, 4> values{};  ///< Its first arguments, if a rule will need them.
  Descriptor file;                       ///< That it opens or duplicates.
  Arguments arguments;
};

/// Who or what woke a thread.
struct Waker {
  ThreadId thread = none;  ///< Whom the event ran on.
  WakeCause cause = WakeCause::unknown;
  const Name* interrupt = nullptr;
  std::int64_t device = -1;
};

struct Task {
  ThreadId thread = none;  ///< `none` for a free place.
  std::uint32_t machine = 0;
  Id tid = 0;
  /// As its `Thread` has them. Nearly every event repeats these, and only a change need go there.
  Id priority = no_id;
  const Name* comm = nullptr;

  Status status = Status::unknown;
  Mode mode = Mode::unknown;
  std::uint8_t traps = 0;
  bool is_32_bit = false;
  bool is_recorded = false;  ///< Where only some threads are: the events show that this is one of them.
  bool has_exited = false;
  bool has_wakeup = false;         ///< Its open wait has seen the second of its two events.
  bool is_woken_early = false;     ///< `waker` began to wake it while it still ran.
  bool may_wait_for_lock = false;  ///< It seemed preempted just after it had lent its priority.
  std::uint32_t cpus_held = 0;     ///< More than one only where events are missing.
  TableId files = none;

  Time status_since = earliest;
  Time off_cpu_since = earliest;
  Time woken_at = latest;      ///< `latest` unless it has an open wait.
  Time preempted_at = latest;  ///< `latest` unless it is preempted.
  Time last_woken_at = earliest;
  Waker waker;
  Time queued_at = latest;                  ///< When it was put on the last of `queues`, unless a migration did that.
  absl::InlinedVector<RunQueue, 2> queues;  ///< Since it last ran. The first also holds for the time before it.
  Time runnable_total{};                    ///< Since it last slept.
  Time runnable_until = earliest;
  Time earlier_runnable_total{};  ///< The same two, before it last slept.
  Time earlier_runnable_until = earliest;

  OpenCall call;
};

struct OpenInterrupt {
  Family family = Family::device;
  bool is_own_send = false;   ///< A network softirq that runs inside its thread's own call.
  bool was_switched = false;  ///< Only a soft interrupt goes on after a switch.
  Id number = 0;
  Id tid = no_id;  ///< Whom it interrupted. It counts as running only while that thread does.
  const Name* name = nullptr;
  Time begin{};
  std::int64_t completed = -1;  ///< The disk whose request it has completed.

  [[nodiscard]] Activity activity() const {
    return {family == Family::soft ? Mode::soft_interrupt : Mode::interrupt, name};
  }
};

struct Cpu {
  std::uint32_t place = 0;  ///< In `KernelState::cpus`.
  std::uint32_t machine = 0;
  unsigned number = 0;
  bool is_real = true;  ///< False for the stand-in that serves events without a CPU.
  bool in_timer = false;
  bool has_boosted = false;  ///< Its current thread has lent its priority.

  TaskId current = none;
  Id current_tid = no_id;
  /// The thread that its events name as their own, if they do. That is `current`, unless switches are missing.
  TaskId own = none;
  Id own_tid = no_id;
  TaskId idle = none;

  Time activity_since = earliest;
  Time slice_begin = earliest;
  Time known_since = latest;  ///< Since when it has had a current thread.
  Time known_time{};          ///< The sum of its slices, within the pass's range.
  Time went_idle_at = earliest;
  Time first_event = earliest;
  std::vector<OpenInterrupt> interrupts;
  /// The disk whose request it completed outside any recorded interrupt, with no switch or call since.
  std::int64_t completed = -1;
  Time completed_at{};
  Losses losses;
  /// One worker's share of the open slice. It lies here to be at hand, but is no part of the state.
  std::array<Time, mode_count> by_mode{};
  /// For each event name, the channel that we listen to. Two channels may record the same events.
  std::vector<std::uint32_t> channels;

  /// The innermost that is running, or null.
  [[nodiscard]] OpenInterrupt* running_interrupt() {
    const auto found = std::find_if(interrupts.rbegin(), interrupts.rend(), [this](const OpenInterrupt& open) {
      return open.tid == current_tid && !open.was_switched;
    });
    return found == interrupts.rend() ? nullptr : &*found;
  }
};

struct OpenRequest {
  Time begin;
  std::int64_t first_sector;
  std::uint64_t sector_count, sectors_left;
  ThreadId issuer;
};

/// A CPU whose current thread has been switched in on another.
struct Doubt {
  std::uint32_t cpu;
  Time slice_begin, since;
};

struct MachineState {
  const MachineBinding* known = nullptr;
  Coverage coverage;  ///< As `known` has it, but the events may show more CPUs to be missing.
  Losses losses;      ///< Of all CPUs.
  Losses blind;       ///< The same, but all time if some CPU is not recorded at all.
  std::uint64_t switches = 0;
  std::vector<Doubt> doubts;
  std::map<unsigned, std::uint32_t> cpus;  ///< By number, their places in `KernelState::cpus`.
  absl::flat_hash_map<Id, TaskId> tasks;
  /// By device, by the next sector to complete, and by whether they write.
  absl::flat_hash_map<std::tuple<std::int64_t, std::int64_t, bool>, OpenRequest> requests;
  absl::flat_hash_map<std::int64_t, TableId> dumped_tables;  ///< By address.
  absl::flat_hash_map<Id, std::int64_t> clone_flags;         ///< Of the forks that have been announced.
};

struct SharedFileTable {
  FileTable descriptors;
  std::uint32_t users = 0;
  bool is_dumped = false;  ///< The state dump may yet give it more users.
};

struct KernelState {
  std::vector<MachineState> machines;
  std::vector<Cpu> cpus;
  std::vector<Task> tasks;
  std::vector<TaskId> free_tasks;
  std::vector<SharedFileTable> tables;
  std::vector<TableId> free_tables;
  std::uint32_t thread_count = 0;

  [[nodiscard]] TaskId id_of(const Task& task) const { return static_cast<TaskId>(&task - tasks.data()); }
  [[nodiscard]] Task* current_on(const Cpu& cpu) { return cpu.current == none ? nullptr : &tasks[cpu.current]; }
  /// The thread of a CPU's events: the one that they name, or else its current one. Null if it is unknown.
  [[nodiscard]] Task* subject_on(const Cpu& cpu) {
    if (cpu.own == none) return current_on(cpu);
    return tasks[cpu.own].tid == cpu.own_tid && tasks[cpu.own].thread != none ? &tasks[cpu.own] : nullptr;
  }
  /// Whether a thread's every switch is in the recording.
  [[nodiscard]] bool is_recorded(const Task& task) const {
    const Coverage& coverage = machines[task.machine].coverage;
    return !coverage.sampled && (!coverage.some_threads || task.is_recorded);
  }
  /// The subject, or `none`. Where only some threads are recorded, a CPU's current one may have left unseen.
  [[nodiscard]] ThreadId sure_subject_on(const Cpu& cpu) {
    const Task* const task = subject_on(cpu);
    return task != nullptr && (cpu.own != none || is_recorded(*task)) ? task->thread : none;
  }
};

/// The machines and CPUs, of which nothing is known yet.
KernelState initial_state(const Bindings& bindings);

/// What the local rows of one burst share, looked up once.
struct Site {
  Site(KernelState& state, Cpu& place)
      : cpu{place},
        machine{state.machines[place.machine]},
        current{state.current_on(place)},
        caller{state.subject_on(place)} {
    if (caller != nullptr && caller->tid == 0) caller = nullptr;
  }

  Cpu& cpu;
  const MachineState& machine;
  Task* current;
  Task* caller;  ///< The subject, unless that is idle.
};

}  // namespace tracebraid::kernel
