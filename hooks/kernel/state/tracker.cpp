#include "hooks/kernel/state/tracker.hpp"

#include <algorithm>
#include <boost/mp11/algorithm.hpp>

#include "hooks/kernel/events/survey.hpp"

namespace tracebraid::kernel {

/// The rule for each kind of shared row. One that may touch a thread on another CPU must `settle` first.
struct Tracker::RowFollower {
  Tracker& tracker;
  Cpu& cpu;
  const Rows& rows;
  Bursts::Moment now;
  bool has_settled = false;

  void settle() {
    tracker.bursts_.settle(now);
    has_settled = true;
  }
  [[nodiscard]] Task& task(Id tid) const { return tracker.threads.task(cpu, tid, now.time); }
  [[nodiscard]] std::string_view text(TextPlace place) const { return place.exists() ? rows[place] : ""; }

  void operator()(const PositionRow& /*row*/) const {}
  void operator()(const SwitchRow& row) {
    if (!cpu.is_real || (row.is_arrival && cpu.current_tid == row.next.tid)) return;
    Task& previous = task(row.is_previous_reaped && cpu.current != none ? cpu.current_tid : row.previous.tid);
    // Each CPU's first switch would otherwise visit all the others, of which there may be thousands.
    const bool is_first = cpu.current == none && previous.cpus_held == 0;
    if (tracker.state.current_on(cpu) != &previous && !is_first) {
      settle();
      tracker.lives_.notice_exec(cpu, previous, row.status, now.time);
    }
    Task& next = task(row.next.tid);
    if (previous.cpus_held > 1 || next.cpus_held != 0) settle();
    tracker.scheduler_.context_switch(cpu, row, previous, next, now.time);
  }
  void operator()(const WakeRow& row) {
    Task& woken = task(row.thread.tid);
    if (woken.cpus_held != 0 && Threads::is_news(woken, row.thread)) settle();
    if (woken.tid != 0) tracker.scheduler_.wake(cpu, row, woken, now.time);
  }
  void operator()(const MigrationRow& row) const { tracker.scheduler_.migrate(cpu, row, now.time); }
  void operator()(const BoostRow& /*row*/) const { cpu.has_boosted = true; }
  void operator()(const NewTaskRow& row) const {
    tracker.state.machines[cpu.machine].clone_flags[row.tid] = row.clone_flags;
  }
  void operator()(const ForkRow& row) {
    settle();
    tracker.lives_.fork(cpu, row, now.time);
  }
  void operator()(const ExecRow& row) {
    settle();
    tracker.lives_.exec(cpu, row, now.time);
  }
  void operator()(const ExitRow& row) {
    settle();
    if (Task* const exiting = tracker.lives_.update(cpu, row.thread, now.time)) exiting->has_exited = true;
  }
  void operator()(const RenameRow& row) {
    settle();
    tracker.lives_.update(cpu, row.thread, now.time);
  }
  void operator()(const DumpedThreadRow& row) {
    settle();
    tracker.lives_.list(cpu, row, now.time);
  }
  void operator()(const DumpedFileRow& row) {
    settle();
    Task* const owner = row.table_address ? nullptr : &task(row.pid);
    tracker.files.follow(row, text(row.path), tracker.state.machines[cpu.machine], owner, now.time);
  }
  void operator()(const FileRow& row) {
    settle();
    if (Task* const user = tracker.state.subject_on(cpu)) tracker.files.follow(row, text(row.path), *user, now.time);
  }
  void operator()(const RequestRow& row) const {
    row.is_completion ? tracker.requests_.complete(cpu, row, now.time) : tracker.requests_.issue(cpu, row, now.time);
  }
};

Tracker::Tracker(std::shared_ptr<Bindings> bindings, TimeRange range, Tallies& tallies, const Checkpoint* resume_from)
    : state{resume_from != nullptr ? resume_from->state : initial_state(*bindings)},
      reporter{tallies, range},
      files{state, bindings->names},
      threads{state, files, resume_from},
      bindings_{std::move(bindings)},
      statuses_{state, threads.registry, reporter},
      slices_{state, threads, statuses_, reporter},
      calls_{state, threads, slices_, files, reporter},
      interrupts_{state, threads, slices_, reporter, bindings_->names},
      requests_{state, threads.registry, reporter},
      lives_{state, threads, statuses_, slices_, files},
      scheduler_{state, threads, statuses_, slices_, interrupts_, reporter},
      bursts_{state, calls_, interrupts_, reporter, *bindings_},
      resumed_at_{resume_from != nullptr ? resume_from->time : Time::min()} {
  tallies.machines.resize(state.machines.size());
  if (resume_from == nullptr) return;
  tallies.seen_facts = resume_from->tallies.seen_facts;
  for (const MachineState& machine : state.machines) {
    const std::uint32_t index = machine.known->index;
    tallies.machines[index].shows_interrupts = resume_from->tallies.machines[index].shows_interrupts;
    tallies.has_losses |= machine.losses.may_hide(range.begin);
  }
  for (Cpu& cpu : state.cpus) {
    cpu.known_time = {};
    cpu.by_mode = {};
  }
}

Checkpoint Tracker::checkpoint(Time time, std::shared_ptr<const Revivals> revivals) const {
  std::vector<ThreadId> needed;
  for (const Task& task : state.tasks) {
    if (task.thread == none) continue;
    needed.insert(needed.end(), {task.thread, task.waker.thread});
    // Tables name a process after its leader, which may be dead.
    const Thread* const leader = threads.registry.leader_of(threads[task]);
    if (leader != nullptr) needed.push_back(leader->index);
  }
  for (const MachineState& machine : state.machines) {
    for (const auto& [place, request] : machine.requests) needed.push_back(request.issuer);
  }
  std::erase(needed, none);
  std::ranges::sort(needed);
  needed.erase(std::ranges::unique(needed).begin(), needed.end());
  Checkpoint saved{time, state, {}, bindings_, std::move(revivals), *reporter.tallies};
  saved.threads.reserve(needed.size());
  for (const ThreadId id : needed) saved.threads.push_back(threads.registry[id]);
  return saved;
}

void Tracker::prepare(Follow topics, bool needs_order, bool shows_arguments) {
  const bool needs_clone_flags = std::ranges::any_of(bindings_->machines, [this](const MachineBinding& machine) {
    const auto& announcements = bindings_->types_of(Fact::new_task);
    return !machine.forks_tell_process && std::ranges::count(announcements, machine.trace, &EventType::trace) == 0;
  });
  const bool needs_calls = includes(topics, Follow::files) || includes(topics, Follow::arguments) || needs_clone_flags;
  topics = topics | Follow::threads | (needs_calls ? Follow::syscalls : Follow::nothing);
  if (!shows_arguments) topics = without(topics, Follow::arguments);
  scanner_.emplace(*bindings_, topics, resumed_at_);
  calls_.set_topics(topics);
  lives_.set_topics(topics);
  // Only the merge can tell the order of one CPU's rows if they lie in several channels.
  const bool has_local_rows = includes(topics, Follow::syscalls) || includes(topics, Follow::interrupts);
  bursts_.set_in_order(has_local_rows && (needs_order || has_several_channels()));

  const auto set_heard = [this](Scanner::Role role, bool has_listeners) {
    is_heard_[static_cast<std::size_t>(role)] = has_listeners || !reporter.activities.empty();
  };
  set_heard(Scanner::Role::call_entry, false);
  set_heard(Scanner::Role::call_exit, !reporter.syscalls.empty());
  set_heard(Scanner::Role::interrupt_or_trap, !reporter.interrupts.empty());
}

bool Tracker::has_several_channels() const {
  return std::ranges::any_of(bindings_->machines, &MachineBinding::has_several_channels);
}

void Tracker::expect_only_one_cpu() {
  for (MachineState& machine : state.machines) machine.blind.add(earliest, latest);
}

void Tracker::set_reporting(bool is_on) {
  // What waits is of the part that has just ended.
  catch_up();
  reporter.is_on = is_on;
}

void Tracker::follow_shared(const Event& event, Bursts::Cursor& cursor, const Rows& rows) {
  const Bursts::Moment now{event.time(), cursor.rank};
  const Bindings::Source& source = bindings_->sources[cursor.rank];
  const SharedRow& row = rows.shared[cursor.next_shared];
  // Another core may have written the rows.
  __builtin_prefetch(&row + 8);
  __builtin_prefetch(reinterpret_cast<const char*>(&row + 8) + 64);
  reporter.event = &event;
  if (cursor.rows == nullptr) {
    bursts_.open(cursor, rows);
    local_events += rows.locals.empty() ? 0 : rows.locals.back().end;
    reporter.tallies->seen_facts |= rows.seen_facts;
    reporter.tallies->machines[source.machine->index].shows_interrupts |= rows.shows_interrupts;
  }
  bursts_.reach_shared_row(cursor, now);
  if (source.cpu == none)
    cursor.cpu =
        cpu_numbered(source.machine->index, row.has_cpu ? std::optional<unsigned>{row.cpu} : std::nullopt).place;

  Cpu& cpu = state.cpus[cursor.cpu];
  MachineState& machine = state.machines[cpu.machine];
  RowFollower follower{*this, cpu, rows, now};
  // Where only some threads are recorded, a CPU that ran none of them has no events either.
  const bool shows_missing_cpu =
      row.names_unrecorded_cpu && !machine.coverage.some_cpus && !machine.coverage.some_threads;
  const bool names_other_thread = row.own_tid != no_id && row.own_tid != cpu.current_tid;
  if (source.cpu == none || shows_missing_cpu || names_other_thread || !machine.doubts.empty()) follower.settle();
  if (!machine.doubts.empty()) end_doubted_slices(machine, now.time);

  threads.make_room();
  name_thread(cpu, row, now.time);
  const bool counts = !cpu.losses.may_hide(now.time) && !(cursor.is_eager && is_repeated(event, cpu));
  if (counts && shows_missing_cpu) {
    machine.coverage.some_cpus = true;
    machine.blind.add(earliest, latest);
  }
  // As `std::visit`, but with a switch, in which the rules can be inlined.
  const auto follow_row = [&](auto kind) { follower(*std::get_if<kind>(&row.what)); };
  if (counts) boost::mp11::mp_with_index<std::variant_size_v<decltype(row.what)>>(row.what.index(), follow_row);
  bursts_.pass_shared_row(cursor, counts);
  if (follower.has_settled) bursts_.reconsider();
}

/// What any shared row says of its CPU.
void Tracker::name_thread(Cpu& cpu, const SharedRow& row, Time time) {
  Task* const own = row.own_tid != no_id ? &threads.task(cpu, row.own_tid, time) : nullptr;
  const bool has_changed = std::exchange(cpu.own_tid, row.own_tid) != row.own_tid;
  cpu.own = own != nullptr ? state.id_of(*own) : none;
  if (cpu.losses.may_hide(time)) return;
  cpu.in_timer = row.is_in_timer.value_or(cpu.in_timer);
  if (own == nullptr) return;
  if (row.shows_own_work && !std::exchange(own->is_recorded, true)) ++threads.changes;
  if (cpu.own == cpu.current || !cpu.is_real) return;

  // In a whole recording this means little: a thread takes its leader's tid a moment before its exec is recorded.
  const MachineState& machine = state.machines[cpu.machine];
  const bool misses_switches = machine.coverage.some_threads || machine.switches == 0;
  if (cpu.current != none && (!misses_switches || !has_changed || std::holds_alternative<SwitchRow>(row.what))) return;
  if (own->cpus_held == 0) own->status = Status::unknown;
  own->woken_at = own->preempted_at = latest;
  own->is_woken_early = false;
  slices_.change_current(cpu, own, time, Status::unknown, false);
}

void Tracker::end_doubted_slices(MachineState& machine, Time time) {
  std::erase_if(machine.doubts, [&](const Doubt& doubt) {
    Cpu& cpu = state.cpus[doubt.cpu];
    if (cpu.slice_begin != doubt.slice_begin || cpu.current == none) return true;
    if (time - doubt.since <= machine.known->quirks.longest_overlap) return false;
    reporter.count(Anomaly::inconsistent_switch, cpu.machine, doubt.since);
    slices_.change_current(cpu, nullptr, doubt.since, Status::unknown, false);
    return true;
  });
}

Cpu& Tracker::cpu_numbered(std::uint32_t machine, std::optional<unsigned> number) {
  if (!number) return state.cpus[state.machines[machine].known->no_cpu];
  const auto [entry, is_new] = state.machines[machine].cpus.emplace(*number, state.cpus.size());
  if (!is_new) return state.cpus[entry->second];
  Cpu& cpu = state.cpus.emplace_back();
  cpu.place = entry->second;
  cpu.machine = machine;
  cpu.number = *number;
  return cpu;
}

const Thread& Tracker::own_thread(const Event& event, Id tid) {
  const Bindings::Source& source = bindings_->sources[event.tracefile_rank()];
  const std::int64_t number = event[bindings_->payload_cpu].value_or(-1);
  Cpu& cpu = source.cpu != none ? state.cpus[source.cpu]
                                : cpu_numbered(source.machine->index, std::in_range<std::uint16_t>(number)
                                                                          ? std::optional{static_cast<unsigned>(number)}
                                                                          : std::nullopt);
  // Following the event begins with the same step, so all workers still number their threads alike.
  return threads[threads.task(cpu, tid, event.time())];
}

bool Tracker::is_repeated(const Event& event, Cpu& cpu) const {
  const std::uint32_t name = bindings_->by_type[event.type_index()].name_number;
  if (!cpu.is_real || name == 0 || cpu.losses.may_hide(event.time())) return false;
  const std::uint32_t channel = bindings_->sources[event.tracefile_rank()].channel;
  if (name >= cpu.channels.size()) cpu.channels.resize(name + std::size_t{1});
  if (cpu.channels[name] == 0) cpu.channels[name] = channel;
  return cpu.channels[name] != channel;
}

void Tracker::follow_gap(const Gap& gap) {
  const Tracefile* const file = gap.tracefile;
  if (file == nullptr || file->is_state_dump || file->owner || file->trace->user_space || gap.begin < resumed_at_)
    return;
  const MachineBinding* const known = bindings_->machine_by_trace[file->trace->index];
  if (known == nullptr || gap.spares_events || gap.begin > known->span.end) return;
  reporter.tallies->has_losses |= gap.end > reporter.range.begin;

  settle(gap.begin);
  Cpu& cpu = cpu_numbered(known->index, gap.cpu);
  slices_.change_current(cpu, nullptr, gap.begin, Status::unknown, true);
  cpu.interrupts.clear();
  cpu.in_timer = cpu.has_boosted = false;
  MachineState& machine = state.machines[cpu.machine];
  for (Losses* losses : {&cpu.losses, &machine.losses, &machine.blind}) losses->add(gap.begin, gap.end);
  bursts_.reconsider(cpu);
}

/// Where switches may be missing, only the one that ends a slice shows it to be whole. That may lie beyond the pass.
bool Tracker::is_last_slice_known(const Cpu& cpu, Time end) {
  const MachineState& machine = state.machines[cpu.machine];
  Task* const current = state.current_on(cpu);
  if (current == nullptr || (!machine.coverage.some_threads && machine.switches != 0)) return true;
  const auto successor = end < machine.known->span.end
                             ? successor_of(*bindings_, *machine.known, cpu.number, current->tid, end)
                             : std::nullopt;
  if (successor && current->tid != 0) current->is_recorded |= Scheduler::shows_recorded(machine, *successor);
  return successor.has_value();
}

void Tracker::follow_end(Time time) {
  reporter.range.end = time;
  for (MachineState& machine : state.machines) {
    const Time end = std::min(machine.known->span.end, reporter.range.end);
    end_doubted_slices(machine, end);
    for (const auto& [number, place] : machine.cpus) {
      Cpu& cpu = state.cpus[place];
      slices_.end_slice(cpu, end, Status::running, is_last_slice_known(cpu, end));
    }
    statuses_.end_all(machine.known->index, end);
  }
}

}  // namespace tracebraid::kernel
