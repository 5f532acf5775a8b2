#include <tracebraid/kernel/checkpoints.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/kernel/state/follower.hpp"

namespace tracebraid::kernel {
namespace {

struct Recorder {
  std::shared_ptr<std::shared_ptr<const CheckpointStore>> store;
  Follow topics;

  void subscribe(Setup& setup) const {
    const State& state = setup.require<State>(topics);
    state.keep_checkpoints();
    *store = Follower::of(state).checkpoints();
  }
};

}  // namespace

Checkpoints::Checkpoints(TraceSet traces)
    : traces_{std::move(traces)}, store_{std::make_shared<std::shared_ptr<const CheckpointStore>>()} {}

std::size_t Checkpoints::size() const { return *store_ ? (*store_)->size() : 0; }

void Checkpoints::record_during(Registry& registry, Pass& pass, Follow topics) {
  registry.add_mergeable<Recorder>("checkpoints", "Saves the kernel's state at intervals", store_, topics);
  pass.hooks.emplace_back("checkpoints");
}

void Checkpoints::record(Pass pass) {
  Registry registry;
  record_during(registry, pass);
  run(traces_, registry, pass);
}

Results Checkpoints::replay(Registry registry, Pass pass) const {
  if (*store_) resume({(*store_)->before(pass.begin.value_or(pass.end.value_or(latest)))}, registry, pass);
  return run(traces_, registry, pass);
}

Results Checkpoints::state_at(Time time, unsigned threads) const {
  Registry registry;
  hooks::add_state(registry);
  return replay(std::move(registry), {.hooks = {"state"}, .end = time, .threads = threads});
}

}  // namespace tracebraid::kernel
