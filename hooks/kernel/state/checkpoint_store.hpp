#pragma once

#include <map>
#include <mutex>
#include <tracebraid/pass.hpp>

#include "hooks/kernel/state/thread_registry.hpp"

namespace tracebraid::kernel {

/// The checkpoints of one pass: at most one between two marks, so their number does not grow with the trace.
/// Each worker adds those of the parts that it gets.
class CheckpointStore {
 public:
  CheckpointStore(const TraceSet& traces, bool is_live);

  /// In rising order.
  [[nodiscard]] std::span<const Time> marks() const { return marks_; }
  void add(Checkpoint checkpoint);
  [[nodiscard]] std::size_t size() const;
  /// The last one at or before a time. If there is none: null, or for a live source the first, as its start is gone.
  [[nodiscard]] std::shared_ptr<const Checkpoint> before(Time time) const;

  /// What all its checkpoints point to. The pass fills it in when it ends.
  std::shared_ptr<Revivals> revivals = std::make_shared<Revivals>();

 private:
  std::vector<Time> marks_;
  bool is_live_;
  mutable std::mutex mutex_;
  std::map<Time, std::shared_ptr<const Checkpoint>> saved_;
};

/// Decides where to save checkpoints. It sees every part, so it decides alike on all workers.
class CheckpointSchedule {
 public:
  /// `local_events` counts those of the whole pass so far, which a part need not hold.
  bool is_due_before(std::span<const Event> part, const CheckpointStore& store, const KernelState& state,
                     std::uint64_t local_events);

 private:
  std::size_t next_mark_ = 0;
  std::uint64_t events_ = 0;
  std::uint64_t earlier_local_events_ = 0;
  Time greatest_ = earliest;
};

/// How a pass takes up the state.
struct Resume {
  std::shared_ptr<const Checkpoint> from{};
  bool only_cpu = false;  ///< The pass reads just one CPU's events, and what the others do is unknown.
  bool needs_order = true;
};

/// Makes a pass start from a checkpoint, if there is one.
void resume(const Resume& how, Registry& registry, Pass& pass);

/// Runs replays from the checkpoints in `store`. `pass` gives the threads and the stop token.
void run_replays(const TraceSet& traces, const CheckpointStore& store, std::vector<State::Replay> replays,
                 const Pass& pass);

}  // namespace tracebraid::kernel
