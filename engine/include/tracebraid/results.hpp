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

namespace tracebraid {

/// About the events that the time range and the filter let through.
struct Summary {
  std::uint64_t events = 0;
  std::uint64_t lost_events = 0;  ///< Those that the tracer counted.
  std::optional<TimeRange> span;  ///< The least and the greatest time.

  void add(const Summary& other);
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
  std::optional<Time> stopped_at;  ///< The time of the last event, if the pass was ended early.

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
