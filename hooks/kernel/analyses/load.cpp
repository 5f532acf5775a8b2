#include <map>
#include <tracebraid/intervals.hpp>
#include <tracebraid/kernel/collect.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

class Load final : public Hook {
 public:
  explicit Load(Setup& setup) : state_{&setup.require<State>(Follow::threads)}, intervals_{setup} {
    state_->on_slice(setup, [this](const Slice& slice) {
      std::vector<Use>& uses = uses_of(*slice.thread->machine, slice.cpu);
      intervals_.divide({slice.begin, slice.end}, [&](std::size_t index, Time overlap) {
        (slice.thread->tid == 0 ? uses[index].idle : uses[index].busy) += overlap;
      });
    });
    setup.add_up(cpus_);
  }

  void finish(Results& results) override {
    auto table =
        results.table("cpu_load", host_column(), local<unsigned>("cpu"), local<Time>("begin_ns").in(Unit::timestamp),
                      local<Time>("busy_ns"), local<Time>("idle_ns"), local<std::optional<Time>>("unknown_ns"));
    table.title("Load over time")
        .order_by({"host", "cpu", "begin_ns"})
        .prominence(Prominence::data)
        .needs(state_->may_have(Fact::context_switch), switch_events);
    for (const Machine* machine : state_->machines()) {
      for (const unsigned cpu : state_->cpus(*machine)) {
        const std::vector<Use>& uses = uses_of(*machine, cpu);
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
  struct Use {
    Time busy{}, idle{};

    void merge(const Use& other) {
      busy += other.busy;
      idle += other.idle;
    }
  };

  std::vector<Use>& uses_of(const Machine& machine, unsigned cpu) {
    std::vector<Use>& uses = cpus_[{machine.index, cpu}];
    if (uses.empty()) uses.resize(intervals_.count());
    return uses;
  }

  const State* state_;
  Intervals intervals_;
  std::map<std::pair<std::uint32_t, unsigned>, std::vector<Use>> cpus_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_load(Registry& registry) {
  registry.add_mergeable<kernel::Load>("load", "How busy each CPU is in each interval of time");
}
