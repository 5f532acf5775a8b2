#pragma once

#include <cstring>
#include <tracebraid/kernel/state.hpp>

#include "hooks/kernel/state/thread_registry.hpp"

namespace tracebraid::kernel {

/// An event that counts, with where it happened.
struct EventContext {
  const Event& event;
  const Binding& binding;
  Time time;
  Cpu& cpu;
  TaskId task;  ///< The thread that the event names as its own, or else the CPU's current one. It may be `none`.

  [[nodiscard, gnu::always_inline]] std::optional<std::int64_t> operator[](Number meaning) const {
    return event[(*binding.fields)[meaning]];
  }
  [[nodiscard]] std::optional<std::string_view> operator[](Text meaning) const {
    return event[(*binding.fields)[meaning]];
  }
  [[nodiscard]] const EventMapping& mapping() const { return *binding.fields->mapping; }
};

enum class Anomaly : std::uint8_t { inconsistent_switch, restarted_wait, dropped_pair };
inline constexpr std::size_t anomaly_count = 3;

constexpr bool includes(Follow topics, Follow wanted) { return (topics | wanted) == topics; }

/// Applies events to a `KernelState`, and tells listeners the facts that they complete. Each `track_*.cpp` has the
/// rules of one subject.
///
/// The same rules serve for replaying a part of the stream and for advancing over it; only `reports_` differs.
/// `Thinner` relies on which parts of the state each rule reads and overwrites, so change the two together.
class Tracker {
 public:
  struct AllListeners {
    Listeners<Event, Switch> switches;
    Listeners<Event, Wakeup> wakeups;
    Listeners<Event, Wait> waits;
    Listeners<Event, Wait> preemptions;
    Listeners<Event, Syscall> syscalls;
    Listeners<Event, Interrupt> interrupts;
    Listeners<Event, BlockRequest> requests;
    Listeners<Slice> slices;
    Listeners<ModeTimes> mode_times;
    Listeners<ActivityPeriod> activities;
    Listeners<StatusPeriod> statuses;
  };

  /// What is counted beside the state. Each worker has its share, and the shares add up.
  struct Tallies {
    std::uint32_t seen_facts = 0;  ///< A bit for each `Fact`.
    bool has_losses = false;
    std::vector<std::array<std::uint64_t, anomaly_count>> anomalies;  ///< By machine.

    void merge(const Tallies& other) {
      seen_facts |= other.seen_facts;
      has_losses |= other.has_losses;
      add_up(anomalies, other.anomalies);
    }
  };

  /// The current thread of a tracefile's CPU, or null, as of some count of `thread_changes`.
  struct Running {
    std::uint64_t changes = 0;
    const Thread* thread = nullptr;
  };

  Tracker(std::shared_ptr<Bindings> bindings, TimeRange range, Tallies& tallies, const Checkpoint* resume_from);

  /// Subscribes to the events of `topics`. Listeners must have been added.
  void connect(Setup& setup, Follow topics);
  /// Follows a part of the stream without telling anyone. Of its events, `kept` are enough as a rule.
  void advance(std::span<const Event> events, std::span<const Event> kept);
  /// Call it before each part: the memory of its blocks may have held others before.
  void begin_part() { focus_.block = nullptr; }
  void follow_gap(const Gap& gap, bool reports);
  void follow_end(Time time, bool reports);
  /// Treats all CPUs that the pass does not read as lost.
  void expect_only_one_cpu();
  [[nodiscard]] Checkpoint checkpoint(Time time) const;

  [[nodiscard]] const KernelState& state() const { return state_; }
  [[nodiscard]] const Bindings& bindings() const { return *bindings_; }
  [[nodiscard]] Follow topics() const { return topics_; }
  [[nodiscard]] TimeRange range() const { return range_; }
  [[nodiscard]] ThreadRegistry& threads() { return threads_; }
  [[nodiscard]] std::uint64_t identity_changes() const { return identity_changes_; }
  /// It rises with `identity_changes`, and whenever a CPU's thread changes, or becomes known or unknown.
  [[nodiscard]] const std::uint64_t& thread_changes() const { return thread_changes_; }
  /// Null unless all of the tracefile is one CPU's. Hooks ask for each event, and finding out takes a chain of ten
  /// loads.
  [[nodiscard]] const Running* running_in(std::uint32_t tracefile) {
    Running& known = running_[tracefile];
    return known.changes == thread_changes_ ? &known : find_running(tracefile);
  }
  /// Null where the recording cannot tell.
  [[nodiscard]] const Thread* running_on(const Cpu& cpu) const;
  /// Null if the machine has no such CPU.
  [[nodiscard]] const Cpu* find_cpu(std::uint32_t machine, unsigned number) const;
  /// Null once the thread is dead.
  [[nodiscard]] const Task* find_task(const Thread& thread) {
    const TaskId id = threads_.task_of(thread.index);
    return id == none ? nullptr : &state_.tasks[id];
  }
  /// The thread that an event of a kernel names as its own. It is made here if the event is the first to name it.
  const Thread* own_thread(const Event& event, std::int64_t tid);
  [[nodiscard]] const OpenInterrupt* running_interrupt(const Cpu& cpu) const;
  [[nodiscard]] const Descriptor* find_descriptor(const Task& task, std::int64_t number) const {
    const Descriptor* const bound = task.files == none ? nullptr : state_.tables[task.files].descriptors.find(number);
    return bound != nullptr && bound->since >= state_.machines[task.machine].blind_until ? bound : nullptr;
  }
  [[nodiscard]] bool is_selected(const Event& event, const Thread* subject) const {
    return event.is_selected() && (!selection.with_event || selection.with_event(event, subject));
  }
  [[nodiscard]] bool is_selected(std::optional<unsigned> cpu, const Thread* subject) const {
    return !selection.without_event || selection.without_event(cpu, subject);
  }
  /// Whether a thread's every switch is in the recording.
  [[nodiscard]] bool is_recorded(const Task& task) const {
    const MachineState& machine = state_.machines[task.machine];
    return !machine.sampled && (!machine.some_threads || task.is_recorded);
  }

  AllListeners listeners;
  State::Selection selection;

 private:
  // tracker.cpp
  [[nodiscard]] bool loss_ends_in(std::span<const Event> events) const;
  const Running* find_running(std::uint32_t tracefile);
  void follow(const Event& event);
  void follow_with_care(const Event& event, const Binding& binding);
  void apply(const EventContext& now, Task* task, const Task* current);
  void apply_rare(const EventContext& now);
  Cpu& cpu_of(const Event& event, const Binding& binding);
  Cpu& cpu_numbered(std::uint32_t machine, unsigned number);
  bool is_repeated(const Event& event, const Binding& binding, Cpu& cpu);
  void adopt(const Binding& binding, Cpu& cpu, TaskId task, Time time);
  [[nodiscard]] const MachineBinding& binding_of(std::uint32_t machine) const {
    return *static_cast<const MachineBinding*>(bindings_->public_machines[machine]);
  }
  [[nodiscard]] MachineState& machine_of(const Cpu& cpu) { return state_.machines[cpu.machine]; }
  [[nodiscard]] Task* task_of(const EventContext& now) { return now.task == none ? nullptr : &state_.tasks[now.task]; }
  /// Whom an event ran on, or `none`. Where only some threads are recorded, a CPU's current one may have left unseen.
  [[nodiscard]] ThreadId known_thread(const EventContext& now) const {
    if (now.task == none) return none;
    const Task& task = state_.tasks[now.task];
    return now.binding.has_tid || is_recorded(task) ? task.thread : none;
  }
  void count(Anomaly anomaly, std::uint32_t machine, Time time);

  // track_threads.cpp
  /// Makes sure that the next few new tasks move none, so that a rule may hold references to them.
  void make_room_for_tasks();
  /// The present holder of a tid, made if there is none. Tid 0 is the CPU's idle thread.
  Task& task(Cpu& cpu, std::int64_t tid);
  Task& find_or_add_task(Cpu& cpu, std::int64_t tid);
  Task& add_task(const Thread& thread);
  Thread& add_thread(std::uint32_t machine, std::int64_t tid, Time born);
  void free_if_dead(Task& task);
  void set_numbering(Task& task, bool is_32_bit);
  [[nodiscard]] TaskId id_of(const Task& task) const { return static_cast<TaskId>(&task - state_.tasks.data()); }
  void rename(Task& task, std::optional<std::string_view> name);
  void rename(Task& task, const EventContext& now, Text meaning);
  void rename_from_field(Task& task, const EventContext& now, Text meaning);
  void set_process(const Task& task, std::optional<std::int64_t> pid);
  void announce_task(const EventContext& now);
  void fork(const EventContext& now);
  void inherit(Task& child, Task& parent, std::optional<std::int64_t> flags);
  void exec(const EventContext& now);
  void take_over(const EventContext& now, Task& old, Task& task);
  void rename_or_exit(const EventContext& now);
  void list_thread(const EventContext& now);

  // track_time.cpp
  [[nodiscard]] Task* current_on(const Cpu& cpu) { return cpu.current == none ? nullptr : &state_.tasks[cpu.current]; }
  void end_activity(Cpu& cpu, Time time) { end_activity(cpu, current_on(cpu), time); }
  void end_activity(Cpu& cpu, const Task* current, Time time);
  void report_activity(const Cpu& cpu, const Task& current, Time begin, Time end);
  [[nodiscard]] Activity activity_on(const Cpu& cpu, const Task& current) const;
  /// Makes `next` the CPU's current thread, or none. The one that leaves gets `status`.
  void change_current(Cpu& cpu, TaskId next, Time time, Status status, bool is_slice_known);
  void end_slice(Cpu& cpu, Time time, Status status, bool is_known);
  void end_last_slice(Cpu& cpu, Time time, bool is_known);
  void set_status(Task& task, Status status, Time time, const Cpu* cpu = nullptr, const Waker* waker = nullptr);
  void report_status(const Task& task, StatusPeriod period, const Waker* waker);
  void end_statuses(std::uint32_t machine, Time time);

  // track_scheduling.cpp
  void set_priority(Task& task, const EventContext& now, Number meaning);
  void context_switch(const EventContext& now);
  bool check_switch(const EventContext& now, Task& previous, Task& next);
  [[nodiscard]] bool is_whole_wait(const Task& task, const Cpu& cpu, Time begin, Time end) const;
  /// Returns `begin` if a wait from then on counts, and otherwise `latest`.
  Time end_wait(const EventContext& now, const Task& task, Time begin);
  void report_switch(const EventContext& now, const Thread& previous, const Task& next, Status status,
                     Time preempted_at, Time woken_at);
  void wake(const EventContext& now);
  [[nodiscard]] bool starts_wait(const EventContext& now, Task& task);
  void find_waker(const EventContext& now, Waker& waker) const;
  void migrate(const EventContext& now);
  void notice_cpu(std::uint32_t machine, std::optional<std::int64_t> number);

  // track_syscalls.hpp, which tracker.cpp inlines
  [[nodiscard]] bool is_followed_call(const EventContext& now, const Task* task, const Task* current);
  void enter_call(const EventContext& now, Task& task);
  void leave_call(const EventContext& now, Task& task);
  [[nodiscard]] bool is_whole_call(const OpenCall& call, const SyscallName* exit_name, const Cpu& cpu, Time end) const;
  const Name* file_of(const Task& task, std::int64_t descriptor);

  // track_files.cpp
  void record_arguments(const EventContext& now, Task& task) const;
  void enter_rare_call(const EventContext& now, Task& task);
  void defer(const EventContext& now, Task& task);
  /// Returns the exit's name, which an exec may have to correct.
  const SyscallName* end_deferred(const EventContext& now, Task& task, const SyscallName* exit_name,
                                  std::int64_t result);
  void change_descriptors(const EventContext& now, Task& task, std::int64_t result);
  const Name* unknown_file(std::int64_t descriptor);
  FileTable& table_of(Task& task);
  TableId add_table(FileTable descriptors);
  void use_table(Task& task, TableId table);
  void list_file(const EventContext& now);
  void file_event(const EventContext& now);

  // track_interrupts.cpp and track_requests.cpp
  void enter_interrupt(const EventContext& now);
  void leave_interrupt(const EventContext& now);
  const Name* interrupt_name(const EventContext& now, std::int64_t number);
  void trap(const EventContext& now);
  void issue_request(const EventContext& now);
  void complete_request(const EventContext& now);

  std::shared_ptr<Bindings> bindings_;
  const Binding* by_type_;
  const Bindings::Source* sources_;
  TimeRange range_;
  Follow topics_ = Follow::nothing;
  std::uint32_t followed_and_seen_ = 0;  ///< A bit for each `Fact`.
  bool follows_files_ = false;
  bool follows_arguments_ = false;
  bool reports_ = true;
  bool times_activities_ = false;  ///< Some listener wants to know how the time on a CPU divides.
  Time resumed_at_ = Time::min();

  KernelState state_;
  ThreadRegistry threads_;
  Tallies* tallies_;
  std::uint64_t identity_changes_ = 0;
  std::uint64_t thread_changes_ = 1;
  std::vector<Running> running_;  ///< By tracefile.

  /// Where the last event was, for as long as only calls follow. The next one is mostly there too. Guessing so takes a
  /// chain of six loads off each event, and many processors hold all later loads back until such a chain has ended.
  struct Focus {
    const detail::BlockView* block = nullptr;
    Cpu* cpu = nullptr;
    Task* current = nullptr;
  } focus_;
  /// By machine: the times in which some CPU lost events, in rising order, while statuses are listened for.
  std::vector<std::vector<TimeRange>> losses_;

  /// By the low bits of a tid: the task that was last found for such a one. It spares most searches.
  std::array<TaskId, 1024> recent_tasks_{};

  // These spare the name pool's lock.
  std::array<const Name*, 256> unknown_files_{};
  absl::flat_hash_map<std::int64_t, const Name*> large_unknown_files_;
  absl::flat_hash_map<std::int64_t, const Name*> device_interrupts_;
  std::array<const Name*, 16> soft_interrupts_{};
  const Name* unrecorded_hard_;
  const Name* unrecorded_soft_;
  FileReference socket_ = FileReference::to("socket");
  FileReference pipe_ = FileReference::to("pipe");
};

/// The name of the call that an event is of, or null if it does not say.
[[gnu::always_inline]] inline const SyscallName* call_name(const Event& event, const Binding& binding, bool is_32_bit) {
  if (binding.call != nullptr) return binding.call;
  const auto number = event[binding.id];
  return number ? (*binding.numbers[static_cast<std::size_t>(is_32_bit)])[*number] : nullptr;
}

/// The descriptor that a call's entry has as its first argument.
[[gnu::always_inline]] inline std::int64_t first_descriptor(const Event& event, const Binding& binding) {
  return static_cast<std::int32_t>(event[binding.value].value_or(-1));
}

[[gnu::always_inline]] inline std::int64_t call_result(const Event& event, const Binding& binding) {
  return static_cast<std::int64_t>((event[binding.value].value_or(0) ^ binding.result_sign) - binding.result_sign);
}

/// On x86, an exec that changes a program's word size leaves under execve's number in the new numbering.
[[gnu::always_inline]] inline bool may_change_numbering(const Event& exit, const Binding& binding, bool is_32_bit) {
  return binding.numbers[0] != binding.numbers[1] && call_result(exit, binding) == 0 &&
         call_name(exit, binding, !is_32_bit)->effect == Effect::exec;
}

/// A 32-bit program that started before the recording gives itself away: its `read` looks like a `close` that returns a
/// count. `name` is the exit's, in the numbering that its thread has had so far.
[[gnu::always_inline]] inline bool shows_32_bits(const SyscallName* name, std::int64_t result, const Binding& binding) {
  return name != nullptr && name->can_show_32_bits && result > 0 && binding.numbers[0] != binding.numbers[1];
}

inline Activity activity_of(const OpenInterrupt& interrupt) {
  return {interrupt.family == Family::soft ? Mode::soft_interrupt : Mode::interrupt, interrupt.name};
}

constexpr bool is_network_softirq(Family family, std::int64_t number) {
  return family == Family::soft && (number == 2 || number == 3);
}

[[gnu::always_inline]] inline void Tracker::make_room_for_tasks() {
  constexpr std::size_t most_in_one_rule = 3;
  if (state_.tasks.size() + most_in_one_rule > state_.tasks.capacity())
    state_.tasks.reserve((2 * state_.tasks.size()) + 16);
}

[[gnu::always_inline]] inline Task& Tracker::task(Cpu& cpu, std::int64_t tid) {
  const TaskId guess = tid == 0 ? cpu.idle : recent_tasks_[static_cast<std::uint64_t>(tid) % recent_tasks_.size()];
  if (guess < state_.tasks.size()) [[likely]] {
    Task& found = state_.tasks[guess];
    // A dead one may have had its tid taken by another.
    if (found.tid == tid && found.machine == cpu.machine && found.status != Status::dead) return found;
  }
  return find_or_add_task(cpu, tid);
}

[[gnu::always_inline]] inline void Tracker::rename(Task& task, const EventContext& now, Text meaning) {
  const std::string_view room = now.event.room_of((*now.binding.fields)[meaning]);
  const auto& known = task.comm_field;
  if (room.size() != known.size() || std::memcmp(room.data(), known.data(), known.size()) != 0 || known[0] == 0)
    rename_from_field(task, now, meaning);
}

[[gnu::always_inline]] inline void Tracker::set_status(Task& task, Status status, Time time, const Cpu* cpu,
                                                       const Waker* waker) {
  if (task.status == Status::runnable && time > task.status_since) {
    task.runnable_total += time - task.status_since;
    task.runnable_until = time;
  }
  if (status == Status::sleeping || status == Status::blocked) task.runnable_total = {};
  if (reports_ && !listeners.statuses.empty()) [[unlikely]] {
    const auto number = cpu != nullptr ? std::optional{cpu->number} : std::nullopt;
    report_status(task, {.status = task.status, .begin = task.status_since, .end = time, .cpu = number}, waker);
  }
  task.status = status;
  task.status_since = time;
}

[[gnu::always_inline]] inline Activity Tracker::activity_on(const Cpu& cpu, const Task& current) const {
  if (!cpu.interrupts.empty()) [[unlikely]] {
    if (const OpenInterrupt* const interrupt = running_interrupt(cpu)) return activity_of(*interrupt);
  }
  return {current.traps != 0 ? Mode::trap : current.mode, current.call.name};
}

/// Call it before anything that can change what a CPU's current thread is doing.
[[gnu::always_inline]] inline void Tracker::end_activity(Cpu& cpu, const Task* current, Time time) {
  const Time begin = cpu.activity_since;
  if (time <= begin) [[unlikely]] {
    return;
  }
  cpu.activity_since = time;
  if (!times_activities_ || !reports_ || current == nullptr) return;
  cpu.by_mode[static_cast<std::size_t>(activity_on(cpu, *current).mode)] +=
      std::max(time - std::max(begin, range_.begin), Time{});
  if (!listeners.activities.empty()) [[unlikely]] {
    report_activity(cpu, *current, begin, time);
  }
}

}  // namespace tracebraid::kernel
