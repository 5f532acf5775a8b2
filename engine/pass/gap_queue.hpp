#pragma once

#include <map>
#include <tracebraid/results.hpp>
#include <vector>

#include "engine/merge/window.hpp"

namespace tracebraid {

/// Holds gaps until the stream reaches them.
class GapQueue {
 public:
  /// Starts with the gaps that headers declare. Those that begin after `range` are never handed out.
  GapQueue(const TraceSet& traces, std::span<const Tracefile* const> read, bool with_unrecorded_times, TimeRange range);

  /// Takes the gaps that were found with a window, and gives it those that begin within its reach, in time order.
  void exchange(Window& window);

 private:
  void add_unrecorded_times(const TraceSet& traces, const Tracefile& tracefile);

  std::multimap<Time, Gap> waiting_;
  /// A live source may tell of a loss only after its beginning has been answered. It is then delivered from here on.
  Time begin_;
  Time end_;
};

/// Adds to `results` the losses and the damage that concern a range, and counts the events that were lost in it.
void report_gaps_in(TimeRange range, const TraceSet& traces, std::span<const Gap> gaps, Results& results);

}  // namespace tracebraid
