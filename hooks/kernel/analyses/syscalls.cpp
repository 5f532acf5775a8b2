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

  void merge(const Tally& other) {
    durations.merge(other.durations);
    errors += other.errors;
    active += other.active;
  }
};

class Syscalls final : public Hook {
 public:
  explicit Syscalls(Setup& setup)
      : state_{&setup.require<State>(Follow::syscalls)},
        details_{setup},
        slowest_{setup.option<std::uint16_t>("slowest", 10, "How many of the slowest calls to list")},
        calls_(state_->machines().size()) {
    state_->on_syscall(setup, [this](const AlikeCalls& calls) { add(calls); });
    setup.add_up(calls_, slowest_, slowest_at_work_, without_result_);
  }

  void finish(Results& results) override {
    LatencyTable table{results, "syscalls", key<std::string>("name"), sum<std::uint64_t>("errors")};
    table->title("System calls").order_by({"-active_ns", "-total_ns", "name"});
    // Only switches tell a call that waited from others.
    const bool knows_waits = state_->may_have(Fact::context_switch);
    std::vector<std::optional<Time>> active;
    for (const Machine* machine : state_->machines()) {
      for (const auto& [name, tally] : calls_[machine->index].entries()) {
        table.add(machine->host, name->text, tally.errors, tally.durations);
        active.push_back(knows_waits ? std::optional{tally.active} : std::nullopt);
      }
    }
    append_column(results, sum<std::optional<Time>>("active_ns"), active);
    if (!knows_waits) table->order_by({"-total_ns", "name"});
    write_slowest(results);
    all_need(results, state_->may_have(Fact::syscall_entry) && state_->may_have(Fact::syscall_exit), syscall_events);
    drop_lone_host(*state_, results);
    if (without_result_ != 0) {
      results.notes.push_back(fmt::format(
          "The recording does not give the results of {} of the calls. Their errors and their bytes are not counted.",
          format_count(without_result_)));
    }

    // The slowest of all is mostly a server that has nothing to do.
    if (slowest_at_work_.cases().empty() || !knows_waits) return;
    const Syscall& call = slowest_at_work_.cases().front();
    details_.add_finding(
        results,
        fmt::format("Slowest system call that was not just waiting for something to happen: {} by {}{}, {}.",
                    call.name->text, label_of(*call.thread), on_host(*state_, *call.thread->machine),
                    format_duration(call.end - call.begin)),
        *call.thread, {call.begin, call.end});
  }

 private:
  void add(const AlikeCalls& calls) {
    Tally& tally = calls_[calls.first.thread->machine->index][calls.first.name];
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
    if (!calls.first.has_result) without_result_ += calls.size();
    if (!slowest_.would_take(longest) && !slowest_at_work_.would_take(longest)) return;
    calls.for_each([this](const Syscall& call) {
      slowest_.add(call);
      if (!call.slept) slowest_at_work_.add(call);
    });
  }

  void write_slowest(Results& results) const {
    auto table = results.table("syscalls_slowest", host_column(), tid_column(), comm_column(), key<std::string>("name"),
                               local<Time>("begin_ns").in(Unit::timestamp), maximum<Time>("duration_ns"),
                               local<std::optional<std::int64_t>>("ret"), local<std::string>("error"));
    table.title("The slowest system calls")
        .order_by({"-duration_ns", "begin_ns", "tid"})
        .keep(slowest_.count())
        .prominence(Prominence::detail);
    for (const Syscall& call : slowest_.cases()) {
      table.add(call.thread->machine->host, call.thread->tid, call.thread->comm, call.name->text, call.begin,
                call.end - call.begin, call.has_result ? std::optional{call.result} : std::nullopt, error_name(call));
    }
  }

  const State* state_;
  FindingDetails details_;
  Longest<Syscall> slowest_;
  Longest<Syscall> slowest_at_work_{1};
  std::vector<PerName<Tally>> calls_;  ///< By machine.
  std::uint64_t without_result_ = 0;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_syscalls(Registry& registry) {
  registry.add_mergeable<kernel::Syscalls>("syscalls",
                                           "System calls: how many, how long, how many failed, and the slowest");
}
