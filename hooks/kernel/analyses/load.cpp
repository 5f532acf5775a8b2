#include <map>
#include <tracebraid/intervals.hpp>
#include <tracebraid/kernel/collect.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

class Load {
 public:
  struct Use {
    Time busy{}, idle{};
  };
  using Totals = std::map<std::pair<std::uint32_t, unsigned>, std::vector<Use>>;  ///< By machine, CPU and interval.

  explicit Load(const Setup& setup) : state_{&setup.require<State>(Follow::threads)}, intervals_{setup} {}

  void subscribe(Setup& setup, Totals& totals) const {
    state_->on_slice(setup, [this, &totals](const Slice& slice) {
      std::vector<Use>& uses = uses_of(totals, *slice.thread->machine, slice.cpu);
      intervals_.divide({slice.begin, slice.end}, [&](std::size_t index, Time overlap) {
        (slice.thread->tid == 0 ? uses[index].idle : uses[index].busy) += overlap;
      });
    });
  }

  void finish(Totals& totals, Results& results) const {
    auto table =
        results.table("cpu_load", host_column(), local<unsigned>("cpu"), local<Time>("begin_ns").in(Unit::timestamp),
                      local<Time>("busy_ns"), local<Time>("idle_ns"), local<std::optional<Time>>("unknown_ns"));
    table.title("Load over time")
        .order_by({"host", "cpu", "begin_ns"})
        .prominence(Prominence::data)
        .needs(state_->may_have(Fact::context_switch), switch_events);
    for (const Machine* machine : state_->machines()) {
      for (const unsigned cpu : state_->cpus(*machine)) {
        const std::vector<Use>& uses = uses_of(totals, *machine, cpu);
        // Under a filter on threads, the rest of the time is mostly that of other threads.
        const bool is_whole = state_->is_selected(cpu, nullptr);
        for (std::size_t index = 0; index < uses.size(); ++index) {
          const auto [busy, idle] = uses[index];
          const Time rest = intervals_.end_of(index) - intervals_.begin_of(index) - busy - idle;
          table.add(machine->host, cpu, intervals_.begin_of(index), busy, idle,
                    is_whole ? std::optional{rest} : std::nullopt);
        }
      }
    }
    drop_lone_host(*state_, results);
  }

 private:
  std::vector<Use>& uses_of(Totals& totals, const Machine& machine, unsigned cpu) const {
    std::vector<Use>& uses = totals[{machine.index, cpu}];
    if (uses.empty()) uses.resize(intervals_.count());
    return uses;
  }

  const State* state_;
  Intervals intervals_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_load(Registry& registry) {
  registry.add_mergeable<kernel::Load>("load", "How busy each CPU is in each interval of time");
}
