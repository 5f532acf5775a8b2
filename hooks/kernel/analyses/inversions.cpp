#include <fmt/core.h>

#include <tracebraid/kernel/finding_details.hpp>
#include <tracebraid/kernel/inversions.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

class Inversions {
 public:
  using Totals = InversionSuspects;

  explicit Inversions(const Setup& setup)
      : state_{&setup.require<State>(Follow::threads)},
        details_{setup},
        count_{setup.option<std::uint16_t>("worst", 10, "How many inversions to list")},
        search_{setup} {}

  void subscribe(Setup& setup, Totals& suspects) const { search_.subscribe(setup, suspects); }

  void finish(const Totals& suspects, Results& results) const {
    const std::vector<Inversion> found = search_.worst(suspects, count_);
    const auto notable = std::ranges::find_if(found, &Inversion::is_notable);
    if (notable != found.end()) details_.add_finding(results, finding(*notable), *notable->thread, notable->sleep);
    write_cases(results, found, notable != found.end() ? Prominence::summary : Prominence::detail);

    std::vector<PathQuestion> questions;
    for (const Inversion& one : found) questions.push_back({one.thread, one.sleep});
    add_path_table(results, "inversion_paths", details_.critical_paths(*state_, questions), true).title =
        "The critical paths of the inversions";
    if (found.empty()) require_evidence(results);
    drop_lone_host(*state_, results);
  }

 private:
  [[nodiscard]] std::string finding(const Inversion& one) const {
    return fmt::format(
        "Priority inversion: {}{} waited {}{} for {}, which {} kept off its CPU for {}.{}", label_of(*one.thread),
        on_host(*state_, *one.thread->machine), format_duration(one.sleep.end - one.sleep.begin),
        one.is_on_futex ? " on a futex" : "", label_of(*one.owner), label_of(*one.blame),
        format_duration(one.blame_time),
        one.is_on_futex ? "" : " The recording does not name the call, so it may not have been on a lock.");
  }

  /// An empty table says that there was none, which only a recording of all switches and wake-ups can show.
  void require_evidence(Results& results) const {
    const bool leaves_some_out = std::ranges::any_of(state_->machines(), [](const Machine* machine) {
      return machine->trace->coverage.some_threads || machine->trace->coverage.some_cpus;
    });
    if (!state_->may_have(Fact::context_switch) || !state_->may_have(Fact::wakeup)) {
      all_need(results, false, wait_events);
    } else if (leaves_some_out) {
      all_need(results, false, "all threads on all CPUs");
    }
  }

  void write_cases(Results& results, std::span<const Inversion> found, Prominence prominence) const {
    auto table = results.table(
        "inversions", host_column(), tid_column(), comm_column(), local<Time>("begin_ns").in(Unit::timestamp),
        local<Time>("wait_ns"), local<std::int64_t>("owner_tid"), local<std::string>("owner_comm"),
        local<std::int64_t>("blame_tid"), local<std::string>("blame_comm"), maximum<Time>("blame_ns"));
    table.title("Priority inversions").order_by({"-blame_ns", "begin_ns", "tid"}).keep(count_).prominence(prominence);
    for (const Inversion& one : found) {
      table.add(one.thread->machine->host, one.thread->tid, one.thread->comm, one.sleep.begin,
                one.sleep.end - one.sleep.begin, one.owner->tid, one.owner->comm, one.blame->tid, one.blame->comm,
                one.blame_time);
    }
  }

  const State* state_;
  FindingDetails details_;
  std::size_t count_;
  InversionSearch search_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_inversions(Registry& registry) {
  registry.add_mergeable<kernel::Inversions>(
      "inversions", "Real-time threads that waited for one which a less urgent thread kept from running");
}
