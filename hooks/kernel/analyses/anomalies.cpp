#include <tracebraid/kernel/collect.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

class Anomalies {
 public:
  explicit Anomalies(const Setup& setup)
      : state_{&setup.require<State>(Follow::syscalls | Follow::interrupts | Follow::requests)} {}

  void finish(Results& results) const {
    auto table = results.table("anomalies", host_column(), key<std::string>("kind"), sum<std::uint64_t>("count"));
    table.title("What contradicted the state").prominence(Prominence::detail);
    for (const Machine* machine : state_->machines()) {
      for (const auto& [kind, count] : state_->anomalies(*machine)) {
        if (count != 0) table.add(machine->host, kind, count);
      }
    }
    if (results.summary.steps_back != 0) table.add("", "steps back in time", results.summary.steps_back);
    drop_lone_host(*state_, results);
  }

 private:
  const State* state_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_anomalies(Registry& registry) {
  registry.add_mergeable<kernel::Anomalies>("anomalies",
                                            "How often events contradicted each other, or a pair had to be left out");
}
