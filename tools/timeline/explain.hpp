#pragma once

#include "tools/timeline/timeline.hpp"

/// What the page shows of a wait, a span or any other box that the user has chosen.
namespace tracebraid::timeline {

/// One object: the critical path of a thread's row in that time, and a sentence that explains it.
void write_critical_path(JsonWriter& json, const Timeline& timeline, RowId row, TimeRange range,
                         const std::stop_token& stop);
/// One object: the first events of a row in that time. A thread's include those that wake it and switch to it.
void write_events(JsonWriter& json, const Timeline& timeline, RowId row, TimeRange range, const std::stop_token& stop);

/// An array of some steps of a table that `kernel::add_path_table` has made. Their times count from `begin`.
void write_steps(JsonWriter& json, const Rows& rows, const Table& paths, std::span<const std::size_t> steps,
                 Time begin);

/// Empty if the table has no such column, or the cell no such value.
template <class T>
std::optional<T> value_in(const Table& table, std::size_t row, std::string_view column) {
  const auto index = table.column(column);
  const T* const value = index ? std::get_if<T>(&table.rows[row][*index]) : nullptr;
  return value != nullptr ? std::optional{*value} : std::nullopt;
}

}  // namespace tracebraid::timeline
