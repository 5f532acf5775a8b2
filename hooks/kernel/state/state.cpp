#include <algorithm>
#include <tracebraid/kernel/state.hpp>

#include "hooks/kernel/state/checkpoint_store.hpp"
#include "hooks/kernel/state/coverage_notes.hpp"
#include "hooks/kernel/state/thinner.hpp"

namespace tracebraid::kernel {
namespace {

/// What the instances of a pass share. Each part is made when the first of them needs it.
struct Shared {
  std::shared_ptr<Bindings> bindings;
  std::shared_ptr<CheckpointStore> checkpoints;
};

}  // namespace

struct State::Parts {
  TraceSet traces;
  TimeRange range;
  const Pass* pass;
  std::shared_ptr<Shared> shared;
  std::shared_ptr<const Checkpoint> resume_from;
  bool only_cpu;

  Follow topics = Follow::nothing;
  Selection selection{};
  Tracker::Tallies tallies{};
  std::unique_ptr<Tracker> tracker{};
  std::unique_ptr<Thinner> thinner{};
  CheckpointSchedule schedule{};
  bool keeps_checkpoints = false;

  // Out of line, so that asking for the tracker, as filters do for each event, is one load.
  [[gnu::noinline]] Tracker& make_tracker() {
    auto& bindings = shared->bindings;
    if (!bindings) bindings = resume_from ? resume_from->bindings : std::make_shared<Bindings>(traces);
    tracker = std::make_unique<Tracker>(bindings, range, tallies, resume_from.get());
    if (only_cpu) tracker->expect_only_one_cpu();
    return *tracker;
  }
};

State::State(Setup& setup, std::shared_ptr<const Checkpoint> resume_from, bool only_cpu)
    : parts_{std::make_unique<Parts>(Parts{setup.traces(), setup.range(), &setup.pass(),
                                           setup.shared<Shared>([] { return std::make_shared<Shared>(); }),
                                           std::move(resume_from), only_cpu})} {
  setup.add_up(parts_->tallies);
}

State::~State() = default;

// A filter requires the state just in case another hook does, so nothing is looked up before it is needed.
Tracker& State::tracker() const { return parts_->tracker ? *parts_->tracker : parts_->make_tracker(); }

void State::follow(Follow topics) const { parts_->topics = parts_->topics | topics; }

const Thread* State::running(const Machine& machine, unsigned cpu) const {
  const Cpu* const found = tracker().find_cpu(machine.index, cpu);
  return found != nullptr ? tracker().running_on(*found) : nullptr;
}

const Thread* State::running(const Event& event) const {
  if (const Tracker::Running* const known = tracker().running_in(event.tracefile_rank())) return known->thread;
  const Machine* const machine = machine_of(*event.tracefile().trace);
  const auto cpu = event.cpu();
  return machine != nullptr && cpu && event.time() <= machine->span.end ? running(*machine, *cpu) : nullptr;
}

const Thread* State::thread_of(const Event& event) const {
  const Thread* const current = running(event);
  const std::int64_t tid = event[tracker().bindings().own_tid].value_or(-1);
  if (tid < 0 || (current != nullptr && current->tid == tid)) return current;
  if (tracker().bindings().by_type[event.type_index()].has_tid) return tracker().own_thread(event, tid);
  const Machine* const machine = machine_of(*event.tracefile().trace);
  return machine != nullptr ? thread(*machine, tid) : nullptr;
}

const Thread* State::thread(const Machine& machine, std::int64_t tid) const { return thread_at(machine, tid, latest); }

const Thread* State::thread_at(const Machine& machine, std::int64_t tid, Time time) const {
  return tracker().threads().holder(machine.index, tid, time);
}

std::uint64_t State::identity_changes() const { return tracker().identity_changes(); }

const std::uint64_t* State::thread_changes(const EventType& type) const {
  const Machine* const machine = machine_of(*type.trace);
  const bool goes_by_cpu =
      machine != nullptr && machine->trace == type.trace && !tracker().bindings().own_tid.exists_in(type);
  return goes_by_cpu ? &tracker().thread_changes() : nullptr;
}

Status State::status(const Thread& thread) const {
  const Task* const task = tracker().find_task(thread);
  if (task == nullptr || task->status == Status::dead) return Status::dead;
  if (!tracker().is_recorded(*task)) return Status::unknown;
  if (task->cpus_held != 0) return Status::running;
  // What a hole hides may have woken, run or killed any thread that is not known to be on another CPU.
  return task->status_since < tracker().state().machines[task->machine].blind_until ? Status::unknown : task->status;
}

std::vector<Activity> State::modes(const Thread& thread) const {
  const Task* const task = tracker().find_task(thread);
  if (task == nullptr) return {Activity{}};
  const KernelState& state = tracker().state();
  const bool is_stale = task->cpus_held == 0 && task->off_cpu_since < state.machines[task->machine].blind_until &&
                        task->mode != Mode::kernel_thread;
  std::vector<Activity> stack{{is_stale ? Mode::unknown : task->mode}};
  if (stack.front().mode == Mode::syscall) stack = {{Mode::user}, {Mode::syscall, task->call.name}};
  if (!is_stale) stack.insert(stack.end(), task->traps, {Mode::trap});
  for (const Cpu& cpu : task->cpus_held != 0 ? std::span{state.cpus} : std::span<const Cpu>{}) {
    if (cpu.current == none || &state.tasks[cpu.current] != task) continue;
    for (const OpenInterrupt& interrupt : cpu.interrupts) {
      if (interrupt.tid == task->tid && !interrupt.was_switched) stack.push_back(activity_of(interrupt));
    }
  }
  return stack;
}

std::map<std::int64_t, std::string> State::open_files(const Thread& thread) const {
  std::map<std::int64_t, std::string> files;
  const Task* const task = tracker().find_task(thread);
  if (task == nullptr || task->files == none) return files;
  for (const auto& [number, descriptor] : tracker().state().tables[task->files].descriptors.all()) {
    if (tracker().find_descriptor(*task, number) != nullptr) files[number] = descriptor.file->path();
  }
  return files;
}

Time State::recently_runnable(const Thread& thread, Time begin) const {
  const Task* const task = tracker().find_task(thread);
  if (task == nullptr || task->runnable_until <= begin) return {};
  return std::min(task->runnable_total, task->runnable_until - begin);
}

const Thread* State::waker_since(const Thread& thread, Time begin) const {
  const Task* const task = tracker().find_task(thread);
  if (task == nullptr || task->last_woken_at < begin || task->waker.cause != WakeCause::thread) return nullptr;
  return tracker().threads().or_null(task->waker.thread);
}

std::span<const Machine* const> State::machines() const { return tracker().bindings().public_machines; }

const Machine* State::machine_of(const Trace& trace) const {
  return tracker().bindings().machine_by_trace[trace.index];
}

std::vector<unsigned> State::cpus(const Machine& machine) const {
  std::vector<unsigned> numbers;
  for (const auto& [number, place] : tracker().state().machines[machine.index].cpus) numbers.push_back(number);
  return numbers;
}

std::vector<const Thread*> State::threads(const Machine& machine) const {
  std::vector<const Thread*> all;
  for (const auto& [tid, id] : tracker().threads().holders(machine.index)) all.push_back(&tracker().threads()[id]);
  std::ranges::sort(all, {}, &Thread::tid);
  return all;
}

TimeRange State::covered(const Machine& machine) const {
  const TimeRange range = tracker().range();
  const Time begin = std::max(machine.span.begin, range.begin);
  return {begin, std::max(begin, std::min(machine.span.end, range.end))};
}

Time State::unknown_time(const Machine& machine, unsigned cpu) const {
  const Cpu* const found = tracker().find_cpu(machine.index, cpu);
  const TimeRange range = covered(machine);
  return range.end - range.begin - (found != nullptr ? found->known_time : Time{});
}

std::vector<Wait> State::unfinished_waits(const Machine& machine) const {
  const KernelState& state = tracker().state();
  const MachineState& known = state.machines[machine.index];
  const bool knows_all_cpus =
      std::ranges::none_of(known.cpus, [&](const auto& entry) { return state.cpus[entry.second].current == none; });
  std::vector<Wait> waits;
  for (const Task& task : state.tasks) {
    const Time begin = std::min(task.woken_at, task.preempted_at);
    if (task.thread == none || task.machine != machine.index || task.cpus_held != 0 || begin == latest) continue;
    // A thread that we never saw leave a CPU may have been running all along, on one that has not switched.
    const bool is_sure =
        begin >= known.blind_until && !known.some_threads && (knows_all_cpus || task.off_cpu_since != earliest);
    const Thread& thread = tracker().threads()[task.thread];
    if (is_sure && begin < covered(machine).end && is_selected(std::nullopt, &thread))
      waits.push_back(
          {&thread, 0, begin, covered(machine).end, nullptr, nullptr, thread.priority, begin == task.preempted_at});
  }
  return waits;
}

bool State::may_have(Fact fact) const {
  const Bindings& bindings = tracker().bindings();
  if (std::ranges::all_of(tracker().state().machines, &MachineState::sampled)) return false;
  return (parts_->tallies.seen_facts >> static_cast<unsigned>(fact) & 1U) != 0 ||
         std::ranges::any_of(bindings.types_of(fact), [&](const EventType* type) {
           const Machine& machine = *machine_of(*type->trace);
           return covered(machine).end < machine.span.end;
         });
}

std::map<std::string, std::uint64_t> State::anomalies(const Machine& machine) const {
  const auto& counts = parts_->tallies.anomalies[machine.index];
  const auto count = [&counts](Anomaly kind) { return counts[static_cast<std::size_t>(kind)]; };
  return {{"inconsistent switches", count(Anomaly::inconsistent_switch)},
          {"restarted waits", count(Anomaly::restarted_wait)},
          {"dropped pairs", count(Anomaly::dropped_pair)}};
}

Subscription State::subscribe(Setup& setup, Fact fact, Priority priority) const {
  return setup.subscribe(tracker().bindings().types_of(fact), priority);
}

void State::on_switch(Setup& setup, OnEvent<Switch> function) const {
  follow(Follow::threads);
  tracker().listeners.switches.add(setup, std::move(function));
}

void State::on_wakeup(Setup& setup, OnEvent<Wakeup> function) const {
  follow(Follow::interrupts);
  tracker().listeners.wakeups.add(setup, std::move(function));
}

void State::on_wait(Setup& setup, OnEvent<Wait> function) const {
  follow(Follow::interrupts);
  tracker().listeners.waits.add(setup, std::move(function));
}

void State::on_preemption(Setup& setup, OnEvent<Wait> function) const {
  follow(Follow::threads);
  tracker().listeners.preemptions.add(setup, std::move(function));
}

void State::on_syscall(Setup& setup, OnEvent<Syscall> function) const {
  follow(Follow::syscalls);
  tracker().listeners.syscalls.add(setup, std::move(function));
}

void State::on_interrupt(Setup& setup, OnEvent<Interrupt> function) const {
  follow(Follow::interrupts);
  tracker().listeners.interrupts.add(setup, std::move(function));
}

void State::on_block_request(Setup& setup, OnEvent<BlockRequest> function) const {
  follow(Follow::requests);
  tracker().listeners.requests.add(setup, std::move(function));
}

void State::on_slice(Setup& setup, std::function<void(const Slice&)> function) const {
  follow(Follow::threads);
  tracker().listeners.slices.add(setup, std::move(function));
}

void State::on_mode_times(Setup& setup, std::function<void(const ModeTimes&)> function) const {
  follow(Follow::syscalls | Follow::interrupts);
  tracker().listeners.mode_times.add(setup, std::move(function));
}

void State::on_activity(Setup& setup, std::function<void(const ActivityPeriod&)> function) const {
  follow(Follow::syscalls | Follow::interrupts);
  tracker().listeners.activities.add(setup, std::move(function));
}

void State::on_status(Setup& setup, std::function<void(const StatusPeriod&)> function) const {
  follow(Follow::threads);
  tracker().listeners.statuses.add(setup, std::move(function));
}

void State::select(Selection selection) const { parts_->selection = std::move(selection); }

bool State::is_selected(const Event& event, const Thread* subject) const {
  return tracker().is_selected(event, subject);
}

bool State::is_selected(std::optional<unsigned> cpu, const Thread* subject) const {
  return tracker().is_selected(cpu, subject);
}

bool State::has_selection() const { return static_cast<bool>(parts_->selection.without_event); }

void State::keep_checkpoints() const {
  parts_->keeps_checkpoints = true;
  auto& store = parts_->shared->checkpoints;
  if (!store) store = std::make_shared<CheckpointStore>(parts_->traces);
}

std::shared_ptr<const CheckpointStore> State::checkpoints() const { return parts_->shared->checkpoints; }

void State::replay(std::vector<Replay> replays) const {
  if (replays.empty()) return;
  if (!parts_->keeps_checkpoints)
    throw std::logic_error{"call keep_checkpoints in the hook's constructor before replay"};
  for (Replay& one : replays) {
    // Whether a thread is recorded may show only on another CPU.
    if (one.cpu && tracker().state().machines[one.machine->index].some_threads) one.cpu.reset();
  }
  run_replays(parts_->traces, *parts_->shared->checkpoints, std::move(replays), *parts_->pass);
}

void State::connect(OrderedSetup& setup) {
  if (parts_->topics == Follow::nothing) return;
  Tracker& own = tracker();
  own.selection = parts_->selection;
  own.connect(setup, parts_->topics);
  if (parts_->keeps_checkpoints && parts_->shared->checkpoints->size() == 0)
    parts_->shared->checkpoints->add(own.checkpoint(parts_->resume_from ? parts_->resume_from->time : Time::min()));
}

void State::thin(std::span<const Event> events, std::vector<Event>& kept) {
  if (!parts_->thinner) parts_->thinner = std::make_unique<Thinner>(tracker().bindings(), tracker().topics());
  parts_->thinner->thin(events, kept);
}

void State::advance(std::span<const Event> events, std::span<const Event> kept) {
  if (parts_->keeps_checkpoints)
    parts_->schedule.is_due_before(events, *parts_->shared->checkpoints, tracker().state());
  tracker().advance(events, kept);
}

void State::before_replay(std::span<const Event> events) {
  tracker().begin_part();
  if (parts_->keeps_checkpoints &&
      parts_->schedule.is_due_before(events, *parts_->shared->checkpoints, tracker().state()))
    parts_->shared->checkpoints->add(tracker().checkpoint(events.front().time()));
}

void State::follow_gap(const Gap& gap, bool reports) { tracker().follow_gap(gap, reports); }

void State::follow_end(Time time, bool reports) { tracker().follow_end(time, reports); }

void State::finish(Results& results) {
  if (parts_->topics == Follow::nothing) return;
  add_coverage_notes(tracker(), parts_->tallies, results);
}

}  // namespace tracebraid::kernel
