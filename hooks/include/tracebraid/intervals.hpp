#pragma once

#include <algorithm>
#include <tracebraid/hook.hpp>

#pragma GCC visibility push(default)

namespace tracebraid {

/// The pass's time, cut into equal intervals for a time series.
class Intervals {
 public:
  explicit Intervals(const Setup& setup)
      : begin_{std::max(setup.traces().begin_time(), setup.range().begin)},
        end_{std::max(begin_, std::min(setup.traces().end_time(), setup.range().end))} {
    const auto wanted = std::max<std::int64_t>(
        setup.option<std::uint16_t>("intervals", 200, "How many intervals to cut the time into"), 1);
    width_ = (end_ - begin_) / wanted + Time{1};
  }

  [[nodiscard]] std::size_t count() const { return index_of(end_) + 1; }
  [[nodiscard]] std::size_t index_of(Time time) const {
    return static_cast<std::size_t>((std::clamp(time, begin_, end_) - begin_) / width_);
  }
  [[nodiscard]] Time begin_of(std::size_t index) const { return begin_ + width_ * static_cast<std::int64_t>(index); }
  [[nodiscard]] Time end_of(std::size_t index) const { return std::min(begin_of(index) + width_, end_); }

  /// Calls `action(index, overlap)` for each interval that shares some time with `range`.
  template <class Action>
  void divide(TimeRange range, const Action& action) const {
    for (std::size_t index = index_of(range.begin); begin_of(index) < std::min(range.end, end_); ++index) {
      const Time overlap = std::min(range.end, end_of(index)) - std::max(range.begin, begin_of(index));
      if (overlap > Time{}) action(index, overlap);
    }
  }

 private:
  Time begin_;
  Time end_;
  Time width_{};
};

/// Finds the intervals of times that come mostly in order. Neighbours nearly always share one, which saves a division.
class IntervalFinder {
 public:
  explicit IntervalFinder(const Intervals& intervals) : intervals_{intervals} {}

  std::size_t index_of(Time time) {
    if (!current_.contains(time)) [[unlikely]] {
      index_ = intervals_.index_of(time);
      current_ = {intervals_.begin_of(index_), intervals_.end_of(index_) - Time{1}};
    }
    return index_;
  }

 private:
  Intervals intervals_;
  TimeRange current_{latest, earliest};
  std::size_t index_ = 0;
};

}  // namespace tracebraid

#pragma GCC visibility pop
