#include <tracebraid/kernel/checkpoints.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

class Recorder final : public Hook {
 public:
  Recorder(OrderedSetup& setup, std::shared_ptr<Checkpoints::Saved> saved)
      : state_{&setup.require<State>()}, saved_{std::move(saved)}, last_saved_{setup.traces().begin_time()} {
    constexpr std::int64_t least_count = 128;
    longest_interval_ = (setup.traces().end_time() - last_saved_) / least_count;
    for (auto fact = static_cast<unsigned>(Fact::context_switch); fact < static_cast<unsigned>(Fact::dumped_syscall);
         ++fact) {
      state_->subscribe(setup, static_cast<Fact>(fact), Priority::first).unfiltered().call([this](const Event& event) {
        see(event.time());
      });
    }
  }

  void finish(Results& /*results*/) override {}

 private:
  void see(Time time) {
    constexpr std::uint64_t fewest_events = 1000;
    constexpr std::uint64_t most_events = 50'000;
    ++events_;
    // A replay starts at a time, so no event of that time may have been seen yet.
    if (time <= greatest_) return;
    greatest_ = time;
    // The time bound is for traces in which the events that change the state are few among many.
    if (events_ < most_events && (events_ < fewest_events || time - last_saved_ < longest_interval_)) return;
    (*saved_)[time] = state_->save(time);
    last_saved_ = time;
    events_ = 0;
  }

  const State* state_;
  std::shared_ptr<Checkpoints::Saved> saved_;
  Time last_saved_;
  Time longest_interval_{};
  Time greatest_ = earliest;
  std::uint64_t events_ = 0;
};

}  // namespace

Checkpoints::Checkpoints(TraceSet traces) : traces_{std::move(traces)}, saved_{std::make_shared<Saved>()} {}

void Checkpoints::record_during(Registry& registry, Pass& pass) {
  saved_->clear();
  registry.add_ordered<Recorder>("checkpoints", "Saves the kernel's state at intervals", saved_);
  pass.hooks.emplace_back("checkpoints");
}

void Checkpoints::record(Pass pass) {
  Registry registry;
  record_during(registry, pass);
  run(traces_, registry, pass);
}

Results Checkpoints::replay(Registry registry, Pass pass) const {
  if (const auto after = saved_->upper_bound(pass.begin.value_or(pass.end.value_or(latest)));
      after != saved_->begin()) {
    const auto& [time, world] = *std::prev(after);
    registry.add_ordered<State>("kernel-state", "The kernel's state, from a checkpoint on", world);
    pass.resume = time;
  }
  return run(traces_, registry, pass);
}

Results Checkpoints::state_at(Time time, unsigned threads) const {
  Registry registry;
  hooks::add_state(registry);
  return replay(std::move(registry), {.hooks = {"state"}, .end = time, .threads = threads});
}

}  // namespace tracebraid::kernel
