#pragma once

#include <algorithm>
#include <cstdint>

namespace tracebraid::symbols {

/// The times at which an answer holds: from `since` to before `until`, by the recorder's clock.
struct Validity {
  std::uint64_t since = 0;
  std::uint64_t until = ~std::uint64_t{0};

  [[nodiscard]] bool holds_at(std::uint64_t time) const { return time >= since && time < until; }
  void narrow(Validity other) { *this = {std::max(since, other.since), std::min(until, other.until)}; }
};

}  // namespace tracebraid::symbols
