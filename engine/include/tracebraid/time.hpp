#pragma once

#include <chrono>
#include <cstdint>

#pragma GCC visibility push(default)

namespace tracebraid {

/// A span of time, or a moment counted from the origin of a trace's clock.
using Time = std::chrono::duration<std::int64_t, std::nano>;

/// Bounds on every time in a trace, chosen so that the difference of two times never overflows.
inline constexpr Time earliest{-(std::int64_t{1} << 62) + 1};
inline constexpr Time latest{(std::int64_t{1} << 62) - 1};

/// Both ends are included.
struct TimeRange {
  Time begin = earliest;
  Time end = latest;

  [[nodiscard]] bool contains(Time time) const { return begin <= time && time <= end; }
  bool operator==(const TimeRange&) const = default;
};

}  // namespace tracebraid

#pragma GCC visibility pop
