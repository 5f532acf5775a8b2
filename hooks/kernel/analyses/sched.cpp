#include <fmt/core.h>

#include <tracebraid/kernel/blame.hpp>
#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/finding_details.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

using Tid = std::optional<std::int64_t>;

std::string activity_name(Activity activity) {
  if (activity.name != nullptr) return activity.name->text;
  return activity.mode == Mode::unknown ? "" : std::string{to_string(activity.mode)};
}

/// With the priority of a real-time thread, on the scale of `chrt`.
std::string label_with_priority(const Thread& thread, std::optional<int> priority) {
  if (!priority || *priority > least_urgent_real_time_priority) return label_of(thread);
  if (*priority < 0) return label_of(thread) + ", a deadline thread,";
  return fmt::format("{}, at real-time priority {},", label_of(thread), least_urgent_real_time_priority - *priority);
}

std::string because(const Blame& blame) {
  if (blame.thread == nullptr) {
    const bool is_shared = std::ranges::any_of(
        blame.slices, [&](const Blame::Held& one) { return one.thread != blame.slices.front().thread; });
    return is_shared ? ", which several threads held in turn." : ".";
  }
  const std::string held = format_duration(blame.held);
  if (blame.thread->tid == 0) return fmt::format(", which was idle for {} of that.", held);
  const std::string inside = blame.activity.name != nullptr ? ", mostly in " + blame.activity.name->text : "";
  return fmt::format(", because {} held it for {}{}.", label_of(*blame.thread), held, inside);
}

/// The waits, or the preemptions, of all threads.
struct Delays {
  PerThread<Histogram> by_thread;
  Longest<Wait> worst;

  void add(const Wait& wait) {
    by_thread[wait.thread].add(wait.end - wait.begin);
    worst.add(wait);
  }
};

class Scheduling {
 public:
  struct Totals {
    Delays waits, preemptions;
  };

  explicit Scheduling(const Setup& setup) : state_{&setup.require<State>(Follow::threads)}, details_{setup} {}

  void subscribe(Setup& setup, Totals& totals) const {
    const auto count = setup.option<std::uint16_t>("worst", 10, "How many of the longest waits to list");
    totals.waits.worst = totals.preemptions.worst = Longest<Wait>{count};
    if (count != 0) prepare_blame(*state_);
    state_->on_wait(setup, [&totals](const Wait& wait) { totals.waits.add(wait); });
    state_->on_preemption(setup, [&totals](const Wait& wait) { totals.preemptions.add(wait); });
  }

  void finish(const Totals& totals, Results& results) const {
    std::vector<Wait> cases = totals.waits.worst.cases();
    std::ranges::copy(totals.preemptions.worst.cases(), std::back_inserter(cases));
    const std::vector<Blame> blames = find_blame(*state_, cases);
    const auto wait_blames = std::span{blames}.first(totals.waits.worst.cases().size());
    const auto preemption_blames = std::span{blames}.subspan(wait_blames.size());

    const bool has_switches = state_->may_have(Fact::context_switch);
    write_worst(totals, results, wait_blames);
    write_by_thread(results, "sched_latency", totals.waits)->title("Waits for a CPU, by thread");
    write_holders(results, "sched_worst_holders", "wakeup_ns", totals.waits, wait_blames)
        .title("Who ran during the longest waits");
    all_need(results, has_switches && state_->may_have(Fact::wakeup), wait_events);
    write_worst_preemptions(totals, results, preemption_blames).needs(has_switches, switch_events);
    write_by_thread(results, "sched_preempted", totals.preemptions)
        ->title("Time spent preempted, by thread")
        .prominence(Prominence::detail)
        .needs(has_switches, switch_events);
    write_holders(results, "sched_preempted_holders", "preempted_ns", totals.preemptions, preemption_blames)
        .title("Who ran during the longest preemptions")
        .needs(has_switches, switch_events);
    add_findings(results, cases, blames);
    drop_lone_host(*state_, results);
  }

 private:
  /// The longest time that a thread wanted a CPU comes first. If that is no completed wait, the longest of those
  /// follows.
  void add_findings(Results& results, std::span<const Wait> cases, std::span<const Blame> blames) const {
    const auto length = [](const Wait& wait) { return wait.end - wait.begin; };
    const auto longest = std::ranges::max_element(cases, {}, length);
    Longest<Wait> unfinished{1};
    for (const Machine* machine : state_->machines()) {
      for (const Wait& wait : state_->unfinished_waits(*machine)) unfinished.add(wait);
    }
    for (const Wait& wait : unfinished.cases()) {
      if (longest != cases.end() && length(wait) <= length(*longest)) continue;
      details_.add_finding(
          results,
          fmt::format("Still waiting at the end: {} has been without a CPU{} for {}, since it was {}.",
                      label_with_priority(*wait.thread, wait.priority), on_host(*state_, *wait.thread->machine),
                      format_duration(length(wait)), wait.is_preemption ? "preempted" : "woken"),
          *wait.thread, {wait.begin, wait.end});
    }
    if (cases.empty()) return;
    const auto add = [&](const Wait& wait) {
      const auto form = wait.is_preemption ? "Longest preemption: {} waited {} to get back to CPU {}{}{}"
                                           : "Longest wait: {} waited {} for CPU {}{}{}";
      details_.add_finding(results,
                           fmt::format(fmt::runtime(form), label_with_priority(*wait.thread, wait.priority),
                                       format_duration(length(wait)), blames[&wait - cases.data()].cpu,
                                       on_host(*state_, *wait.thread->machine), because(blames[&wait - cases.data()])),
                           *wait.thread, {wait.begin, wait.end});
    };
    add(*longest);
    if (longest->is_preemption && !cases.front().is_preemption) add(cases.front());
  }

  static LatencyTable<std::int64_t, std::string> write_by_thread(Results& results, std::string_view name,
                                                                 const Delays& delays) {
    LatencyTable table{results, name, tid_column(), comm_column()};
    table->order_by({"-max_ns", "tid"}).cut_to(results.top);
    for (const auto& [thread, durations] : delays.by_thread.entries())
      table.add(thread->machine->host, thread->tid, thread->comm, durations);
    return table;
  }

  /// A table of single cases, with `own` columns between the common ones.
  template <class... T>
  static auto case_table(Results& results, std::string_view name, std::string_view begin, const Column<T>&... own) {
    return results.table(name, host_column(), tid_column(), comm_column(), local<std::optional<int>>("prio"),
                         local<unsigned>("cpu"), local<Time>(begin).in(Unit::timestamp), maximum<Time>("wait_ns"),
                         own..., local<Tid>("blame_tid"), local<std::string>("blame_comm"),
                         local<std::optional<Time>>("blame_ns"), local<std::string>("blame_in"));
  }
  static void add_case(auto& table, const Wait& wait, const Blame& blame, const auto&... own) {
    const Thread* const holder = blame.thread;
    table.add(wait.thread->machine->host, wait.thread->tid, wait.thread->comm, wait.priority, wait.cpu, wait.begin,
              wait.end - wait.begin, own..., holder != nullptr ? Tid{holder->tid} : std::nullopt,
              holder != nullptr ? holder->comm : "", holder != nullptr ? std::optional{blame.held} : std::nullopt,
              activity_name(blame.activity));
  }

  static void write_worst(const Totals& totals, Results& results, std::span<const Blame> blames) {
    auto table = case_table(results, "sched_worst", "wakeup_ns", local<Tid>("waker_tid"), local<std::string>("waker"));
    table.title("The longest waits").order_by({"-wait_ns", "wakeup_ns", "tid"}).keep(totals.waits.worst.count());
    for (std::size_t index = 0; index < blames.size(); ++index) {
      const Wait& wait = totals.waits.worst.cases()[index];
      const std::string waker = wait.waker != nullptr ? wait.waker->comm : "";
      add_case(table, wait, blames[index], wait.waker != nullptr ? Tid{wait.waker->tid} : std::nullopt,
               wait.waking_interrupt != nullptr ? wait.waking_interrupt->text : waker);
    }
  }

  static TableWriter<> write_worst_preemptions(const Totals& totals, Results& results, std::span<const Blame> blames) {
    auto table = case_table(results, "sched_preempted_worst", "preempted_ns");
    table.title("The longest preemptions")
        .order_by({"-wait_ns", "preempted_ns", "tid"})
        .keep(totals.waits.worst.count())
        .prominence(Prominence::detail);
    for (std::size_t index = 0; index < blames.size(); ++index)
      add_case(table, totals.preemptions.worst.cases()[index], blames[index]);
    return TableWriter<>{results.tables.back()};
  }

  static TableWriter<> write_holders(Results& results, std::string_view name, const std::string& since,
                                     const Delays& delays, std::span<const Blame> blames) {
    auto table = results.table(name, host_column(), local<std::int64_t>("waiter_tid"),
                               local<Time>(since).in(Unit::timestamp), local<Time>("begin_ns").in(Unit::timestamp),
                               local<Time>("held_ns"), tid_column(), local<std::string>("comm"));
    table.order_by({since, "waiter_tid", "begin_ns"}).prominence(Prominence::data);
    for (std::size_t index = 0; index < blames.size(); ++index) {
      const Wait& wait = delays.worst.cases()[index];
      for (const auto& [holder, begin, end] : blames[index].slices)
        table.add(wait.thread->machine->host, wait.thread->tid, wait.begin, begin, end - begin, holder->tid,
                  holder->comm);
    }
    return TableWriter<>{results.tables.back()};
  }

  const State* state_;
  FindingDetails details_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_sched(Registry& registry) {
  registry.add_mergeable<kernel::Scheduling>("sched", "Who waited for a CPU, for how long, and because of whom");
}
