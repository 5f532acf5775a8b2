#pragma once

#include <algorithm>
#include <optional>
#include <tracebraid/time.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// The times in which some part of a recording has holes. A pair that touches one may be no true pair: the hole may
/// hide the end of the first, and the beginning of another.
class Losses {
 public:
  /// `end` is not part of the loss. Losses must come in the order of their beginnings, as gaps do.
  void add(Time begin, Time end) {
    for (; !all_.empty() && all_.back().end >= begin; all_.pop_back()) {
      begin = std::min(begin, all_.back().begin);
      end = std::max(end, all_.back().end);
    }
    all_.push_back({begin, end});
    until_ = end;
  }

  /// Makes one loss of all that ended before `time`. That changes no answer about anything that ends later.
  void join_before(Time time) {
    const auto later = std::ranges::upper_bound(all_, time, {}, &TimeRange::end);
    if (later - all_.begin() < 2) return;
    all_.front().end = std::prev(later)->end;
    all_.erase(std::next(all_.begin()), later);
  }

  /// Could a loss hide something from `begin` to `end`?
  [[nodiscard]] bool may_hide(Time begin, Time end = latest) const {
    return begin < until_ && first_hidden(begin, end).has_value();
  }
  /// From when on it could.
  [[nodiscard]] std::optional<Time> first_hidden(Time begin, Time end) const {
    const auto loss = std::ranges::upper_bound(all_, begin, {}, &TimeRange::end);
    return loss != all_.end() && loss->begin <= end ? std::optional{std::max(begin, loss->begin)} : std::nullopt;
  }

 private:
  std::vector<TimeRange> all_;
  Time until_ = Time::min();
};

}  // namespace tracebraid

#pragma GCC visibility pop
