#include "hooks/kernel/state/calls.hpp"

#include <algorithm>

namespace tracebraid::kernel {
namespace {

/// The address that a call waits on, or 0.
std::uint64_t awaited_futex(const OpenCall& call) {
  // WAIT, LOCK_PI, WAIT_BITSET, WAIT_REQUEUE_PI and LOCK_PI2. The higher bits are flags.
  constexpr std::array<std::int64_t, 5> waits{0, 6, 9, 11, 13};
  const bool waits_here = call.name->effect == Effect::futex_wait ||
                          (call.name->effect == Effect::futex && std::ranges::count(waits, call.values[1] & 127) != 0);
  return waits_here && call.values[0] != -1 ? call.values[0] : 0;
}

void read_arguments(const LocalEvent& entry, const SyscallName& name, Arguments& arguments) {
  entry.read_arguments(arguments);
  if (arguments.names == nullptr) arguments.names = name.parameters;
}

/// Member by member: a temporary would be copied in wider pieces than it was written in, which stalls the processor.
void fill(Syscall& call, const Thread& thread, const Name& name, TimeRange times, std::int64_t result, bool has_result,
          const Cpu& cpu) {
  call.thread = &thread;
  call.name = &name;
  call.begin = times.begin;
  call.end = times.end;
  call.result = result;
  call.has_result = has_result;
  cpu.is_real ? static_cast<void>(call.cpu.emplace(cpu.number)) : call.cpu.reset();
}

}  // namespace

void Calls::end_burst() {
  if (burst_size_ != 0)
    reporter_->tell_burst(reporter_->syscalls,
                          std::span<const AlikeCalls>{burst_}.first(std::exchange(burst_size_, 0)));
}

void Calls::set_topics(Follow topics) {
  follows_files_ = includes(topics, Follow::files);
  follows_arguments_ = includes(topics, Follow::arguments);
}

void Calls::add_to_burst() {
  const Syscall& call = burst_[burst_size_++].first;
  if (!reporter_->syscalls.with_event.empty())
    reporter_->syscalls.with_event.tell(reporter_->event, *reporter_->event, call);
  // The thread's next call overwrites its arguments.
  if (follows_arguments_ || burst_size_ == burst_.size()) end_burst();
}

Task* Calls::caller_on(const Site& site, Time time) {
  Cpu& cpu = site.cpu;
  slices_->end_activity(cpu, site.current, time);
  cpu.completed = -1;
  return site.caller;
}

void Calls::enter(const Site& site, const LocalEvent& event) {
  Cpu& cpu = site.cpu;
  Task* const task = caller_on(site, event.time);
  if (task == nullptr) return;
  task->mode = Mode::syscall;
  task->traps = 0;
  OpenCall& call = task->call;
  call.name = event.row.call != nullptr ? event.row.call->names[static_cast<std::size_t>(task->is_32_bit)] : nullptr;
  if (call.name == nullptr) return;
  call.begin = event.time;
  call.cpu = cpu.place;
  call.source = call.destination = nullptr;
  call.futex = 0;
  call.has_left_cpu = call.has_slept = false;

  const CallDetails* const details = event.details();
  const Effect effect = call.name->effect;
  if (follows_files_ && (effect == Effect::read || effect == Effect::write)) {
    (effect == Effect::read ? call.source : call.destination) = files_->name_of(*task, event.value);
  } else if (details != nullptr) {
    call.values = details->values;
    call.futex = awaited_futex(call);
    if (follows_files_ && concerns_files(effect))
      files_->enter_call(*task, details->path.exists() ? event.rows[details->path] : std::string_view{});
  }
  if (follows_arguments_) read_arguments(event, *call.name, call.arguments);
}

const SyscallName* Calls::name_exit(Task& task, const CallKind& kind, std::optional<std::int64_t> result) {
  const auto name_in = [&kind](bool is_32_bit) { return kind.names[static_cast<std::size_t>(is_32_bit)]; };
  if (!kind.has_two_numberings || !kind.is_special) return name_in(task.is_32_bit);
  // An exec that changes a program's word size leaves under execve's number in the new numbering.
  const SyscallName* const open = task.call.name;
  if (open != nullptr && open->effect == Effect::exec && result == 0 &&
      name_in(!task.is_32_bit)->effect == Effect::exec) {
    task.is_32_bit = !task.is_32_bit;
    return open;
  }
  // A 32-bit program that began before the recording gives itself away: its `read` looks like a `close` with a count.
  task.is_32_bit |= name_in(task.is_32_bit)->can_show_32_bits && result > 0;
  return name_in(task.is_32_bit);
}

bool Calls::is_whole(const Site& site, Time end) const {
  const auto& [cpu, machine, current, caller] = site;
  const Task& task = *caller;
  // Where only some threads are recorded, an event that names no thread may be of any of them.
  if (!state_->is_recorded(task) && (cpu.own == none || machine.coverage.sampled)) return false;
  // Another CPU's loss can hide the call's true end only if the thread could have been there.
  const bool has_stayed = !task.call.has_left_cpu && task.call.cpu == cpu.place;
  return task.call.begin <= end && !(has_stayed ? cpu.losses : machine.blind).may_hide(task.call.begin);
}

void Calls::leave(const Site& site, const LocalEvent& event) {
  Cpu& cpu = site.cpu;
  Task* const task = caller_on(site, event.time);
  if (task == nullptr) return;
  static constexpr CallDetails no_details;
  const CallDetails& details = event.details() != nullptr ? *event.details() : no_details;
  const std::int64_t result = event.details() != nullptr ? details.values[0] : event.value;
  const bool has_result = event.row.has_value;
  const SyscallName* const name =
      event.row.call != nullptr ? name_exit(*task, *event.row.call, has_result ? std::optional{result} : std::nullopt)
                                : nullptr;
  task->mode = Mode::user;
  task->traps = 0;
  const OpenCall& call = task->call;
  if (call.name == nullptr) return;

  const bool is_its_exit = name == call.name || name == nullptr || !name->is_real || !call.name->is_real;
  if (is_its_exit && has_result && result >= 0 && follows_files_ && binds_at_exit(call.name->effect))
    files_->leave_call(*task, result, std::span{details.values}.subspan<1, 2>());
  if (reporter_->is_on) {
    const Thread* const thread = &(*threads_)[*task];
    if (!is_its_exit || !is_whole(site, event.time)) {
      reporter_->count(Anomaly::dropped_pair, cpu.machine, event.time);
    } else if (!reporter_->syscalls.empty() && reporter_->selects(thread, cpu, event.row.is_selected)) {
      burst_[burst_size_].later_times = {};
      Syscall& whole = burst_[burst_size_].first;
      fill(whole, *thread, *call.name, {call.begin, event.time}, result, has_result, cpu);
      whole.source = call.source;
      whole.destination = call.destination;
      whole.arguments = &call.arguments;
      whole.futex = call.futex;
      whole.slept = call.has_slept;
      const bool was_woken =
          call.has_left_cpu && task->last_woken_at >= call.begin && task->waker.cause == WakeCause::thread;
      whole.waker = was_woken ? threads_->registry.or_null(task->waker.thread) : nullptr;
      add_to_burst();
    }
  }
  task->call.name = nullptr;
}

void Calls::pass_over(const Site& site, Time end) {
  site.cpu.activity_since = std::max(site.cpu.activity_since, end);
  site.cpu.completed = -1;
  Task* const task = site.caller;
  if (task == nullptr) return;
  task->mode = Mode::user;
  task->traps = 0;
  task->call.name = nullptr;
}

std::size_t Calls::report_alike(const Site& site, const LocalEvent& entry, std::span<const Time> times,
                                const std::int32_t* values) {
  Cpu& cpu = site.cpu;
  const LocalRow& row = entry.row;
  Task* const task = site.current;
  const bool is_in_user_mode = task != nullptr && task->mode == Mode::user && task->traps == 0 && task == site.caller &&
                               cpu.running_interrupt() == nullptr;
  if (!is_in_user_mode || !state_->is_recorded(*task) || !reporter_->activities.empty() ||
      cpu.activity_since < reporter_->range.begin || cpu.activity_since > times.front())
    return 0;
  if (follows_arguments_) times = times.first(2);

  Time in_calls{};
  for (std::size_t index = 0; index < times.size(); index += 2) in_calls += times[index + 1] - times[index];
  cpu.by_mode[static_cast<std::size_t>(Mode::syscall)] += in_calls;
  cpu.by_mode[static_cast<std::size_t>(Mode::user)] += times.back() - cpu.activity_since - in_calls;
  pass_over(site, times.back());
  const Thread& thread = (*threads_)[*task];
  if (reporter_->syscalls.empty() || !reporter_->selects(&thread, cpu, row.is_selected)) return times.size();

  const SyscallName& name = *row.call->names[static_cast<std::size_t>(task->is_32_bit)];
  const bool uses_file = follows_files_ && (name.effect == Effect::read || name.effect == Effect::write);
  const Name* const file = uses_file ? files_->name_of(*task, values[0]) : nullptr;
  AlikeCalls& calls = burst_[burst_size_];
  fill(calls.first, thread, name, {times[0], times[1]}, values[1], row.has_value, cpu);
  calls.first.source = name.effect == Effect::read ? file : nullptr;
  calls.first.destination = name.effect == Effect::write ? file : nullptr;
  calls.first.arguments = &task->call.arguments;
  calls.first.futex = 0;
  calls.first.slept = false;
  calls.first.waker = nullptr;
  calls.later_times = times.subspan(2);
  calls.later_values = values + 2;
  if (follows_arguments_) read_arguments(entry, name, task->call.arguments);
  add_to_burst();
  return times.size();
}

void Calls::trap(const Site& site, const LocalEvent& event) {
  Cpu& cpu = site.cpu;
  constexpr int most_traps = 8;
  slices_->end_activity(cpu, site.current, event.time);
  Task* const task = site.current;
  const int step = event.row.kind == LocalRow::Kind::trap_entry ? 1 : -1;
  if (task != nullptr) task->traps = static_cast<std::uint8_t>(std::clamp(task->traps + step, 0, most_traps));
}

}  // namespace tracebraid::kernel
