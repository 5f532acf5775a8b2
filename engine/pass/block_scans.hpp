#pragma once

#include <span>
#include <vector>

#include "engine/decode/block.hpp"
#include "engine/hooks/hook_group.hpp"

namespace tracebraid {

/// The state hooks of a pass that read each block into rows. Each has a slot in every block for those.
class BlockScans {
 public:
  /// The instances in `others` follow the rows that those in `group` make.
  void add(const HookGroup& group, std::span<const std::unique_ptr<HookGroup>> others);
  [[nodiscard]] bool empty() const { return hooks_.empty(); }

  void run(Block& block, std::span<const Gap> gaps) const;
  /// Drops the events that no scan has picked, unless `kept` holds for their route. It may be null, for none.
  static void keep_picked(Block& block, const std::uint8_t* kept);

 private:
  struct Scanning {
    const StateHook* hook;
    const std::string* name;
  };

  std::vector<Scanning> hooks_;  ///< By slot.
};

}  // namespace tracebraid
