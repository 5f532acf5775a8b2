#include <algorithm>
#include <tracebraid/profile.hpp>

namespace tracebraid {

void ThreadTimes::add(const std::string& host, std::int64_t tid, TimeRange range) {
  std::vector<TimeRange>& ranges = by_host_[host][tid];
  for (; !ranges.empty() && ranges.back().end >= range.begin; ranges.pop_back())
    range = {std::min(range.begin, ranges.back().begin), std::max(range.end, ranges.back().end)};
  ranges.push_back(range);
}

std::span<const TimeRange> ThreadTimes::touching(const std::string& host, std::int64_t tid, TimeRange range) const {
  const auto threads = by_host_.find(host);
  if (threads == by_host_.end()) return {};
  const auto thread = threads->second.find(tid);
  if (thread == threads->second.end()) return {};
  const std::vector<TimeRange>& ranges = thread->second;
  const auto first = std::ranges::lower_bound(ranges, range.begin, {}, &TimeRange::end);
  return {first, std::ranges::upper_bound(first, ranges.end(), range.end, {}, &TimeRange::begin)};
}

}  // namespace tracebraid
