#include <algorithm>
#include <tracebraid/error.hpp>
#include <tracebraid/kernel/state.hpp>

#include "hooks/kernel/state/follower.hpp"

// What hooks can ask the state.

namespace tracebraid::kernel {
namespace {

/// Null once the thread is dead.
const Task* task_of(Tracker& tracker, const Thread& thread) {
  const TaskId id = tracker.threads.registry.task_of(thread.index);
  return id == none ? nullptr : &tracker.state.tasks[id];
}

const Thread* running_on(Tracker& tracker, std::uint32_t cpu) {
  const Task* const current = tracker.state.current_on(tracker.state.cpus[cpu]);
  return current != nullptr && tracker.state.is_recorded(*current) ? &tracker.threads[*current] : nullptr;
}

}  // namespace

inline Tracker& State::asked() const {
  Tracker& own = tracker();
  if (own.reporter.is_in_burst)
    throw Error{
        "a listener that takes only the fact cannot ask the state; take (const Event&, const Fact&) to do that"};
  return own;
}

const Thread* State::running(const Machine& machine, unsigned cpu) const {
  const auto& cpus = asked().state.machines[machine.index].cpus;
  const auto found = cpus.find(cpu);
  return found != cpus.end() ? running_on(tracker(), found->second) : nullptr;
}

const Thread* State::running(const Event& event) const {
  Tracker& own = asked();
  // Hooks ask for each event, and the answer stands until some thread changes.
  auto& [changes, thread] = follower_->running[event.tracefile_rank()];
  if (changes == own.threads.changes) return thread;
  if (const std::uint32_t cpu = own.bindings().sources[event.tracefile_rank()].cpu; cpu != none) {
    changes = own.threads.changes;
    return thread = running_on(own, cpu);
  }
  const Machine* const machine = machine_of(*event.tracefile().trace);
  const auto cpu = event.cpu();
  return machine != nullptr && cpu && event.time() <= machine->span.end ? running(*machine, *cpu) : nullptr;
}

const Thread* State::thread_of(const Event& event) const {
  const Thread* const current = running(event);
  const Bindings& bindings = tracker().bindings();
  const auto tid = static_cast<Id>(event[bindings.own_tid].value_or(-1));
  if (tid < 0 || (current != nullptr && current->tid == tid)) return current;
  if (bindings.by_type[event.type_index()].has_tid) return &tracker().own_thread(event, tid);
  const Machine* const machine = machine_of(*event.tracefile().trace);
  return machine != nullptr ? thread(*machine, tid) : nullptr;
}

const Thread* State::thread(const Machine& machine, std::int64_t tid) const { return thread_at(machine, tid, latest); }

const Thread* State::thread_at(const Machine& machine, std::int64_t tid, Time time) const {
  return asked().threads.registry.holder(machine.index, tid, time);
}

const Thread* State::leader_of(const Thread& thread) const { return asked().threads.registry.leader_of(thread); }

std::uint64_t State::identity_changes() const { return asked().threads.identity_changes; }

const std::uint64_t* thread_changes(const State& state, const EventType& type) {
  const Tracker& tracker = Follower::of(state).tracker();
  const Machine* const machine = state.machine_of(*type.trace);
  const bool goes_by_cpu =
      machine != nullptr && machine->trace == type.trace && !tracker.bindings().own_tid.exists_in(type);
  return goes_by_cpu ? &tracker.threads.changes : nullptr;
}

Status State::status(const Thread& thread) const {
  const Task* const task = task_of(asked(), thread);
  if (task == nullptr || task->status == Status::dead) return Status::dead;
  const KernelState& state = tracker().state;
  if (!state.is_recorded(*task)) return Status::unknown;
  if (task->cpus_held != 0) return Status::running;
  // What a hole hides may have woken, run or killed any thread that is not known to be on another CPU.
  return state.machines[task->machine].blind.may_hide(task->status_since) ? Status::unknown : task->status;
}

std::vector<Activity> State::modes(const Thread& thread) const {
  const Task* const task = task_of(asked(), thread);
  if (task == nullptr || !follower_->knows_local_rows) return {Activity{}};
  tracker().catch_up();
  const KernelState& state = tracker().state;
  const bool is_stale = task->cpus_held == 0 && state.machines[task->machine].blind.may_hide(task->off_cpu_since) &&
                        task->mode != Mode::kernel_thread;
  std::vector<Activity> stack{{is_stale ? Mode::unknown : task->mode}};
  if (stack.front().mode == Mode::syscall) stack = {{Mode::user}, {Mode::syscall, task->call.name}};
  if (!is_stale) stack.insert(stack.end(), task->traps, {Mode::trap});
  for (const Cpu& cpu : task->cpus_held != 0 ? std::span{state.cpus} : std::span<const Cpu>{}) {
    if (cpu.current != state.id_of(*task)) continue;
    for (const OpenInterrupt& interrupt : cpu.interrupts) {
      if (interrupt.tid == task->tid && !interrupt.was_switched) stack.push_back(interrupt.activity());
    }
  }
  return stack;
}

std::map<std::int64_t, std::string> State::open_files(const Thread& thread) const {
  std::map<std::int64_t, std::string> files;
  const Task* const task = task_of(asked(), thread);
  if (task == nullptr || task->files == none || !follower_->knows_local_rows) return files;
  tracker().catch_up();
  for (const std::int64_t number : tracker().state.tables[task->files].descriptors.numbers()) {
    if (const Descriptor* const descriptor = tracker().files.find(*task, number)) files[number] = descriptor->path;
  }
  return files;
}

Time State::recently_runnable(const Thread& thread, Time begin) const {
  const Task* const task = task_of(asked(), thread);
  if (task == nullptr || task->runnable_until <= begin) return {};
  const Time earlier = std::min(task->earlier_runnable_total, std::max(task->earlier_runnable_until, begin) - begin);
  return std::min(earlier + task->runnable_total, task->runnable_until - begin);
}

std::span<const Machine* const> State::machines() const { return tracker().bindings().public_machines; }

const Machine* State::machine_of(const Trace& trace) const {
  return tracker().bindings().machine_by_trace[trace.index];
}

std::vector<unsigned> State::cpus(const Machine& machine) const {
  std::vector<unsigned> numbers;
  for (const auto& [number, place] : asked().state.machines[machine.index].cpus) numbers.push_back(number);
  return numbers;
}

std::vector<const Thread*> State::threads(const Machine& machine) const {
  const ThreadRegistry& registry = asked().threads.registry;
  std::vector<const Thread*> all;
  for (const auto& [tid, holders] : registry.holders(machine.index)) {
    // A negative tid stands in for whoever ran before a switch that does not say.
    if (tid >= 0) all.push_back(&registry[holders.back()]);
  }
  std::ranges::sort(all, {}, &Thread::tid);
  return all;
}

TimeRange State::covered(const Machine& machine) const {
  const TimeRange range = tracker().reporter.range;
  const Time begin = std::max(machine.span.begin, range.begin);
  return {begin, std::max(begin, std::min(machine.span.end, range.end))};
}

Time State::unknown_time(const Machine& machine, unsigned cpu) const {
  const KernelState& state = asked().state;
  const auto& cpus = state.machines[machine.index].cpus;
  const TimeRange range = covered(machine);
  return range.end - range.begin - (cpus.contains(cpu) ? state.cpus[cpus.at(cpu)].known_time : Time{});
}

std::vector<Wait> State::unfinished_waits(const Machine& machine) const {
  const KernelState& state = asked().state;
  const MachineState& known = state.machines[machine.index];
  const bool knows_all_cpus =
      std::ranges::none_of(known.cpus, [&](const auto& entry) { return state.cpus[entry.second].current == none; });
  std::vector<Wait> waits;
  for (const Task& task : state.tasks) {
    const Time begin = std::min(task.woken_at, task.preempted_at);
    if (task.thread == none || task.machine != machine.index || task.cpus_held != 0 || begin == latest) continue;
    // A thread that we never saw leave a CPU may have been running all along, on one that has not switched.
    const bool is_sure =
        !known.blind.may_hide(begin) && !known.coverage.some_threads &&
        (knows_all_cpus || (task.off_cpu_since != earliest && !known.known->quirks.cpus_may_stop_early));
    const Thread& thread = tracker().threads[task];
    if (is_sure && begin < covered(machine).end && is_selected(std::nullopt, &thread))
      waits.push_back(
          {&thread, 0, begin, covered(machine).end, nullptr, nullptr, thread.priority, begin == task.preempted_at});
  }
  return waits;
}

bool State::may_have(Fact fact) const {
  const auto is_sampled = [](const MachineState& machine) { return machine.coverage.sampled; };
  if (std::ranges::all_of(tracker().state.machines, is_sampled)) return false;
  return follower_->tallies.has_seen(fact) ||
         std::ranges::any_of(tracker().bindings().types_of(fact), [&](const EventType* type) {
           const Machine& machine = *machine_of(*type->trace);
           return covered(machine).end < machine.span.end;
         });
}

std::map<std::string, std::uint64_t> State::anomalies(const Machine& machine) const {
  const Tallies::OfMachine& counts = follower_->tallies.machines[machine.index];
  return {{"inconsistent switches", counts[Anomaly::inconsistent_switch]},
          {"restarted waits", counts[Anomaly::restarted_wait]},
          {"dropped pairs", counts[Anomaly::dropped_pair]}};
}

bool State::is_selected(const Event& event, const Thread* subject) const {
  if (follower_->filter.is_on_threads_alone) return event.is_selected() && is_selected(event.cpu(), subject);
  const auto& test = follower_->filter.with_event;
  return event.is_selected() && (!test || test(event, subject));
}

bool State::is_selected(std::optional<unsigned> cpu, const Thread* subject) const {
  return !has_selection() || follower_->filter.without_event(cpu, subject);
}

bool State::has_selection() const { return static_cast<bool>(follower_->filter.without_event); }

}  // namespace tracebraid::kernel
