#include <absl/container/node_hash_map.h>

#include "hooks/add_hooks.hpp"
#include "hooks/kernel/side_log.hpp"
#include "hooks/kernel/tables.hpp"

namespace tracebraid::kernel {
namespace {

class Interrupts final : public Hook {
 public:
  explicit Interrupts(OrderedSetup& setup) : state_{&setup.require<State>()}, samples_{setup} {
    state_->on_interrupt(setup, [this](const Event& /*event*/, const Interrupt& interrupt) {
      const Source source{interrupt.machine, interrupt.name, interrupt.number, interrupt.is_soft};
      auto*& latest = latest_[interrupt.name];
      if (latest == nullptr || latest->first != source) latest = &*durations_.try_emplace(source).first;
      samples_.add(latest->second, length_ns(interrupt));
    });
  }

  void finish(Results& results) override {
    samples_.finish();
    LatencyTable table{results, "irqs", key<std::string>("kind"), key<std::int64_t>("number"),
                       key<std::string>("name")};
    table->title("Interrupts")
        .order_by({"kind", "number", "name"})
        .needs(state_->may_have(Fact::interrupt_exit), "irq_handler and softirq entries and exits");
    for (const auto& [source, durations] : durations_) {
      const auto& [machine, name, number, is_soft] = source;
      table.add(*machine, is_soft ? "soft" : "hard", number, name->text, durations);
    }
    drop_lone_host(*state_, results);
  }

 private:
  using Source = std::tuple<const Machine*, const Name*, std::int64_t, bool>;

  const State* state_;
  Samples samples_;
  absl::node_hash_map<Source, Histogram> durations_;
  Per<Name, std::pair<const Source, Histogram>*> latest_;  ///< A name nearly always stands for one source.
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_irqs(Registry& registry) {
  registry.add_ordered<kernel::Interrupts>("irqs", "Hard and soft interrupts: how many, and how long");
}
