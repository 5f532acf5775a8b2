#include <utility>

#include "hooks/kernel/tracker.hpp"

namespace tracebraid::kernel {
namespace {

constexpr std::int64_t clone_files = 0x400;
constexpr std::int64_t clone_thread = 0x10000;
constexpr std::size_t comm_bytes = 15;

/// Where the fork event does not say, the flags of the `clone` behind it do.
std::optional<std::int64_t> take_clone_flags(Kernel& kernel, const Task* parent, std::int64_t child) {
  if (const auto announced = kernel.clone_flags.extract(child)) return announced.mapped();
  if (parent == nullptr || parent->call.name == nullptr) return std::nullopt;
  if (parent->call.name->effect == Effect::clone) return parent->arguments.flags;
  return parent->call.name->text.ends_with("fork") ? std::optional{0} : std::nullopt;
}

void inherit(Task& child, Task& parent, std::optional<std::int64_t> flags) {
  const std::int64_t process = parent.pid.value_or(parent.tid);
  if (!child.pid && flags) child.pid = (*flags & clone_thread) != 0 ? process : child.tid;
  const bool is_thread = child.pid && child.pid != child.tid;
  if (is_thread && !parent.pid) parent.pid = child.pid;
  child.parent = is_thread ? parent.parent : process;
  child.comm = parent.comm;
  // It starts by returning from its parent's call.
  child.mode = parent.mode == Mode::user ? Mode::unknown : parent.mode;
  if (is_thread || (flags.value_or(0) & clone_files) != 0) {
    parent.file_table();
    child.files = parent.files;
  } else if (parent.files) {
    child.files = std::make_shared<FileTable>(*parent.files);
  }
}

void track_forks(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(
      lesson.setup, wording,
      [&tracker, parent_tid = wording.integer("parent"), child_tid = wording.integer("child"),
       parent_process = wording.integer("parent_process"), child_process = wording.integer("child_process"),
       parent_name = wording.text("parent_name"), child_name = wording.text("child_name")](const Moment& now) {
        const Event& event = now.event;
        const std::int64_t tid = event[child_tid].value_or(0);
        if (tid == 0) return;
        const auto named_parent = event[parent_tid];
        Task* const parent = named_parent ? &tracker.task(now, *named_parent) : tracker.task_of(now);
        if (const auto earlier = now.kernel.tasks.find(tid); earlier != now.kernel.tasks.end())
          now.kernel.waits.erase(earlier->second);
        Task& child = tracker.new_task(now.kernel, tid);
        child.off_cpu_since = now.time;
        if (const auto pid = event[child_process]) child.pid = pid;
        if (parent != nullptr && parent->tid != 0) {
          if (const auto name = event[parent_name]) parent->comm = *name;
          if (const auto pid = event[parent_process]) parent->pid = pid;
          inherit(child, *parent, take_clone_flags(now.kernel, parent, tid));
        }
        if (const auto name = event[child_name]) child.comm = *name;
      });
}

/// A secondary thread that calls exec takes over its process's tid.
void take_over(Tracker& tracker, const Moment& now, Task& old, Task& task) {
  task.call = std::exchange(old.call, {});
  task.mode = old.mode;
  task.files = std::move(old.files);
  task.has_exited = false;
  task.off_cpu_since = now.time;
  task.status = Status::running;
  old.status = Status::dead;
  if (now.cpu.current == &old) tracker.change_current(now.kernel, now.cpu, &task, now.time, true);
}

void track_execs(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(lesson.setup, wording,
                 [&tracker, path = wording.text("path_text"), tid = wording.integer("tid"),
                  old_tid = wording.integer("old_tid")](const Moment& now) {
                   const auto named = now.event[tid];
                   Task* const task = named ? &tracker.task(now, *named) : tracker.task_of(now);
                   if (task == nullptr || task->tid == 0) return;
                   if (const std::int64_t old = now.event[old_tid].value_or(task->tid); old != task->tid && old != 0)
                     take_over(tracker, now, tracker.task(now, old), *task);
                   if (const auto file = now.event[path]) task->comm = file->substr(file->rfind('/') + 1, comm_bytes);
                   task->pid = task->tid;
                   if (task->mode == Mode::kernel_thread) task->mode = Mode::syscall;
                   if (!task->files) return;
                   task->files = std::make_shared<FileTable>(*task->files);
                   task->files->for_each([](std::int64_t /*number*/, Descriptor& descriptor) {
                     if (descriptor.closes_on_exec) descriptor = {};
                   });
                 });
}

void track_names(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(lesson.setup, wording,
                 [&tracker, exits = wording.phrase->fact == Fact::exit, tid = wording.integer("tid"),
                  name = wording.text("name")](const Moment& now) {
                   const auto named = now.event[tid];
                   Task* const task = named ? &tracker.task(now, *named) : tracker.task_of(now);
                   if (task == nullptr || task->tid == 0) return;
                   if (const auto text = now.event[name]) task->comm = *text;
                   task->has_exited |= exits;
                 });
}

Status dumped_status(std::int64_t code) {
  using enum Status;
  // Unnamed, just forked, waiting for a CPU, exiting, zombie, waiting, running, dead.
  constexpr std::array statuses{unknown, runnable, runnable, unknown, dead, sleeping, unknown, dead};
  return code >= 0 && code < std::ssize(statuses) ? statuses[static_cast<std::size_t>(code)] : unknown;
}

void track_dump(const Lesson& lesson, const Wording& wording) {
  Tracker& tracker = lesson.tracker;
  tracker.handle(lesson.setup, wording,
                 [&tracker, tid = wording.integer("tid"), process = wording.integer("process"),
                  parent = wording.integer("parent"), name = wording.text("name"), type = wording.integer("type"),
                  status = wording.integer("status"), table = wording.integer("table")](const Moment& now) {
                   const Event& event = now.event;
                   Task& task = tracker.task(now, event[tid].value_or(0));
                   if (task.tid == 0) return;
                   if (const auto text = event[name]) task.comm = *text;
                   if (const auto pid = event[process]) task.pid = pid;
                   if (const auto pid = event[parent]) task.parent = pid;
                   if (event[type] == 1) task.mode = Mode::kernel_thread;
                   if (task.status == Status::unknown && task.cpus_held == 0) {
                     task.status = dumped_status(event[status].value_or(0));
                     task.status_since = now.time;
                   }
                   if (const std::int64_t address = event[table].value_or(0); address != 0) {
                     task.file_table();
                     task.files = now.kernel.dumped_tables.try_emplace(address, task.files).first->second;
                   } else if (const std::int64_t pid = task.pid.value_or(0); pid != 0 && pid != task.tid) {
                     Task& leader = tracker.task(now, pid);
                     leader.file_table();
                     task.files = leader.files;
                   }
                 });
}

}  // namespace

void track_threads(const Lesson& lesson) {
  for (const Wording& wording : lesson.wordings) {
    const Fact fact = wording.phrase->fact;
    if (fact == Fact::fork) track_forks(lesson, wording);
    if (fact == Fact::exec) track_execs(lesson, wording);
    if (fact == Fact::exit || fact == Fact::rename) track_names(lesson, wording);
    if (fact == Fact::dumped_thread) track_dump(lesson, wording);
    if (fact == Fact::new_task) {
      lesson.tracker.handle(lesson.setup, wording,
                            [tid = wording.integer("tid"), flags = wording.integer("flags")](const Moment& now) {
                              now.kernel.clone_flags[now.event[tid].value_or(0)] = now.event[flags].value_or(0);
                            });
    }
  }
}

}  // namespace tracebraid::kernel
