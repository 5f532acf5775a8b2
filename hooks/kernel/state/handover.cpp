#include "hooks/kernel/state/handover.hpp"

#include <algorithm>

namespace tracebraid::kernel {
namespace {

/// A request that has been open for so long has lost its completion.
constexpr std::chrono::minutes longest_request{10};

/// Rewrites what refers to the earlier interval's threads, CPUs and names.
class Translation {
 public:
  /// `is_kept` is by the earlier index of each thread.
  Translation(std::shared_ptr<Bindings> bindings, const std::vector<bool>& is_kept)
      : bindings_{std::move(bindings)}, initial_{initial_state(*bindings_)} {
    kept_below_.push_back(0);
    for (const bool kept : is_kept) kept_below_.push_back(kept_below_.back() + (kept ? 1 : 0));
  }

  void move(Thread& thread) const {
    const MachineBinding& machine = bindings_->machine(thread.machine->index);
    thread.machine = &machine;
    move(thread.index);
    // A file tells these before its first event. A live source tells them when it comes to the thread.
    if (const auto pid = machine.saved_processes.find(thread.tid); !thread.pid && pid != machine.saved_processes.end())
      thread.pid = pid->second;
    if (const auto name = machine.saved_names.find(thread.tid);
        thread.comm.empty() && name != machine.saved_names.end())
      thread.comm = name->second;
  }

  void move(Checkpoint& checkpoint, Time kept_since) {
    KernelState& state = checkpoint.state;
    move_cpus(state, kept_since);
    for (std::size_t index = 0; index < state.machines.size(); ++index)
      move(state.machines[index], initial_.machines[index], kept_since);
    for (Task& task : state.tasks) move(task);
    for (SharedFileTable& table : state.tables) table.descriptors.forget_names();
    for (Thread& thread : checkpoint.threads) move(thread);
    state.thread_count = kept_below_[state.thread_count];
    checkpoint.bindings = bindings_;
  }

  std::shared_ptr<std::deque<ParameterNames>> parameter_names = std::make_shared<std::deque<ParameterNames>>();

 private:
  void move(ThreadId& id) const {
    if (id != none) id = kept_below_[id];
  }
  void move(const Name*& name) const {
    if (name != nullptr) name = bindings_->names.get(name->text, name->is_real);
  }

  void move(Task& task) {
    move(task.thread);
    move(task.waker.thread);
    move(task.waker.interrupt);
    move(task.comm);
    OpenCall& call = task.call;
    if (call.name == nullptr) {
      call = {};
      return;
    }
    call.name = bindings_->names.syscall(call.name->text, call.name->is_real);
    for (const Name** name : {&call.source, &call.destination, &call.file.name}) move(*name);
    if (call.arguments.names == nullptr) return;
    ParameterNames& names = parameter_names->emplace_back(*call.arguments.names);
    for (std::string_view& name : names) name = bindings_->names.get(name)->text;
    call.arguments.names = &names;
  }

  /// What is recorded is judged anew, so that a CPU that was merely quiet is not missed for ever.
  void move(MachineState& machine, const MachineState& initial, Time kept_since) const {
    machine.known = initial.known;
    machine.coverage = initial.coverage;
    machine.losses.join_before(kept_since);
    machine.blind = initial.blind.may_hide(earliest) ? initial.blind : machine.losses;
    absl::erase_if(machine.requests,
                   [kept_since](const auto& entry) { return entry.second.begin + longest_request < kept_since; });
    for (auto& [place, request] : machine.requests) move(request.issuer);
  }

  /// CPUs take the places that the new bindings give them. Those that have no recent events come after.
  void move_cpus(KernelState& state, Time kept_since) const {
    std::vector<Cpu> cpus = initial_.cpus;
    std::vector<std::uint32_t> places;
    for (Cpu& cpu : state.cpus) {
      const MachineState& machine = initial_.machines[cpu.machine];
      const auto known = machine.cpus.find(cpu.number);
      cpu.place = !cpu.is_real ? machine.known->no_cpu
                               : static_cast<std::uint32_t>(known != machine.cpus.end() ? known->second : cpus.size());
      if (cpu.place == cpus.size()) cpus.emplace_back().first_event = latest;
      cpu.first_event = std::min(cpu.first_event, cpus[cpu.place].first_event);
      cpu.losses.join_before(kept_since);
      cpu.channels.clear();
      for (OpenInterrupt& interrupt : cpu.interrupts) move(interrupt.name);
      places.push_back(cpu.place);
      cpus[places.back()] = std::move(cpu);
    }
    state.cpus = std::move(cpus);
    for (MachineState& machine : state.machines) {
      for (Doubt& doubt : machine.doubts) doubt.cpu = places[doubt.cpu];
    }
    for (const Cpu& cpu : state.cpus) {
      if (cpu.is_real) state.machines[cpu.machine].cpus[cpu.number] = cpu.place;
    }
  }

  std::shared_ptr<Bindings> bindings_;
  KernelState initial_;
  std::vector<ThreadId> kept_below_;  ///< By the earlier index, and for one past the last.
};

void drop_revivals_before(Time time, Revivals& revivals) {
  for (auto& [holder, all] : revivals) std::erase_if(all, [time](const auto& revival) { return revival.first < time; });
  absl::erase_if(revivals, [](const auto& entry) { return entry.second.empty(); });
}

std::vector<bool> threads_in_use(const StateHandover& handover) {
  std::vector<bool> is_used(handover.checkpoints.front().state.thread_count);
  is_used.resize(handover.checkpoints.back().state.thread_count, true);
  for (const Checkpoint& checkpoint : handover.checkpoints) {
    for (const Thread& thread : checkpoint.threads) is_used[thread.index] = true;
  }
  for (const auto& [holder, all] : handover.revivals) {
    for (const auto& [time, thread] : all) is_used[thread.index] = true;
  }
  return is_used;
}

}  // namespace

std::optional<StateHandover> take_over(const StateHandover& earlier, const std::shared_ptr<Bindings>& bindings,
                                       Time kept_since) {
  if (earlier.checkpoints.empty()) return std::nullopt;
  const auto& machines = earlier.checkpoints.back().bindings->machines;
  if (machines.empty() || !std::ranges::equal(machines, bindings->machines, {}, &Machine::host, &Machine::host))
    return std::nullopt;

  const auto is_gone = [&](const Checkpoint& one) { return std::max(one.time, machines[0].span.begin) < kept_since; };
  const auto first = std::find_if_not(earlier.checkpoints.begin(), std::prev(earlier.checkpoints.end()), is_gone);
  StateHandover next{{first, earlier.checkpoints.end()}, {}, earlier.revivals};
  drop_revivals_before(first->time, next.revivals);
  const std::vector<bool> is_kept = threads_in_use(next);
  std::ranges::copy_if(earlier.threads, std::back_inserter(next.threads),
                       [&is_kept](const Thread& thread) { return is_kept[thread.index]; });

  Translation translation{bindings, is_kept};
  for (Checkpoint& checkpoint : next.checkpoints) translation.move(checkpoint, kept_since);
  for (Thread& thread : next.threads) translation.move(thread);
  for (auto& [holder, all] : next.revivals) {
    for (auto& [time, thread] : all) translation.move(thread);
  }
  next.parameter_names = translation.parameter_names;
  return next;
}

}  // namespace tracebraid::kernel
