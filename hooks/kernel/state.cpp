#include <algorithm>
#include <tracebraid/kernel/state.hpp>

#include "hooks/kernel/tracker.hpp"

namespace tracebraid::kernel {
namespace {

const Kernel& kernel_behind(const Machine& machine) { return static_cast<const Kernel&>(machine); }
const Task& task_behind(const Thread& thread) { return static_cast<const Task&>(thread); }

}  // namespace

State::State(OrderedSetup& setup, const std::shared_ptr<const World>& resume_from)
    : tracker_{std::make_unique<Tracker>(setup, completed_, resume_from.get())} {}

State::~State() = default;

const Thread* State::running(const Machine& machine, unsigned cpu) const {
  const auto& cpus = kernel_behind(machine).cpus;
  const auto found = cpus.find(cpu);
  return found == cpus.end() ? nullptr : found->second.current;
}

const Thread* State::running(const Event& event) const {
  const Machine* const machine = machine_of(*event.tracefile().trace);
  const auto cpu = event.cpu();
  return machine != nullptr && cpu && event.time() <= machine->span.end ? running(*machine, *cpu) : nullptr;
}

const Thread* State::thread_of(const Event& event) const {
  const Machine* const machine = machine_of(*event.tracefile().trace);
  const auto tid = event[tracker_->own_tid];
  const Thread* const current = running(event);
  if (machine == nullptr || !tid || (current != nullptr && current->tid == *tid)) return current;
  return thread(*machine, *tid);
}

const Thread* State::thread(const Machine& machine, std::int64_t tid) const {
  const auto& tasks = kernel_behind(machine).tasks;
  const auto found = tasks.find(tid);
  return found == tasks.end() ? nullptr : found->second;
}

Status State::status(const Thread& thread) const {
  const Task& task = task_behind(thread);
  if (task.cpus_held != 0) return Status::running;
  // What a hole hides may have woken, run or killed any thread that is not known to be on another CPU.
  const bool is_stale = task.status != Status::dead && task.status_since < kernel_behind(*thread.machine).blind_until;
  return is_stale || task.status == Status::running ? Status::unknown : task.status;
}

std::vector<Activity> State::modes(const Thread& thread) const {
  const Task& task = task_behind(thread);
  const Kernel& kernel = kernel_behind(*thread.machine);
  const bool is_stale =
      task.cpus_held == 0 && task.off_cpu_since < kernel.blind_until && task.mode != Mode::kernel_thread;
  std::vector<Activity> stack{{is_stale ? Mode::unknown : task.mode}};
  if (stack.front().mode == Mode::syscall) stack = {{Mode::user}, {Mode::syscall, task.call.name}};
  if (!is_stale) stack.insert(stack.end(), task.traps, {Mode::trap});
  for (const auto& [number, cpu] : kernel.cpus) {
    if (cpu.current != &task) continue;
    for (const OpenInterrupt& interrupt : cpu.interrupts) {
      if (interrupt.tid == task.tid) stack.push_back(Tracker::activity_of(interrupt));
    }
  }
  return stack;
}

std::map<std::int64_t, std::string> State::open_files(const Thread& thread) const {
  std::map<std::int64_t, std::string> files;
  if (const auto& table = task_behind(thread).files) {
    table->for_each([&](std::int64_t number, const Descriptor& descriptor) {
      if (descriptor.file != nullptr && descriptor.since >= kernel_behind(*thread.machine).blind_until)
        files[number] = descriptor.file->text;
    });
  }
  return files;
}

std::span<const Machine* const> State::machines() const { return tracker_->machines; }

const Machine* State::machine_of(const Trace& trace) const { return tracker_->kernel_of(trace); }

std::vector<unsigned> State::cpus(const Machine& machine) const {
  std::vector<unsigned> numbers;
  for (const auto& [number, cpu] : kernel_behind(machine).cpus) numbers.push_back(number);
  return numbers;
}

std::vector<const Thread*> State::threads(const Machine& machine) const {
  std::vector<const Thread*> all;
  for (const auto& [tid, task] : kernel_behind(machine).tasks) all.push_back(task);
  std::ranges::sort(all, {}, &Thread::tid);
  return all;
}

std::vector<Time> State::open_waits(const Machine& machine) const {
  std::vector<Time> times;
  for (const auto& [task, wait] : kernel_behind(machine).waits) times.push_back(wait.begin);
  std::ranges::sort(times);
  return times;
}

TimeRange State::covered(const Machine& machine) const { return tracker_->covered(machine); }

bool State::may_have(Fact fact) const {
  return tracker_->world.seen[static_cast<std::size_t>(fact)] ||
         std::ranges::any_of(tracker_->types_by_fact[fact], [this](const EventType* type) {
           const Machine& machine = *machine_of(*type->trace);
           return covered(machine).end < machine.span.end;
         });
}

Subscription State::subscribe(OrderedSetup& setup, Fact fact, Priority priority) const {
  return setup.subscribe(tracker_->types_by_fact[fact], priority);
}

void State::on_syscalls(OrderedSetup& setup, std::function<void(std::span<const Syscall>)> function) const {
  tracker_->syscall_listeners.emplace_back(setup.own(std::move(function)));
}

void State::on_slice(OrderedSetup& setup, std::function<void(const Slice&)> function) const {
  tracker_->slice_listeners.emplace_back(setup.own(std::move(function)));
}

void State::on_stretch(OrderedSetup& setup, std::function<Time(const Stretch&)> function) const {
  tracker_->stretch_listeners.emplace_back(setup.own(std::move(function)));
  tracker_->shortest_stretch = Time{1};
}

std::shared_ptr<const World> State::save(Time time) const {
  auto copy = std::make_shared<World>(tracker_->world);
  copy->saved_at = time;
  return copy;
}

void State::finish(Results& results) { tracker_->finish(results); }

}  // namespace tracebraid::kernel
