#include "engine/pass/merged_window.hpp"

#include <algorithm>

namespace tracebraid {

void MergedWindow::merge(WindowMerger& merger) {
  parts.clear();
  kept.clear();
  kept_ends.clear();
  summary.reset();
  merger.merge(window, events);

  // A gap comes before the first event at or after its beginning.
  std::span<const Gap> gaps = window.gaps;
  std::span<const Event> rest = events.span();
  while (!gaps.empty() || !rest.empty()) {
    const Time now = rest.empty() ? Time::max() : rest.front().time();
    const auto later = std::ranges::find_if(gaps, [now](const Gap& gap) { return gap.begin > now; });
    const auto follows_gap = [&later](const Event& event) { return event.time() >= later->begin; };
    const auto end = later == gaps.end() ? rest.end() : std::ranges::find_if(rest, follows_gap);
    parts.push_back({{gaps.begin(), later}, {rest.begin(), end}});
    gaps = {later, gaps.end()};
    rest = {end, rest.end()};
  }
}

}  // namespace tracebraid
