#include <absl/container/btree_map.h>
#include <fmt/format.h>

#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/kernel/tables.hpp"

namespace tracebraid::kernel {
namespace {

class CpuTime final : public Hook {
 public:
  explicit CpuTime(OrderedSetup& setup)
      : state_{&setup.require<State>()}, range_{setup.range()}, cpus_(state_->machines().size()), modes_(cpus_.size()) {
    state_->on_slice(setup, [this](const Slice& slice) { add(slice); });
    state_->on_switch(setup, [this](const Event& /*event*/, const Switch& change) {
      ++cpu(*change.next->machine, change.cpu).switches;
      if (change.next->tid != 0) ++threads_[change.next].switches_in;
    });
  }

  void finish(Results& results) override {
    write_threads(results);
    write_cpus(results);
    write_processes(results);
    write_modes(results);
    for (Table& table : results.tables)
      TableWriter<>{table}.needs(state_->may_have(Fact::context_switch), switch_events);
    drop_lone_host(*state_, results);
  }

 private:
  struct OfCpu {
    Time busy{}, idle{};
    std::uint64_t switches = 0;
  };
  struct OfThread {
    Time time{};
    std::uint64_t switches_in = 0;
  };
  struct OfModes {
    std::array<Time, mode_count> busy{}, idle{};
  };

  OfCpu& cpu(const Machine& machine, unsigned number) {
    auto& cpus = cpus_[machine.index];
    if (number >= cpus.size()) cpus.resize(number + 1);
    return cpus[number];
  }

  void add(const Slice& slice) {
    const Time length = slice.end - std::max(slice.begin, range_.begin);
    if (length <= Time{}) return;
    const Machine& machine = *slice.thread->machine;
    const bool is_idle = slice.thread->tid == 0;
    (is_idle ? cpu(machine, slice.cpu).idle : cpu(machine, slice.cpu).busy) += length;
    if (!is_idle) threads_[slice.thread].time += length;
    auto& modes = is_idle ? modes_[machine.index].idle : modes_[machine.index].busy;
    std::ranges::transform(modes, slice.by_mode, modes.begin(), std::plus{});
  }

  void write_cpus(Results& results) {
    auto table = results.table("cpu_by_cpu", host_column(), key<unsigned>("cpu"), sum<Time>("busy_ns"),
                               sum<Time>("idle_ns"), sum<Time>("unknown_ns"), sum<std::uint64_t>("switches"));
    table.title("Time of each CPU").order_by({"host", "cpu"});
    for (const Machine* machine : state_->machines()) {
      const TimeRange covered = state_->covered(*machine);
      for (const unsigned number : state_->cpus(*machine)) {
        const OfCpu& time = cpu(*machine, number);
        table.add(machine->host, number, time.busy, time.idle, covered.end - covered.begin - time.busy - time.idle,
                  time.switches);
      }
    }
  }

  void write_threads(Results& results) const {
    auto table = results.table("cpu_by_thread", host_column(), tid_column(), comm_column(), sum<Time>("cpu_ns"),
                               sum<std::uint64_t>("switches_in"));
    table.title("CPU time by thread").order_by({"-cpu_ns", "tid"});
    std::vector<std::pair<Time, const Thread*>> busiest;
    for (const auto& [thread, use] : threads_) {
      table.add(thread->machine->host, thread->tid, thread->comm, use.time, use.switches_in);
      busiest.emplace_back(use.time, thread);
    }
    const auto shown = std::span{busiest}.first(std::min<std::size_t>(busiest.size(), 3));
    std::ranges::partial_sort(busiest, busiest.begin() + std::ssize(shown), {},
                              [](const auto& entry) { return std::pair{-entry.first, entry.second->index}; });
    std::vector<std::string> phrases;
    for (const auto& [time, thread] : shown)
      phrases.push_back(fmt::format("{} for {}", label_of(*thread), format_duration(time)));
    if (!phrases.empty()) results.findings.push_back(fmt::format("Busiest: {}.", fmt::join(phrases, ", ")));
  }

  /// A thread whose process the trace does not tell stands for itself.
  void write_processes(Results& results) const {
    struct Process {
      const Thread* namesake = nullptr;
      Time time{};
      std::uint64_t threads = 0;
    };
    absl::btree_map<std::pair<std::uint32_t, std::int64_t>, Process> processes;
    for (const auto& [thread, use] : threads_) {
      const std::int64_t pid = thread->pid.value_or(thread->tid);
      Process& process = processes[{thread->machine->index, pid}];
      if (process.namesake == nullptr) {
        const Thread* const leader = state_->thread(*thread->machine, pid);
        process.namesake = leader != nullptr && !leader->comm.empty() ? leader : thread;
      }
      process.time += use.time;
      ++process.threads;
    }
    auto table = results.table("cpu_by_process", host_column(), local<std::int64_t>("pid"), comm_column(),
                               sum<Time>("cpu_ns"), sum<std::uint64_t>("threads"));
    table.title("CPU time by process").order_by({"-cpu_ns", "pid"}).prominence(Prominence::detail);
    for (const auto& [id, process] : processes)
      table.add(process.namesake->machine->host, id.second, process.namesake->comm, process.time, process.threads);
  }

  void write_modes(Results& results) const {
    auto table = results.table("cpu_by_mode", host_column(), key<std::string>("mode"), sum<Time>("cpu_ns"),
                               sum<Time>("while_idle_ns"));
    table.title("CPU time by mode").prominence(Prominence::detail);
    for (const Machine* machine : state_->machines()) {
      const auto add_row = [&](const std::string& name, std::initializer_list<Mode> modes) {
        Time busy{};
        Time idle{};
        for (const Mode mode : modes) {
          busy += modes_[machine->index].busy[static_cast<std::size_t>(mode)];
          idle += modes_[machine->index].idle[static_cast<std::size_t>(mode)];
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
  TimeRange range_;
  std::vector<std::vector<OfCpu>> cpus_;
  std::vector<OfModes> modes_;
  Per<Thread, OfThread> threads_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_cpu(Registry& registry) {
  registry.add_ordered<kernel::CpuTime>("cpu", "Who ran: CPU time by CPU, thread, process and mode");
}
