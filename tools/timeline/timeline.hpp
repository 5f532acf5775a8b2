#pragma once

#include <tracebraid/kernel/checkpoints.hpp>

#include "tools/timeline/rows.hpp"

/// What the page's timeline draws, for any range of a trace of any size.
///
/// One pass makes a summary of bounded size, in which long boxes are exact and short ones are merged. A wide range is
/// cut from that. A narrow one takes the long boxes from it, and the short ones from a replay. Since these are short,
/// a replay of only a little more than the range sees both ends of each, and so no box is cut off.
namespace tracebraid::timeline {

/// Some rows, for some time.
struct Excerpt {
  TimeRange range;
  std::vector<RowId> rows;
  PerKind<std::optional<Lanes>> lanes{};  ///< Nothing for a kind that is not known.
};

class Timeline {
 public:
  enum class Purpose : std::uint8_t { serving, embedding };

  /// Makes the summary during the next run of `pass`, whose range, filter and spans it takes. Call `finish` then.
  Timeline(const TraceSet& traces, Purpose purpose, Registry& registry, Pass& pass);
  void finish(const Results& results);

  /// From the summary alone. `resolution` is asked for each kind in turn, with the number of boxes that it has there.
  [[nodiscard]] Excerpt cut(TimeRange range, std::vector<RowId> rows,
                            const std::function<Time(std::size_t boxes)>& resolution) const;
  /// At just that resolution, for which it may have to replay the range.
  [[nodiscard]] Excerpt replay(TimeRange range, std::vector<RowId> rows, Time resolution,
                               const std::stop_token& stop = {}) const;
  /// Runs hooks over a range, from a checkpoint. They see the summary's filter only if `is_filtered`.
  [[nodiscard]] Results run_over(TimeRange range, Registry registry, Pass pass, bool is_filtered) const;

  /// Adds the members that the page needs before any excerpt.
  void write_outline(JsonWriter& json, std::span<const RowId> rows) const;

  [[nodiscard]] const TraceSet& traces() const { return traces_; }
  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] TimeRange range() const { return summary_.range; }
  /// Whether the summary is that of a large trace's report: coarse, and without some kinds.
  [[nodiscard]] bool is_sparing() const { return !summary_.kinds[LaneKind::events]; }
  /// On the page, times count from the trace's first event.
  [[nodiscard]] Time origin() const { return origin_; }

 private:
  TraceSet traces_;
  Time origin_;
  unsigned threads_;
  SpanEvents spans_;
  Selection selection_;
  kernel::Checkpoints checkpoints_;
  Collection summary_;
  Rows rows_;
};

/// How much of the traces lies in a range, if each block's bytes are spread evenly over its time.
std::uint64_t bytes_in(const TraceSet& traces, TimeRange range);

/// One object. Its boxes are in lanes of numbers, which timeline/excerpts.js reads.
void write_excerpt(JsonWriter& json, const Timeline& timeline, const Excerpt& excerpt);

}  // namespace tracebraid::timeline
