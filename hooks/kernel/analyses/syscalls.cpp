#include <fmt/core.h>

#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/finding_details.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

struct Tally {
  Histogram durations;
  std::uint64_t errors = 0;
  Time active{};  ///< In the calls that did not wait for something to happen.
};

class Syscalls {
 public:
  struct Totals {
    std::vector<PerName<Tally>> calls;  ///< By machine.
    Longest<Syscall> slowest;
    Longest<Syscall> slowest_at_work;
    std::uint64_t without_result = 0;
  };

  explicit Syscalls(const Setup& setup) : state_{&setup.require<State>(Follow::syscalls)}, details_{setup} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.calls.resize(state_->machines().size());
    totals.slowest =
        Longest<Syscall>{setup.option<std::uint16_t>("slowest", 10, "How many of the slowest calls to list")};
    state_->on_syscall(setup, [&totals](const AlikeCalls& calls) { add(calls, totals); });
  }

  void finish(const Totals& totals, Results& results) const {
    LatencyTable table{results, "syscalls", key<std::string>("name"), sum<std::uint64_t>("errors")};
    table->title("System calls").order_by({"-active_ns", "-total_ns", "name"});
    // Only switches tell a call that waited from others.
    const bool knows_waits = state_->may_have(Fact::context_switch);
    std::vector<std::optional<Time>> active;
    for (const Machine* machine : state_->machines()) {
      for (const auto& [name, tally] : totals.calls[machine->index].entries()) {
        table.add(machine->host, name->text, tally.errors, tally.durations);
        active.push_back(knows_waits ? std::optional{tally.active} : std::nullopt);
      }
    }
    append_column(results, sum<std::optional<Time>>("active_ns"), active);
    if (!knows_waits) table->order_by({"-total_ns", "name"});
    write_slowest(totals, results);
    all_need(results, state_->may_have(Fact::syscall_entry) && state_->may_have(Fact::syscall_exit), syscall_events);
    drop_lone_host(*state_, results);
    if (totals.without_result != 0) {
      results.notes.push_back(fmt::format(
          "The recording does not give the results of {} of the calls. Their errors and their bytes are not counted.",
          format_count(totals.without_result)));
    }

    // The slowest of all is mostly a server that has nothing to do.
    if (totals.slowest_at_work.cases().empty() || !knows_waits) return;
    const Syscall& call = totals.slowest_at_work.cases().front();
    details_.add_finding(
        results,
        fmt::format("Slowest system call that was not just waiting for something to happen: {} by {}{}, {}.",
                    call.name->text, label_of(*call.thread), on_host(*state_, *call.thread->machine),
                    format_duration(call.end - call.begin)),
        *call.thread, {call.begin, call.end});
  }

 private:
  static void add(const AlikeCalls& calls, Totals& totals) {
    Tally& tally = totals.calls[calls.first.thread->machine->index][calls.first.name];
    std::array<std::uint64_t, 64> durations;  // NOLINT(cppcoreguidelines-pro-type-member-init): written below.
    std::size_t count = 0;
    std::uint64_t errors = 0;
    Time longest{};
    const std::uint64_t earlier_total = tally.durations.total();
    calls.for_each([&](const Syscall& call) {
      if (count == durations.size()) tally.durations.add_all(std::span{durations}.first(std::exchange(count, 0)));
      durations[count++] = static_cast<std::uint64_t>((call.end - call.begin).count());
      errors += static_cast<std::uint64_t>(call.failed());
      longest = std::max(longest, call.end - call.begin);
    });
    count == 1 ? tally.durations.add(durations[0]) : tally.durations.add_all(std::span{durations}.first(count));
    tally.errors += errors;
    if (!calls.first.slept) tally.active += Time{tally.durations.total() - earlier_total};
    if (!calls.first.has_result) totals.without_result += calls.size();
    if (!totals.slowest.would_take(longest) && !totals.slowest_at_work.would_take(longest)) return;
    calls.for_each([&totals](const Syscall& call) {
      totals.slowest.add(call);
      if (!call.slept) totals.slowest_at_work.add(call);
    });
  }

  static void write_slowest(const Totals& totals, Results& results) {
    auto table = results.table("syscalls_slowest", host_column(), tid_column(), comm_column(), key<std::string>("name"),
                               local<Time>("begin_ns").in(Unit::timestamp), maximum<Time>("duration_ns"),
                               local<std::optional<std::int64_t>>("ret"), local<std::string>("error"));
    table.title("The slowest system calls")
        .order_by({"-duration_ns", "begin_ns", "tid"})
        .keep(totals.slowest.count())
        .prominence(Prominence::detail);
    for (const Syscall& call : totals.slowest.cases()) {
      table.add(call.thread->machine->host, call.thread->tid, call.thread->comm, call.name->text, call.begin,
                call.end - call.begin, call.has_result ? std::optional{call.result} : std::nullopt, error_name(call));
    }
  }

  const State* state_;
  FindingDetails details_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_syscalls(Registry& registry) {
  registry.add_mergeable<kernel::Syscalls>("syscalls",
                                           "System calls: how many, how long, how many failed, and the slowest");
}
