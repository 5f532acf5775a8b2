#pragma once

#include <deque>
#include <vector>

#include "engine/pass/dispatcher.hpp"
#include "engine/pass/plan.hpp"

namespace tracebraid {

/// What becomes of merged windows: one replica gets each, and then the ordered hooks get all, in order.
class WindowStages {
 public:
  /// The arguments must outlive it.
  WindowStages(const Plan& plan, PassHooks& hooks);

  [[nodiscard]] Dispatcher& replica(std::size_t index) { return replicas_[index]; }
  /// The ordered stage. Returns false once the pass has been stopped.
  bool dispatch(MergedWindow& merged);

  /// Ends the stream, and returns what the pass has counted. `summary` is what the `BlockStage` counted.
  Results end(const Summary& summary);

 private:
  void tell_of_gaps(const HookGroup& worker) const;

  const Plan* plan_;
  PassHooks* hooks_;
  Dispatcher ordered_;
  std::deque<Dispatcher> replicas_;
  Summary selected_;
  std::vector<Gap> delivered_gaps_;
};

}  // namespace tracebraid
