#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace tracebraid::symbols {

/// Finds what lies at an address. Where ranges overlap, the one that starts last has it, and among those the first
/// given.
template <class T>
class RangeIndex {
 public:
  struct Range {
    std::uint64_t begin;
    std::uint64_t end;
    T value;
  };

  RangeIndex() = default;
  explicit RangeIndex(std::vector<Range> ranges) : ranges_{std::move(ranges)} {
    std::ranges::reverse(ranges_);
    std::ranges::stable_sort(ranges_, {}, &Range::begin);
    std::vector<std::size_t> open;
    const auto close_up_to = [&](std::uint64_t address) {
      while (!open.empty() && ranges_[open.back()].end <= address) {
        const std::uint64_t end = ranges_[open.back()].end;
        while (!open.empty() && ranges_[open.back()].end <= end) open.pop_back();
        pieces_.emplace_back(end, open.empty() ? nothing : open.back());
      }
    };
    for (std::size_t index = 0; index < ranges_.size(); ++index) {
      if (ranges_[index].end <= ranges_[index].begin) continue;
      close_up_to(ranges_[index].begin);
      open.push_back(index);
      pieces_.emplace_back(ranges_[index].begin, index);
    }
    close_up_to(~std::uint64_t{0});
  }

  /// Null if no range holds it.
  [[nodiscard]] const Range* find(std::uint64_t address) const {
    const auto after = std::ranges::upper_bound(pieces_, address, {}, &Piece::first);
    return after == pieces_.begin() || after[-1].second == nothing ? nullptr : &ranges_[after[-1].second];
  }

 private:
  /// From which address on which range answers.
  using Piece = std::pair<std::uint64_t, std::size_t>;
  static constexpr std::size_t nothing = ~std::size_t{0};

  std::vector<Range> ranges_;
  std::vector<Piece> pieces_;
};

}  // namespace tracebraid::symbols
