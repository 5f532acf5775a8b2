#pragma once

#include <span>
#include <vector>

#include "engine/hooks/router.hpp"
#include "engine/pass/block_scans.hpp"
#include "engine/pass/plan.hpp"

namespace tracebraid {

/// What a worker does with a block that it has just decoded, while that is in its cache.
class BlockStage {
 public:
  /// The arguments must outlive it.
  BlockStage(const Plan& plan, const PassHooks& hooks);

  /// Filters the block's events, gives them to the worker's hooks that need no state, lets the state hooks scan them,
  /// and drops the events that later stages have no use for. Returns what it counted.
  Summary run(Block& block, std::span<const Gap> gaps, unsigned worker) const;

 private:
  [[nodiscard]] bool passes(const Event& event) const;
  Summary mark(Block& block) const;

  const Plan* plan_;
  std::vector<const HookGroup::Filter*> filters_;
  /// By worker. Each hook has its own, so that it gets many events in a row.
  std::vector<std::vector<Router>> routers_;
  BlockScans scans_;
};

}  // namespace tracebraid
