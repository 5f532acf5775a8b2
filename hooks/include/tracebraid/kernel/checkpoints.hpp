#pragma once

#include <memory>
#include <tracebraid/kernel/state.hpp>
#include <tracebraid/pass.hpp>

namespace tracebraid::kernel {
class CheckpointStore;
}  // namespace tracebraid::kernel

#pragma GCC visibility push(default)

namespace tracebraid::kernel {

/// Kernel state saved at intervals, so that the state at any time costs one short replay.
class Checkpoints {
 public:
  explicit Checkpoints(TraceSet traces);

  /// Saves checkpoints during the next run of `pass`, beside its other hooks. Replays can follow only `topics`.
  void record_during(Registry& registry, Pass& pass, Follow topics = Follow::everything);
  /// Saves them in a pass of their own.
  void record(Pass pass = {});

  /// Runs a pass up to and including `pass.end`, from the last checkpoint before `pass.begin`, or before the end if
  /// there is no beginning. Its hooks find the state as a whole pass would have left it. Many threads may call this.
  [[nodiscard]] Results replay(Registry registry, Pass pass) const;
  /// The tables `cpus` and `threads` of the `state` hook, after all events up to and including `time`.
  [[nodiscard]] Results state_at(Time time, unsigned threads = 0) const;

  [[nodiscard]] std::size_t size() const;

 private:
  TraceSet traces_;
  std::shared_ptr<std::shared_ptr<const CheckpointStore>> store_;  ///< The recording pass fills it in.
};

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
