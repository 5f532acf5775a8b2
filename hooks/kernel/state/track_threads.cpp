#include <utility>

#include "hooks/kernel/state/tracker.hpp"

namespace tracebraid::kernel {
namespace {

constexpr std::int64_t clone_files = 0x400;
constexpr std::int64_t clone_thread = 0x10000;
constexpr std::size_t comm_bytes = 15;

/// Where the fork event does not say what a child shares, the flags of the `clone` behind it do.
std::optional<std::int64_t> take_clone_flags(MachineState& machine, const Task& parent, std::int64_t child) {
  if (const auto announced = machine.clone_flags.extract(child)) return announced.mapped();
  const Effect effect = parent.deferred.name != nullptr ? parent.deferred.name->effect : Effect::none;
  if (effect == Effect::fork) return 0;
  return effect == Effect::clone && parent.deferred.flags >= 0 ? std::optional{parent.deferred.flags} : std::nullopt;
}

Status listed_status(std::int64_t code) {
  using enum Status;
  // Unnamed, just forked, waiting for a CPU, exiting, zombie, waiting, running, dead.
  constexpr std::array statuses{unknown, runnable, runnable, unknown, dead, sleeping, unknown, dead};
  return code >= 0 && code < std::ssize(statuses) ? statuses[static_cast<std::size_t>(code)] : unknown;
}

}  // namespace

Thread& Tracker::add_thread(std::uint32_t machine, std::int64_t tid, Time born) {
  const MachineBinding& known = binding_of(machine);
  Thread thread;
  thread.machine = &known;
  thread.index = state_.thread_count++;
  thread.tid = tid;
  thread.born = born;
  if (tid == 0) {
    thread.comm = "idle";
  } else {
    if (const auto name = known.saved_names.find(tid); name != known.saved_names.end()) thread.comm = name->second;
    if (const auto pid = known.saved_processes.find(tid); pid != known.saved_processes.end()) thread.pid = pid->second;
  }
  return threads_.add(std::move(thread));
}

Task& Tracker::add_task(const Thread& thread) {
  if (state_.free_tasks.empty()) {
    state_.free_tasks.push_back(static_cast<TaskId>(state_.tasks.size()));
    state_.tasks.emplace_back();
  }
  const TaskId id = state_.free_tasks.back();
  state_.free_tasks.pop_back();
  Task& added = state_.tasks[id];
  added.thread = thread.index;
  added.machine = thread.machine->index;
  added.tid = thread.tid;
  added.is_32_bit = thread.machine->trace->programs_are_32_bit;
  threads_.task_of(thread.index) = id;
  if (thread.tid != 0) state_.machines[added.machine].tasks[thread.tid] = id;
  return added;
}

Task& Tracker::find_or_add_task(Cpu& cpu, std::int64_t tid) {
  if (tid == 0) {
    if (cpu.idle == none) {
      cpu.idle = id_of(add_task(add_thread(cpu.machine, 0, earliest)));
      state_.tasks[cpu.idle].mode = Mode::idle;
    }
    return state_.tasks[cpu.idle];
  }
  const auto& tasks = machine_of(cpu).tasks;
  if (const auto found = tasks.find(tid); found != tasks.end()) {
    recent_tasks_[static_cast<std::uint64_t>(tid) % recent_tasks_.size()] = found->second;
    return state_.tasks[found->second];
  }
  // Only a fork makes a tid another thread's, so an event that names a dead one is about that one.
  const Thread* const dead = threads_.holder(cpu.machine, tid);
  Task& added = add_task(dead != nullptr ? *dead : add_thread(cpu.machine, tid, earliest));
  if (dead != nullptr) added.status = Status::dead;
  return added;
}

void Tracker::free_if_dead(Task& task) {
  if (task.status != Status::dead || task.cpus_held != 0 || task.tid == 0) return;
  auto& tasks = state_.machines[task.machine].tasks;
  if (const auto holder = tasks.find(task.tid); holder != tasks.end() && holder->second == id_of(task))
    tasks.erase(holder);
  use_table(task, none);
  set_numbering(task, binding_of(task.machine).trace->programs_are_32_bit);
  threads_.task_of(task.thread) = none;
  state_.free_tasks.push_back(id_of(task));
  task = {};
}

void Tracker::set_numbering(Task& task, bool is_32_bit) {
  if (std::exchange(task.is_32_bit, is_32_bit) == is_32_bit) return;
  const bool is_usual = is_32_bit == binding_of(task.machine).trace->programs_are_32_bit;
  is_usual ? --state_.tasks_of_other_numbering : ++state_.tasks_of_other_numbering;
}

void Tracker::rename_from_field(Task& task, const EventContext& now, Text meaning) {
  rename(task, now[meaning]);
  const std::string_view room = now.event.room_of((*now.binding.fields)[meaning]);
  if (room.size() == task.comm_field.size()) room.copy(task.comm_field.data(), room.size());
}

void Tracker::rename(Task& task, std::optional<std::string_view> name) {
  std::string& comm = threads_[task.thread].comm;
  if (!name || comm == *name) return;
  comm = *name;
  task.comm_field = {};
  ++identity_changes_;
  ++thread_changes_;
}

void Tracker::set_process(const Task& task, std::optional<std::int64_t> pid) {
  if (!pid || std::exchange(threads_[task.thread].pid, pid) == pid) return;
  ++identity_changes_;
  ++thread_changes_;
}

void Tracker::announce_task(const EventContext& now) {
  const std::int64_t tid = now[Number::tid].value_or(0);
  machine_of(now.cpu).clone_flags[tid] = now[Number::flags].value_or(0);
}

void Tracker::inherit(Task& child, Task& parent, std::optional<std::int64_t> flags) {
  Thread& thread = threads_[child.thread];
  const Thread& creator = threads_[parent.thread];
  const bool is_thread = flags ? (*flags & clone_thread) != 0 : thread.pid && thread.pid != thread.tid;
  if (!thread.pid && flags) thread.pid = is_thread ? creator.pid : thread.tid;
  if (is_thread && !creator.pid) set_process(parent, thread.pid);
  thread.parent = is_thread ? creator.parent : creator.pid;
  thread.comm = creator.comm;
  thread.priority = creator.priority;
  thread.creator_tid = creator.tid;
  set_numbering(child, parent.is_32_bit);
  // It starts by returning from its parent's call.
  child.mode = parent.mode == Mode::user ? Mode::unknown : parent.mode;
  if (!follows_files_) return;
  if (is_thread || (flags.value_or(0) & clone_files) != 0) {
    table_of(parent);
    use_table(child, parent.files);
  } else if (parent.files != none) {
    use_table(child, add_table(table_of(parent)));
  }
}

void Tracker::fork(const EventContext& now) {
  const std::int64_t tid = now[Number::other_tid].value_or(0);
  if (tid == 0) return;
  make_room_for_tasks();
  const auto parent_tid = now[Number::tid];
  Task* parent = parent_tid ? &task(now.cpu, *parent_tid) : task_of(now);
  if (parent != nullptr && (parent->tid == 0 || parent->tid == tid)) parent = nullptr;

  MachineState& machine = machine_of(now.cpu);
  if (const auto earlier = machine.tasks.find(tid); earlier != machine.tasks.end()) {
    // Its end went unseen.
    Task& holder = state_.tasks[earlier->second];
    if (holder.status != Status::dead && holder.cpus_held == 0) holder.status = Status::unknown;
    set_status(holder, Status::dead, now.time);
    for (Cpu& cpu : holder.cpus_held != 0 ? std::span{state_.cpus} : std::span<Cpu>{}) {
      if (cpu.current == id_of(holder)) change_current(cpu, none, now.time, Status::dead, false);
    }
    free_if_dead(holder);
  }
  Task& child = add_task(add_thread(now.cpu.machine, tid, now.time));
  // Until its first wake event, it sleeps in the call that made it.
  child.status = Status::sleeping;
  child.status_since = child.off_cpu_since = now.time;
  set_process(child, now[Number::other_process]);
  if (parent != nullptr) {
    rename(*parent, now[Text::name]);
    set_process(*parent, now[Number::process]);
    const auto flags = take_clone_flags(machine, *parent, tid);
    // What the tracer saved beside the events may be about another holder of the tid.
    if (flags && !now[Number::other_process]) threads_[child.thread].pid.reset();
    inherit(child, *parent, flags);
  }
  rename(child, now[Text::other_name]);
}

/// A secondary thread that calls exec takes over its process's tid.
void Tracker::take_over(const EventContext& now, Task& old, Task& task) {
  end_activity(now.cpu, now.time);
  task.call = old.call;
  old.call.clear();
  std::swap(task.deferred, old.deferred);
  task.arguments = old.arguments;
  task.mode = old.mode;
  set_numbering(task, old.is_32_bit);
  task.is_recorded |= old.is_recorded;
  ++thread_changes_;
  use_table(task, old.files);
  task.has_exited = false;
  task.off_cpu_since = task.last_woken_at = now.time;
  task.woken_at = task.preempted_at = latest;
  if (now.cpu.current == id_of(old)) {
    change_current(now.cpu, id_of(task), now.time, Status::dead, true);
    return;
  }
  if (task.cpus_held == 0) set_status(task, Status::unknown, now.time);
  set_status(old, Status::dead, now.time);
  free_if_dead(old);
}

void Tracker::exec(const EventContext& now) {
  make_room_for_tasks();
  const auto tid = now[Number::tid];
  Task* const caller = tid ? &task(now.cpu, *tid) : task_of(now);
  if (caller == nullptr || caller->tid == 0) return;
  if (const std::int64_t old = now[Number::other_tid].value_or(caller->tid); old != caller->tid && old != 0)
    take_over(now, task(now.cpu, old), *caller);
  if (const auto path = now[Text::name]) rename(*caller, path->substr(path->rfind('/') + 1, comm_bytes));
  set_process(*caller, caller->tid);
  if (caller->mode == Mode::kernel_thread) {
    end_activity(now.cpu, now.time);
    caller->mode = Mode::syscall;
  }
  if (caller->files == none) return;
  if (state_.tables[caller->files].users > 1) use_table(*caller, add_table(table_of(*caller)));
  table_of(*caller).close_on_exec();
}

void Tracker::rename_or_exit(const EventContext& now) {
  const auto tid = now[Number::tid];
  Task* const named = tid ? &task(now.cpu, *tid) : task_of(now);
  if (named == nullptr || named->tid == 0) return;
  rename(*named, now[Text::name]);
  named->has_exited |= now.binding.fact == Fact::exit;
}

void Tracker::list_thread(const EventContext& now) {
  make_room_for_tasks();
  Task& listed = task(now.cpu, now[Number::tid].value_or(0));
  if (listed.tid == 0) return;
  Thread& thread = threads_[listed.thread];
  rename(listed, now[Text::name]);
  set_process(listed, now[Number::process]);
  if (const auto pid = now[Number::parent]) thread.parent = pid;
  if (now[Number::thread_type] == 1) listed.mode = Mode::kernel_thread;
  if (listed.status == Status::unknown && listed.cpus_held == 0)
    set_status(listed, listed_status(now[Number::state].value_or(0)), now.time);
  if (!follows_files_) return;

  if (const std::int64_t address = now[Number::file_table].value_or(0); address != 0) {
    table_of(listed);
    const auto [entry, is_new] = machine_of(now.cpu).dumped_tables.try_emplace(address, listed.files);
    if (is_new) ++state_.tables[listed.files].users;
    use_table(listed, entry->second);
  } else if (const std::int64_t pid = thread.pid.value_or(0); pid != 0 && pid != listed.tid) {
    Task& leader = task(now.cpu, pid);
    table_of(leader);
    use_table(listed, leader.files);
  }
}

}  // namespace tracebraid::kernel
