#include <fmt/core.h>

#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/kernel/history.hpp"
#include "hooks/kernel/side_log.hpp"
#include "hooks/kernel/tables.hpp"

namespace tracebraid::kernel {
namespace {

constexpr std::string_view wait_events = "sched_switch and sched_waking";

struct ExplainedWait : Wait {
  std::optional<History::Entry> blame;
  Activity blamed_activity;
  std::vector<History::Entry> holders;

  [[nodiscard]] std::string waker_name() const {
    if (waking_interrupt != nullptr) return waking_interrupt->text;
    return waker != nullptr ? waker->comm : "";
  }
  [[nodiscard]] std::string blamed_in() const {
    if (blamed_activity.name != nullptr) return blamed_activity.name->text;
    return blamed_activity.mode == Mode::unknown ? "" : std::string{to_string(blamed_activity.mode)};
  }
};

std::string sentence(const ExplainedWait& wait, bool names_host) {
  std::string text = fmt::format("Longest wait: {} waited {} for CPU {}{}", label_of(*wait.thread),
                                 format_duration(wait.end - wait.begin), wait.cpu,
                                 names_host ? " of " + wait.thread->machine->host : "");
  if (!wait.blame) return text + ".";
  const std::string held = format_duration(wait.blame->held);
  if (wait.blame->thread->tid == 0) return text + fmt::format(", which was idle for {} of that.", held);
  text += fmt::format(", because {} held it for {}", label_of(*wait.blame->thread), held);
  return text + (wait.blamed_activity.name != nullptr ? ", mostly in " + wait.blamed_in() + "." : ".");
}

class Scheduling final : public Hook {
 public:
  explicit Scheduling(OrderedSetup& setup)
      : state_{&setup.require<State>()},
        worst_{setup.option<std::uint16_t>("worst", 10, "How many of the longest waits to list")},
        cpus_(state_->machines().size()),
        samples_{setup} {
    state_->on_slice(setup, [this](const Slice& slice) { remember(&Past::slices, slice, {}); });
    state_->on_stretch(setup, [this](const Stretch& stretch) {
      remember(&Past::stretches, stretch, stretch.activity);
      // What is this much shorter than the waits on the list seldom explains one.
      constexpr int insignificant = 64;
      return std::max(worst_.least() / insignificant, Time{1});
    });
    state_->on_wait(setup, [this](const Event& /*event*/, const Wait& wait) {
      samples_.add(waits_[wait.thread], length_ns(wait));
      if (worst_.admits(wait)) worst_.add(explain(wait));
    });
    state_->on_switch(setup, [this](const Event& event, const Switch& change) {
      if (change.preempted_since)
        samples_.add(preemptions_[change.next],
                     static_cast<std::uint64_t>((event.time() - *change.preempted_since).count()));
    });
  }

  void finish(Results& results) override {
    samples_.finish();
    const bool has_switches = state_->may_have(Fact::context_switch);
    write_worst(results);
    write_by_thread(results, "sched_latency", waits_)->title("Waits for a CPU, by thread");
    write_holders(results);
    for (Table& table : results.tables)
      TableWriter<>{table}.needs(has_switches && state_->may_have(Fact::wakeup), wait_events);
    write_by_thread(results, "sched_preempted", preemptions_)
        ->title("Time spent preempted, by thread")
        .prominence(Prominence::detail)
        .needs(has_switches, switch_events);
    if (!worst_.cases().empty())
      results.findings.push_back(sentence(worst_.cases().front(), state_->machines().size() > 1));
    drop_lone_host(*state_, results);
  }

 private:
  struct Past {
    History slices, stretches;
  };

  Past& past(const Machine& machine, unsigned cpu) {
    auto& cpus = cpus_[machine.index];
    if (cpu >= cpus.size()) cpus.resize(cpu + 1);
    return cpus[cpu];
  }

  void remember(History Past::* kind, const auto& part, Activity activity) {
    History& history = past(*part.thread->machine, part.cpu).*kind;
    if (history.is_due()) history.compact(state_->open_waits(*part.thread->machine));
    history.add(part.thread, activity, part.begin, part.end);
  }

  ExplainedWait explain(const Wait& wait) {
    constexpr std::size_t most_holders = 200;
    const Past& cpu = past(*wait.thread->machine, wait.cpu);
    ExplainedWait explained{wait, {}, {}, cpu.slices.since(wait.begin)};
    explained.blame = History::longest(explained.holders);
    if (explained.blame) {
      auto stretches = cpu.stretches.since(wait.begin);
      std::erase_if(stretches,
                    [thread = explained.blame->thread](const History::Entry& entry) { return entry.thread != thread; });
      const auto main = History::longest(std::move(stretches));
      if (main && 2 * main->held > explained.blame->held) explained.blamed_activity = main->activity;
    }
    auto& holders = explained.holders;
    holders.erase(holders.begin(), holders.end() - static_cast<std::ptrdiff_t>(std::min(holders.size(), most_holders)));
    return explained;
  }

  static LatencyTable<std::int64_t, std::string> write_by_thread(Results& results, std::string_view name,
                                                                 const Per<Thread, Histogram>& all) {
    LatencyTable table{results, name, tid_column(), comm_column()};
    table->order_by({"-max_ns", "tid"});
    for (const auto& [thread, durations] : all) table.add(*thread->machine, thread->tid, thread->comm, durations);
    return table;
  }

  void write_worst(Results& results) const {
    using Tid = std::optional<std::int64_t>;
    auto table =
        results.table("sched_worst", host_column(), tid_column(), comm_column(), local<unsigned>("cpu"),
                      local<Time>("wakeup_ns").in(Unit::timestamp), maximum<Time>("wait_ns"), local<Tid>("waker_tid"),
                      local<std::string>("waker"), local<Tid>("blame_tid"), local<std::string>("blame_comm"),
                      local<std::optional<Time>>("blame_ns"), local<std::string>("blame_in"));
    table.title("The longest waits").order_by({"-wait_ns", "wakeup_ns", "tid"}).keep(worst_.count());
    for (const ExplainedWait& wait : worst_.cases()) {
      const auto& blame = wait.blame;
      table.add(wait.thread->machine->host, wait.thread->tid, wait.thread->comm, wait.cpu, wait.begin,
                wait.end - wait.begin, wait.waker != nullptr ? Tid{wait.waker->tid} : std::nullopt, wait.waker_name(),
                blame ? Tid{blame->thread->tid} : std::nullopt, blame ? blame->thread->comm : "",
                blame ? std::optional{blame->held} : std::nullopt, wait.blamed_in());
    }
  }

  void write_holders(Results& results) const {
    auto table =
        results.table("sched_worst_holders", host_column(), local<std::int64_t>("waiter_tid"),
                      local<Time>("wakeup_ns").in(Unit::timestamp), local<Time>("begin_ns").in(Unit::timestamp),
                      local<Time>("held_ns"), tid_column(), local<std::string>("comm"));
    table.title("Who ran during the longest waits")
        .order_by({"wakeup_ns", "waiter_tid", "begin_ns"})
        .prominence(Prominence::data);
    for (const ExplainedWait& wait : worst_.cases()) {
      for (const History::Entry& holder : wait.holders) {
        table.add(wait.thread->machine->host, wait.thread->tid, wait.begin, holder.begin, holder.held,
                  holder.thread->tid, holder.thread->comm);
      }
    }
  }

  const State* state_;
  Longest<ExplainedWait> worst_;
  std::vector<std::vector<Past>> cpus_;
  Per<Thread, Histogram> waits_;
  Per<Thread, Histogram> preemptions_;
  Samples samples_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_sched(Registry& registry) {
  registry.add_ordered<kernel::Scheduling>("sched", "Who waited for a CPU, for how long, and because of whom");
}
