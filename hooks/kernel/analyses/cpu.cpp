#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/finding_details.hpp>
#include <tracebraid/pass.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

struct OfCpu {
  Time busy{}, idle{};
  std::uint64_t switches = 0;
};

struct OfThread {
  Time time{};
  std::uint64_t switches_in = 0;
};

struct OfMachine {
  std::vector<OfCpu> cpus;
  std::array<Time, mode_count> busy_by_mode{}, idle_by_mode{};

  OfCpu& cpu(unsigned number) {
    if (number >= cpus.size()) cpus.resize(number + std::size_t{1});
    return cpus[number];
  }
};

class CpuTime {
 public:
  struct Totals {
    std::vector<OfMachine> machines;
    PerThread<OfThread> threads;
  };

  explicit CpuTime(const Setup& setup)
      : state_{&setup.require<State>(Follow::threads)},
        details_{setup},
        is_filtered_{!setup.pass().selection.empty()} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.machines.resize(state_->machines().size());
    state_->on_slice(setup, [&totals, begin = setup.range().begin](const Slice& slice) {
      const Time length = slice.end - std::max(slice.begin, begin);
      if (length <= Time{}) return;
      OfCpu& cpu = totals.machines[slice.thread->machine->index].cpu(slice.cpu);
      (slice.thread->tid == 0 ? cpu.idle : cpu.busy) += length;
      if (slice.thread->tid != 0) totals.threads[slice.thread].time += length;
    });
    state_->on_mode_times(setup, [&totals](const ModeTimes& times) {
      OfMachine& machine = totals.machines[times.thread->machine->index];
      add_up(times.thread->tid == 0 ? machine.idle_by_mode : machine.busy_by_mode, times.by_mode);
    });
    state_->on_switch(setup, [this, &totals](const Event& event, const Switch& change) {
      if (is_filtered_ && !state_->is_selected(event, change.next)) return;
      ++totals.machines[change.next->machine->index].cpu(change.cpu).switches;
      if (change.next->tid != 0) ++totals.threads[change.next].switches_in;
    });
  }

  void finish(Totals& totals, Results& results) const {
    write_threads(totals, results);
    write_cpus(totals, results);
    write_processes(totals, results);
    write_modes(totals, results);
    all_need(results, state_->may_have(Fact::context_switch), switch_events);
    if (!state_->may_have(Fact::context_switch)) results.findings.clear();
    drop_lone_host(*state_, results);
    const auto has_time = [](const OfMachine& machine) {
      return std::ranges::any_of(machine.cpus, [](const OfCpu& cpu) { return cpu.busy + cpu.idle != Time{}; });
    };
    if (is_filtered_ && results.summary.events != 0 && std::ranges::none_of(totals.machines, has_time)) {
      for (Table& table : results.tables) {
        table.rows.clear();
        table.cut = {};
      }
      results.findings.clear();
      results.notes.emplace_back(
          "The filter selects no CPU time. That belongs to no event, so only tid, pid, comm and cpu can select it.");
    }
  }

 private:
  void write_cpus(Totals& totals, Results& results) const {
    auto table =
        results.table("cpu_by_cpu", host_column(), key<unsigned>("cpu"), sum<Time>("busy_ns"), sum<Time>("idle_ns"),
                      sum<std::optional<Time>>("unknown_ns"), sum<std::uint64_t>("switches"));
    table.title("Time of each CPU").order_by({"host", "cpu"});
    for (const Machine* machine : state_->machines()) {
      for (const unsigned number : state_->cpus(*machine)) {
        const OfCpu& time = totals.machines[machine->index].cpu(number);
        // Unknown time is no thread's, so a filter on threads leaves it out.
        const bool is_whole = state_->is_selected(number, nullptr);
        if (!is_whole && time.busy + time.idle == Time{} && time.switches == 0) continue;
        table.add(machine->host, number, time.busy, time.idle,
                  is_whole ? std::optional{state_->unknown_time(*machine, number)} : std::nullopt, time.switches);
      }
    }
  }

  void write_threads(const Totals& totals, Results& results) const {
    auto table = results.table("cpu_by_thread", host_column(), tid_column(), comm_column(), sum<Time>("cpu_ns"),
                               sum<std::uint64_t>("switches_in"));
    table.title("CPU time by thread").order_by({"-cpu_ns", "tid"}).cut_to(results.top);
    std::vector<std::pair<Time, const Thread*>> busiest;
    for (const auto& [thread, use] : totals.threads.entries()) {
      table.add(thread->machine->host, thread->tid, thread->comm, use.time, use.switches_in);
      if (use.time != Time{}) busiest.emplace_back(use.time, thread);
    }
    const auto shown = std::span{busiest}.first(std::min<std::size_t>(busiest.size(), 3));
    std::ranges::partial_sort(busiest, busiest.begin() + std::ssize(shown), {}, [](const auto& entry) {
      return std::tuple{-entry.first, entry.second->tid, entry.second->index};
    });
    std::vector<std::string> phrases;
    for (const auto& [time, thread] : shown)
      phrases.push_back(
          fmt::format("{}{} for {}", label_of(*thread), on_host(*state_, *thread->machine), format_duration(time)));
    if (shown.empty()) return;
    const Thread& first = *shown.front().second;
    details_.add_finding(results, fmt::format("Busiest: {}.", fmt::join(phrases, ", ")), first,
                         state_->covered(*first.machine));
  }

  void write_processes(const Totals& totals, Results& results) const {
    struct Process {
      const Thread* first = nullptr;
      Time time{};
      std::uint64_t threads = 0;
    };
    const auto entries = totals.threads.entries();
    absl::flat_hash_set<std::pair<std::uint32_t, std::int64_t>> leaders;
    for (const auto& [thread, use] : entries) {
      if (thread->pid && thread->pid != thread->tid) leaders.emplace(thread->machine->index, *thread->pid);
    }
    // A pid that is used again is another process, which its leader tells apart. Sorting the table orders them.
    absl::flat_hash_map<std::tuple<std::uint32_t, bool, std::int64_t, const Thread*>, Process> processes;
    for (const auto& [thread, use] : entries) {
      // A leader's own pid may be unknown, though its threads name it.
      const bool leads = !thread->pid && leaders.contains({thread->machine->index, thread->tid});
      const auto pid = leads ? thread->tid : thread->pid;
      const Thread* const leader = leads ? thread : state_->leader_of(*thread);
      Process& process = processes[{thread->machine->index, pid.has_value(), pid.value_or(0), leader}];
      if (process.first == nullptr) process.first = leader != nullptr && !leader->comm.empty() ? leader : thread;
      process.time += use.time;
      ++process.threads;
    }
    auto table = results.table("cpu_by_process", host_column(), local<std::optional<std::int64_t>>("pid"),
                               comm_column(), sum<Time>("cpu_ns"), sum<std::uint64_t>("threads"));
    table.title("CPU time by process").order_by({"-cpu_ns", "pid"}).cut_to(results.top).prominence(Prominence::detail);
    for (const auto& [id, process] : processes) {
      const auto pid = std::get<1>(id) ? std::optional{std::get<2>(id)} : std::nullopt;
      table.add(process.first->machine->host, pid, pid ? process.first->comm : "(process unknown)", process.time,
                process.threads);
    }
  }

  void write_modes(const Totals& totals, Results& results) const {
    auto table = results.table("cpu_by_mode", host_column(), key<std::string>("mode"), sum<Time>("cpu_ns"),
                               sum<Time>("while_idle_ns"));
    table.title("CPU time by mode").prominence(Prominence::detail);
    for (const Machine* machine : state_->machines()) {
      const auto add_row = [&](const std::string& name, std::initializer_list<Mode> modes) {
        Time busy{};
        Time idle{};
        for (const Mode mode : modes) {
          busy += totals.machines[machine->index].busy_by_mode[static_cast<std::size_t>(mode)];
          idle += totals.machines[machine->index].idle_by_mode[static_cast<std::size_t>(mode)];
        }
        table.add(machine->host, name, busy, idle);
      };
      add_row("user", {Mode::user});
      add_row("system", {Mode::syscall, Mode::trap, Mode::kernel_thread});
      add_row("interrupt", {Mode::interrupt, Mode::soft_interrupt});
      add_row("unknown", {Mode::unknown});
    }
  }

  const State* state_;
  FindingDetails details_;
  bool is_filtered_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_cpu(Registry& registry) {
  registry.add_mergeable<kernel::CpuTime>("cpu", "Who ran: CPU time by CPU, thread, process and mode");
}
