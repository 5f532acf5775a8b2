#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <tracebraid/stack_source.hpp>

#include "engine/support/buffer.hpp"
#include "readers/symbols/validity.hpp"

namespace tracebraid::perf {

/// The stacks of the call chains that one thread has met lately, by their digests.
///
/// Each sample looks into it, and the blocks that pass by push it out of the processor's cache. So a search reads just
/// one line of that cache, which holds two entries.
class ChainCache {
 public:
  struct Entry {
    std::uint64_t high = 0;  ///< With `middle`, 96 bits of the digest: enough to take equal digests for equal chains.
    std::uint32_t middle = 0;
    std::uint32_t stack = 0;
    symbols::Validity validity{.until = 0};
  };

  ChainCache() { reset(256); }

  /// A new entry, which holds at no time, if there is none.
  Entry& entry(std::uint64_t high, std::uint64_t low) {
    const auto middle = static_cast<std::uint32_t>(low >> 32U);
    for (Entry& one : lines_[low & mask_]) {
      if (one.high == high && one.middle == middle) return one;
    }
    // It grows with what is met, since a short pass may ask for only a few stacks.
    if (++added_ > mask_ && mask_ + 1 < most_lines) reset(std::min(128 * (mask_ + 1), most_lines));
    Line& line = lines_[low & mask_];
    line[1] = line[0];
    return line[0] = {high, middle};
  }

 private:
  using Line = std::array<Entry, 2>;
  static constexpr std::size_t most_lines = 1U << 19;

  void reset(std::size_t count) {
    lines_.clear();
    lines_.resize(count);
    std::ranges::fill(lines_, Line{});
    mask_ = count - 1;
  }

  Buffer<Line> lines_;
  std::size_t mask_ = 0;
  std::size_t added_ = 0;
};

}  // namespace tracebraid::perf
