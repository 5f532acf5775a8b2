#include "hooks/kernel/state/tracker.hpp"

#include <algorithm>

#include "hooks/kernel/state/track_syscalls.hpp"

namespace tracebraid::kernel {
namespace {

KernelState initial_state(const Bindings& bindings) {
  KernelState state;
  for (const MachineBinding& bound : bindings.machines) {
    MachineState& machine = state.machines.emplace_back();
    machine.some_cpus = bound.coverage.some_cpus;
    machine.some_threads = bound.coverage.some_threads;
    machine.sampled = bound.coverage.sampled;
    if (machine.some_cpus || machine.sampled) machine.blind_until = latest;
  }
  for (const auto& [machine, number] : bindings.cpus) {
    Cpu& cpu = state.cpus.emplace_back();
    cpu.place = static_cast<std::uint32_t>(state.cpus.size() - 1);
    cpu.machine = machine;
    cpu.number = number.value_or(0);
    cpu.is_real = number.has_value();
    if (number) state.machines[machine].cpus[*number] = cpu.place;
  }
  return state;
}

}  // namespace

Tracker::Tracker(std::shared_ptr<Bindings> bindings, TimeRange range, Tallies& tallies, const Checkpoint* resume_from)
    : bindings_{std::move(bindings)},
      by_type_{bindings_->by_type.data()},
      sources_{bindings_->sources.data()},
      range_{range},
      state_{resume_from != nullptr ? resume_from->state : initial_state(*bindings_)},
      threads_{state_.machines.size()},
      tallies_{&tallies},
      running_(bindings_->sources.size()),
      losses_(state_.machines.size()),
      unrecorded_hard_{bindings_->names.get("interrupt", false)},
      unrecorded_soft_{bindings_->names.get("softirq", false)} {
  tallies.anomalies.resize(state_.machines.size());
  for (std::size_t index = 0; index < state_.machines.size(); ++index)
    losses_[index].push_back({earliest, state_.machines[index].blind_until});
  if (resume_from == nullptr) return;

  resumed_at_ = resume_from->time;
  tallies.seen_facts = resume_from->seen_facts;
  for (const Thread& thread : resume_from->threads) threads_.add(thread);
  for (const Task& task : state_.tasks) {
    if (task.thread != none) threads_.task_of(task.thread) = id_of(task);
  }
  for (Cpu& cpu : state_.cpus) {
    cpu.known_time = {};
    cpu.by_mode = {};
  }
  for (const MachineState& machine : state_.machines) tallies.has_losses |= machine.lost_until > range_.begin;
}

Checkpoint Tracker::checkpoint(Time time) const {
  std::vector<ThreadId> needed;
  for (const Task& task : state_.tasks) {
    if (task.thread == none) continue;
    needed.insert(needed.end(), {task.thread, task.waker.thread});
    // A dead leader lives again if another thread of its process calls exec.
    const Thread* const leader = threads_.holder(task.machine, threads_[task.thread].pid.value_or(0));
    if (leader != nullptr) needed.push_back(leader->index);
  }
  for (const MachineState& machine : state_.machines) {
    for (const auto& [place, request] : machine.requests) needed.push_back(request.issuer);
  }
  std::erase(needed, none);
  std::ranges::sort(needed);
  needed.erase(std::ranges::unique(needed).begin(), needed.end());
  Checkpoint saved{time, state_, {}, bindings_, topics_, tallies_->seen_facts};
  saved.threads.reserve(needed.size());
  for (const ThreadId id : needed) saved.threads.push_back(threads_[id]);
  return saved;
}

void Tracker::connect(Setup& setup, Follow topics) {
  topics = topics | Follow::threads;
  const bool needs_clone_flags = std::ranges::any_of(bindings_->machines, [this](const MachineBinding& machine) {
    const auto& announcements = bindings_->types_of(Fact::new_task);
    return !machine.forks_tell_process && std::ranges::count(announcements, machine.trace, &EventType::trace) == 0;
  });
  follows_files_ = includes(topics, Follow::files);
  follows_arguments_ = includes(topics, Follow::arguments);
  topics_ = follows_files_ || follows_arguments_ || needs_clone_flags ? topics | Follow::syscalls : topics;
  if (follows_arguments_) bindings_->bind_arguments();
  times_activities_ = !listeners.mode_times.empty() || !listeners.activities.empty();

  std::vector<const EventType*> types;
  for (const MachineBinding& machine : bindings_->machines) {
    for (const EventType& type : machine.trace->types) {
      const Binding& binding = by_type_[type.index];
      if (binding.has_tid || (binding.topic != Follow::nothing && includes(topics_, binding.topic)))
        types.push_back(&type);
    }
  }
  setup.subscribe(types, Priority::state).unfiltered().call([this](const Event& event) __attribute__((always_inline)) {
    follow(event);
  });
}

[[gnu::always_inline]] inline void Tracker::follow(const Event& event) {
  const Binding& binding = by_type_[event.type_index()];
  if (event.place.block != focus_.block) {
    const std::uint32_t place = sources_[event.tracefile_rank()].cpu;
    if (place == none) [[unlikely]] {
      return follow_with_care(event, binding);
    }
    focus_.block = event.place.block;
    focus_.cpu = &state_.cpus[place];
    focus_.current = current_on(*focus_.cpu);
  }
  Cpu& cpu = *focus_.cpu;
  Task* const current = focus_.current;
  const bool names_other_thread = binding.has_tid && (current == nullptr || event[binding.tid] != cpu.current_tid);
  if (binding.needs_care || event.time() < cpu.blind_until || names_other_thread) [[unlikely]] {
    return follow_with_care(event, binding);
  }
  if (binding.has_tid && cpu.named_tid != cpu.current_tid) [[unlikely]] {
    cpu.named_tid = cpu.current_tid;
  }
  apply({event, binding, event.time(), cpu, cpu.current}, current, current);
}

[[gnu::always_inline]] inline void Tracker::apply(const EventContext& now, Task* task, const Task* current) {
  // Each of these is written only if it changes, since a store holds later loads back.
  if (now.binding.shows_own_work && task != nullptr && !task->is_recorded) [[unlikely]] {
    task->is_recorded = true;
    ++thread_changes_;
  }
  const Fact fact = now.binding.fact;
  if ((followed_and_seen_ >> static_cast<unsigned>(fact) & 1U) == 0) [[unlikely]] {
    if (fact == Fact::other || !includes(topics_, now.binding.topic)) return;
    followed_and_seen_ |= 1U << static_cast<unsigned>(fact);
    tallies_->seen_facts |= followed_and_seen_;
  }

  if (fact == Fact::syscall_entry) {
    if (is_followed_call(now, task, current)) enter_call(now, *task);
  } else if (fact == Fact::syscall_exit) {
    if (is_followed_call(now, task, current)) leave_call(now, *task);
  } else {
    // These can change any CPU's thread, and move all tasks.
    focus_.block = nullptr;
    if (fact == Fact::context_switch) return context_switch(now);
    fact == Fact::wakeup ? wake(now) : apply_rare(now);
  }
}

void Tracker::advance(std::span<const Event> events, std::span<const Event> kept) {
  // Thinning does not know which events a loss makes void, and takes all call numbers for the machine's usual ones.
  bool is_thinned = !loss_ends_in(events) && state_.tasks_of_other_numbering == 0;
  std::span<const Event> rest = is_thinned ? kept : events;
  begin_part();
  reports_ = false;
  while (!rest.empty()) {
    if (constexpr std::size_t lookahead = 8; lookahead < rest.size()) {
      // The fields lie in the cache of the core that decoded them. A switch has two lines of them.
      __builtin_prefetch(rest[lookahead].place.fields);
      __builtin_prefetch(rest[lookahead].place.fields + 56);
    }
    const Event& event = rest.front();
    rest = rest.subspan(1);
    follow(event);
    if (is_thinned && state_.tasks_of_other_numbering != 0) [[unlikely]] {
      const auto is_same = [&event](const Event& other) {
        return other.place.block == event.place.block && other.place.index == event.place.index;
      };
      rest = {std::next(std::ranges::find_if(events, is_same)), events.end()};
      is_thinned = false;
    }
  }
  reports_ = true;
}

/// For an event that may not count, or may not be of its CPU's current thread.
[[gnu::noinline]] void Tracker::follow_with_care(const Event& event, const Binding& binding) {
  const bool is_followed = binding.topic != Follow::nothing && includes(topics_, binding.topic);
  if (!binding.has_tid && !is_followed) return;
  focus_.block = nullptr;
  Cpu& cpu = cpu_of(event, binding);
  const std::int64_t tid = event[binding.tid].value_or(-1);
  const bool names_other_thread = tid >= 0 && tid != cpu.current_tid;
  const TaskId own = names_other_thread ? id_of(task(cpu, tid)) : cpu.current;
  if (event.time() < cpu.blind_until) return;
  if (names_other_thread) adopt(binding, cpu, own, event.time());
  if (tid >= 0) cpu.named_tid = tid;
  if (is_followed && binding.may_repeat && is_repeated(event, binding, cpu)) return;

  const Binding* chosen = &binding;
  if (binding.variants != nullptr) {
    const auto variant = std::ranges::find(*binding.variants, event[bindings_->sub_id],
                                           [](const Binding& one) { return one.fields->mapping->sub_id; });
    if (variant == binding.variants->end()) return;
    chosen = &*variant;
  }
  apply({event, *chosen, event.time(), cpu, own}, own == none ? nullptr : &state_.tasks[own], current_on(cpu));
}

/// An event names a thread that is not the CPU's current one.
void Tracker::adopt(const Binding& binding, Cpu& cpu, TaskId task, Time time) {
  const MachineState& machine = machine_of(cpu);
  // In a whole recording this means little: a thread takes its leader's tid a moment before its exec is recorded.
  const bool misses_switches = machine.some_threads || machine.switches == 0;
  const bool has_changed = cpu.named_tid != state_.tasks[task].tid && binding.fact != Fact::context_switch;
  if (!cpu.is_real || (cpu.current != none && !(misses_switches && has_changed))) return;
  if (state_.tasks[task].cpus_held == 0) state_.tasks[task].status = Status::unknown;
  state_.tasks[task].woken_at = latest;
  state_.tasks[task].preempted_at = latest;
  change_current(cpu, task, time, Status::unknown, false);
}

[[gnu::noinline]] void Tracker::apply_rare(const EventContext& now) {
  using enum Fact;
  switch (now.binding.fact) {
    case migration:
      return migrate(now);
    case new_task:
      return announce_task(now);
    case fork:
      return this->fork(now);
    case exec:
      return this->exec(now);
    case exit:
    case rename:
      return rename_or_exit(now);
    case dumped_thread:
      return list_thread(now);
    case dumped_file:
      return list_file(now);
    case file_open:
    case file_close:
    case file_use:
      return file_event(now);
    case interrupt_entry:
      return enter_interrupt(now);
    case interrupt_exit:
      return leave_interrupt(now);
    case timer_entry:
    case timer_exit:
      now.cpu.in_timer = now.binding.fact == timer_entry && now.binding.opens_interrupt;
      return;
    case trap_entry:
    case trap_exit:
      return trap(now);
    case block_issue:
      return issue_request(now);
    case block_complete:
      return complete_request(now);
    default:
      return;
  }
}

Cpu& Tracker::cpu_of(const Event& event, const Binding& binding) {
  constexpr std::int64_t most_cpus = 65'536;
  if (const std::uint32_t place = sources_[event.tracefile_rank()].cpu; place != none) return state_.cpus[place];
  const std::int64_t number = event[bindings_->payload_cpu].value_or(-1);
  if (number >= 0 && number < most_cpus) return cpu_numbered(binding.machine, static_cast<unsigned>(number));
  return state_.cpus[binding_of(binding.machine).no_cpu];
}

Cpu& Tracker::cpu_numbered(std::uint32_t machine, unsigned number) {
  const auto [entry, is_new] = state_.machines[machine].cpus.emplace(number, state_.cpus.size());
  if (!is_new) return state_.cpus[entry->second];
  Cpu& cpu = state_.cpus.emplace_back();
  cpu.place = entry->second;
  cpu.machine = machine;
  cpu.number = number;
  return cpu;
}

const Cpu* Tracker::find_cpu(std::uint32_t machine, unsigned number) const {
  const auto& cpus = state_.machines[machine].cpus;
  const auto found = cpus.find(number);
  return found == cpus.end() ? nullptr : &state_.cpus[found->second];
}

const Thread* Tracker::running_on(const Cpu& cpu) const {
  if (cpu.current == none) return nullptr;
  const Task& current = state_.tasks[cpu.current];
  return is_recorded(current) ? &threads_[current.thread] : nullptr;
}

const Tracker::Running* Tracker::find_running(std::uint32_t tracefile) {
  const std::uint32_t place = sources_[tracefile].cpu;
  if (place == none) return nullptr;
  return &(running_[tracefile] = {thread_changes_, running_on(state_.cpus[place])});
}

const Thread* Tracker::own_thread(const Event& event, std::int64_t tid) {
  focus_.block = nullptr;
  // Following the event begins with the same step, so all workers still number their threads alike.
  return &threads_[task(cpu_of(event, by_type_[event.type_index()]), tid).thread];
}

bool Tracker::is_repeated(const Event& event, const Binding& binding, Cpu& cpu) {
  if (!cpu.is_real) return false;
  const std::uint32_t channel = sources_[event.tracefile_rank()].channel;
  if (binding.name_number >= cpu.channels.size()) cpu.channels.resize(binding.name_number + std::size_t{1});
  std::uint32_t& chosen = cpu.channels[binding.name_number];
  if (chosen == 0) chosen = channel;
  return chosen != channel;
}

void Tracker::count(Anomaly anomaly, std::uint32_t machine, Time time) {
  if (reports_ && range_.contains(time)) ++tallies_->anomalies[machine][static_cast<std::size_t>(anomaly)];
}

bool Tracker::loss_ends_in(std::span<const Event> events) const {
  const Time first = events.front().time();
  if (std::ranges::all_of(state_.machines,
                          [first](const MachineState& machine) { return machine.lost_until <= first; }))
    return false;
  return std::ranges::any_of(
      state_.cpus, [&](const Cpu& cpu) { return cpu.blind_until > first && cpu.blind_until <= events.back().time(); });
}

void Tracker::expect_only_one_cpu() {
  for (MachineState& machine : state_.machines) machine.blind_until = latest;
}

void Tracker::follow_gap(const Gap& gap, bool reports) {
  const Tracefile* const file = gap.tracefile;
  if (file == nullptr || file->is_state_dump || file->owner || file->trace->user_space || gap.begin <= resumed_at_)
    return;
  const MachineBinding* const bound = bindings_->machine_by_trace[file->trace->index];
  if (bound == nullptr || gap.spares_events || gap.begin > bound->span.end) return;
  tallies_->has_losses |= gap.end > range_.begin;

  reports_ = reports;
  Cpu& cpu = gap.cpu ? cpu_numbered(bound->index, *gap.cpu) : state_.cpus[bound->no_cpu];
  change_current(cpu, none, gap.begin, Status::unknown, true);
  reports_ = true;
  cpu.blind_until = std::max(cpu.blind_until, gap.end);
  cpu.interrupts.clear();
  cpu.in_timer = false;
  MachineState& machine = machine_of(cpu);
  if (gap.end > machine.blind_until && !listeners.statuses.empty())
    losses_[cpu.machine].push_back({std::max(gap.begin, machine.blind_until), gap.end});
  machine.lost_until = std::max(machine.lost_until, gap.end);
  machine.blind_until = std::max(machine.blind_until, gap.end);
}

void Tracker::follow_end(Time time, bool reports) {
  range_.end = std::min(range_.end, time);
  reports_ = reports;
  for (const MachineBinding& bound : bindings_->machines) {
    const Time end = std::min(bound.span.end, range_.end);
    // Where only some threads are recorded, the one that came in last may have gone unseen.
    // The same goes for a whole recording without switches.
    const MachineState& machine = state_.machines[bound.index];
    const bool is_known = !machine.some_threads && (machine.switches != 0 || end < bound.span.end);
    for (const auto& [number, place] : state_.machines[bound.index].cpus)
      end_last_slice(state_.cpus[place], end, is_known);
    end_statuses(bound.index, end);
  }
  reports_ = true;
}

}  // namespace tracebraid::kernel
