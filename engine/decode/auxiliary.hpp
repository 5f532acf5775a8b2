#pragma once

#include <algorithm>

#include "engine/decode/block.hpp"

namespace tracebraid {

/// Drops a loaded block's auxiliary events, for those who read blocks without a pass. Its span stays as it is.
inline void drop_auxiliary_events(Block& block) {
  const auto& declared = block.tracefile->trace->types;
  // Readers add such a type last.
  if (declared.empty() || !declared.back().is_auxiliary) return;
  const auto is_kept = [&block](const Record& record) { return !block.types[record.type()]->is_auxiliary; };
  for (Block::Hole& hole : block.holes) {
    for (std::size_t* place : {&hole.events_before, &hole.next_event})
      *place = std::ranges::count_if(block.records.span().first(std::min(*place, block.records.size())), is_kept);
  }
  block.keep_if(is_kept);
}

}  // namespace tracebraid
