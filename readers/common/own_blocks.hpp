#pragma once

#include <vector>

#include "engine/decode/block.hpp"

namespace tracebraid {

/// Decodes one trace's blocks, tracefile by tracefile, for a reader that must look at events and has no `TraceSet`.
class OwnBlocks {
 public:
  /// The trace must be in a set, and have types. Of each tracefile, it takes every `stride`th block.
  explicit OwnBlocks(const Trace& trace, std::size_t stride = 1)
      : rest_{trace.tracefiles}, stride_{stride}, types_(trace.types.front().index) {
    for (const EventType& type : trace.types) types_.push_back(&type);
  }

  /// It lasts until the next call. Null at the end.
  const Block* next() {
    for (; !rest_.empty() && number_ >= rest_.front().blocks.size(); number_ = 0) rest_ = rest_.subspan(1);
    if (rest_.empty()) return nullptr;
    block_.load(types_, rest_.front(), static_cast<std::uint32_t>(number_));
    number_ += stride_;
    return &block_;
  }

 private:
  std::span<const Tracefile> rest_;
  std::size_t stride_;
  std::size_t number_ = 0;
  std::vector<const EventType*> types_;
  Block block_;
};

}  // namespace tracebraid
