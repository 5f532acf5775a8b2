#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tracebraid/table.hpp>
#include <tracebraid/trace.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// About the events that the time range and the filter let through.
struct Summary {
  std::uint64_t events = 0;
  std::uint64_t lost_events = 0;  ///< Those that the tracer counted.
  std::optional<TimeRange> span;  ///< The least and the greatest time.
  std::uint64_t steps_back = 0;   ///< Events that are earlier than the one before them in their tracefile. Not saved.

  void add(const Summary& other);
};

/// One pass that results cover. It is what keeps a run from being counted twice, or a part from passing for a whole.
struct CoveredRun {
  std::vector<std::string> traces{};
  /// Equal for passes over the same recording at the same place. Empty if release 0.1.0 saved the run.
  std::string recording{};
  std::optional<TimeRange> range{};  ///< What was asked for: `TimeRange{}` is the whole. Nothing if it was not saved.
  std::optional<TimeRange> span{};   ///< Of its events.
  bool has_holes = false;            ///< Events are lost or damaged, so counts and maxima are lower bounds.

  [[nodiscard]] bool is_part() const { return range && *range != TimeRange{}; }
};

/// What a pass found. It holds no reference to the traces.
struct Results {
  Summary summary;
  std::deque<Table> tables;
  std::vector<Gap> gaps;              ///< Losses and damage, in time order. Their `tracefile` is null.
  std::vector<std::string> findings;  ///< What matters most, in plain sentences. Shown first.
  std::vector<std::string> notes;     ///< What limits the figures.
  std::vector<std::string> traces;    ///< What was read.
  std::uint64_t runs = 1;             ///< How many passes these results add up.
  /// The hooks, options and limits of the pass. Only results that agree in these can be added up.
  std::map<std::string, std::string> settings;
  std::optional<Time> stopped_at;   ///< The time of the last event, if the pass was ended early.
  std::vector<CoveredRun> covered;  ///< The passes, each with its range.
  std::string release;              ///< Of Tracebraid; the oldest, if several. Empty for what 0.1.0 saved.
  bool is_partial = false;    ///< A hook sets this if the recording leaves out some CPUs, threads or times by design.
  bool counts_ticks = false;  ///< The clock's rate is unknown, so each `Time` here is a count of ticks.
  std::size_t top = 0;        ///< `Pass::top`.

  /// Records that these are the results of one pass over `range`, and adds the traces' notes. Call it once, when all
  /// tables are there: on a clock that counts ticks, it also turns their times into ticks.
  void cover(const TraceSet& read, TimeRange range);

  /// Adds a table. Throws `Error` if the name is taken.
  template <class... T>
  TableWriter<T...> table(std::string_view name, const Column<T>&... columns) {
    return TableWriter<T...>{add_table(name, {columns.info...})};
  }
  Table& add_table(std::string_view name, std::vector<ColumnInfo> columns);

  /// Null if there is no such table, or if the trace could not fill it.
  [[nodiscard]] const Table* find(std::string_view name) const;
  /// Throws `UsageError` where `find` returns null.
  [[nodiscard]] const Table& at(std::string_view name) const;
  [[nodiscard]] bool damaged() const;
};

}  // namespace tracebraid

#pragma GCC visibility pop
