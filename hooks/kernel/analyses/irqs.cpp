#include <map>
#include <tracebraid/kernel/collect.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

class Interrupts {
 public:
  /// By name, then by machine, kind and number. A name nearly always stands for one of those, so the maps are tiny.
  using Totals = PerName<std::map<std::tuple<std::uint32_t, bool, std::int64_t>, Histogram>>;

  explicit Interrupts(const Setup& setup) : state_{&setup.require<State>(Follow::interrupts)} {}

  void subscribe(Setup& setup, Totals& totals) const {
    state_->on_interrupt(setup, [&totals](const Interrupt& one) {
      totals[one.name][{one.machine->index, one.is_soft, one.number}].add(one.end - one.begin);
    });
  }

  void finish(const Totals& totals, Results& results) const {
    LatencyTable table{results, "irqs", key<std::string>("kind"), key<std::int64_t>("number"),
                       key<std::string>("name")};
    table->title("Interrupts")
        .order_by({"kind", "number", "name"})
        .needs(state_->may_have(Fact::interrupt_exit), "irq_handler and softirq entries and exits");
    for (const auto& [name, sources] : totals.entries()) {
      for (const auto& [source, durations] : sources) {
        const auto& [machine, is_soft, number] = source;
        table.add(state_->machines()[machine]->host, is_soft ? "soft" : "hard", number, name->text, durations);
      }
    }
    drop_lone_host(*state_, results);
  }

 private:
  const State* state_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_irqs(Registry& registry) {
  registry.add_mergeable<kernel::Interrupts>("irqs", "Hard and soft interrupts: how many, and how long");
}
