#include <fmt/core.h>

#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/kernel/names.hpp"
#include "hooks/kernel/tables.hpp"

namespace tracebraid::kernel {
namespace {

class Syscalls final : public Hook {
 public:
  explicit Syscalls(OrderedSetup& setup)
      : state_{&setup.require<State>()},
        slowest_{setup.option<std::uint16_t>("slowest", 10, "How many of the slowest calls to list")},
        calls_(state_->machines().size()) {
    state_->on_syscalls(setup, [this](std::span<const Syscall> calls) { add(calls); });
  }

  void finish(Results& results) override {
    LatencyTable table{results, "syscalls", key<std::string>("name"), sum<std::uint64_t>("errors")};
    table->title("System calls").order_by({"-total_ns", "name"});
    for (const Machine* machine : state_->machines()) {
      for (const auto& [name, tally] : calls_[machine->index])
        table.add(*machine, name->text, tally.errors, tally.durations);
    }
    write_slowest(results);
    for (Table& one : results.tables)
      TableWriter<>{one}.needs(state_->may_have(Fact::syscall_entry) && state_->may_have(Fact::syscall_exit),
                               syscall_events);
    drop_lone_host(*state_, results);
  }

 private:
  struct Tally {
    Histogram durations;
    std::uint64_t errors = 0;
  };

  // All tallies are found before any is written: the processor holds a load back until it knows where each earlier
  // store goes, and would otherwise do the lookups one after the other.
  void add(std::span<const Syscall> calls) {
    found_.resize(calls.size());
    std::ranges::transform(calls, found_.begin(),
                           [this](const Syscall& call) { return &calls_[call.thread->machine->index][call.name]; });
    Tally* const* tally = found_.data();
    for (const Syscall& call : calls) {
      (*tally)->durations.add(length_ns(call));
      if (call.failed()) [[unlikely]] {
        ++(*tally)->errors;
      }
      if (slowest_.admits(call)) [[unlikely]] {
        slowest_.add(call);
      }
      ++tally;
    }
  }

  void write_slowest(Results& results) const {
    auto table = results.table("syscalls_slowest", host_column(), tid_column(), comm_column(), key<std::string>("name"),
                               local<Time>("begin_ns").in(Unit::timestamp), maximum<Time>("duration_ns"),
                               local<std::int64_t>("ret"), local<std::string>("error"));
    table.title("The slowest system calls")
        .order_by({"-duration_ns", "begin_ns", "tid"})
        .keep(slowest_.count())
        .prominence(Prominence::detail);
    for (const Syscall& call : slowest_.cases()) {
      const Machine& machine = *call.thread->machine;
      table.add(machine.host, call.thread->tid, call.thread->comm, call.name->text, call.begin, call.end - call.begin,
                call.result, call.failed() ? error_name(machine.trace->architecture, call.result) : "");
    }
    if (slowest_.cases().empty()) return;
    const Syscall& call = slowest_.cases().front();
    results.findings.push_back(fmt::format("Slowest system call, sleep included: {} by {}, {}.", call.name->text,
                                           label_of(*call.thread), format_duration(call.end - call.begin)));
  }

  const State* state_;
  Longest<Syscall> slowest_;
  std::vector<Per<Name, Tally>> calls_;
  std::vector<Tally*> found_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_syscalls(Registry& registry) {
  registry.add_ordered<kernel::Syscalls>("syscalls",
                                         "System calls: how many, how long, how many failed, and the slowest");
}
