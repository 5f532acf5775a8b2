#include "engine/pass/gap_queue.hpp"

#include <algorithm>

namespace tracebraid {

GapQueue::GapQueue(const TraceSet& traces, std::span<const Tracefile* const> read, bool with_unrecorded_times,
                   TimeRange range)
    : begin_{range.begin}, end_{range.end} {
  for (const Gap& gap : traces.damage()) waiting_.emplace(gap.begin, gap);
  for (const Tracefile* tracefile : read) {
    for (const Gap& gap : tracefile->losses) waiting_.emplace(gap.begin, gap);
    if (with_unrecorded_times) add_unrecorded_times(traces, *tracefile);
  }
  // A loss after the last event belongs to the range that holds that event.
  if (!waiting_.empty() && end_ != latest && end_ >= traces.end_time()) end_ = latest;
}

void GapQueue::add_unrecorded_times(const TraceSet& traces, const Tracefile& tracefile) {
  if (tracefile.blocks.empty() || tracefile.recorded == TimeRange{}) return;
  const auto span = traces.span(*tracefile.trace);
  if (!span) return;
  const auto note = [&](Time begin, Time end, const char* cause) {
    waiting_.emplace(begin, Gap{Gap::Kind::unrecorded, begin, end, tracefile.cpu, std::nullopt, &tracefile,
                                tracefile.trace->shown(tracefile.files.front()), 0, cause});
  };
  if (tracefile.recorded.begin > span->begin) note(earliest, tracefile.recorded.begin, "the tracefile starts late");
  if (tracefile.recorded.end < span->end) note(tracefile.recorded.end + Time{1}, latest, "the tracefile stops early");
}

void GapQueue::exchange(Window& window) {
  for (Gap& gap : std::exchange(window.gaps, {})) waiting_.emplace(gap.begin, std::move(gap));
  while (!waiting_.empty() && waiting_.begin()->first <= std::min(window.reach, end_)) {
    Gap gap = std::move(waiting_.extract(waiting_.begin()).mapped());
    if (gap.end < begin_) continue;
    gap.begin = std::max(gap.begin, begin_);
    window.gaps.push_back(std::move(gap));
  }
}

void report_gaps_in(TimeRange range, const TraceSet& traces, std::span<const Gap> gaps, Results& results) {
  for (const Gap& gap : gaps) {
    if (gap.kind == Gap::Kind::unrecorded) continue;
    // Lost events count where their gap ends, as pairs do, so that the counts of adjoining ranges add up.
    const bool counts =
        range == TimeRange{} || range.contains(std::clamp(gap.end, traces.begin_time(), traces.end_time()));
    if (counts) results.summary.lost_events += gap.lost.value_or(0);
    if (counts || std::max(gap.begin, gap.end - Time{1}) >= range.begin)
      results.gaps.emplace_back(gap).tracefile = nullptr;
  }
  std::ranges::stable_sort(results.gaps, {},
                           [](const Gap& gap) { return std::tie(gap.begin, gap.file, gap.offset_bytes); });
}

}  // namespace tracebraid
