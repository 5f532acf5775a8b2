#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tracebraid/histogram.hpp>
#include <tracebraid/time.hpp>
#include <tuple>
#include <variant>
#include <vector>

namespace tracebraid {

/// What becomes of a column when the results of several runs are added up.
enum class Combine : std::uint8_t {
  key,  ///< Rows whose keys are equal become one.
  sum,
  minimum,
  maximum,
  distribution,
  local,  ///< Means something only in its own run, as a thread id does, and is dropped.
};

enum class Unit : std::uint8_t { none, nanoseconds, timestamp, bytes };

struct ColumnInfo {
  std::string name;
  Combine combine = Combine::key;
  Unit unit = Unit::none;

  /// The unit follows from a name that ends in `_ns` or `bytes`.
  static ColumnInfo named(std::string_view name, Combine combine);
  bool operator==(const ColumnInfo&) const = default;
};

/// `std::uint64_t` holds only what `std::int64_t` cannot, so that each number has one form.
using Cell =
    std::variant<std::monostate, std::int64_t, std::uint64_t, double, std::string, std::shared_ptr<const Histogram>>;
using Row = std::vector<Cell>;

/// How much room a table gets where there is little, as in the default text output.
enum class Prominence : std::uint8_t { summary, detail, data };

struct Table {
  std::string name;
  std::string title;
  std::vector<ColumnInfo> columns;
  std::vector<Row> rows;
  std::vector<std::string> order;  ///< Column names, each with a leading `-` to descend.
  std::size_t keep = 0;            ///< If not 0, the table lists this many single cases, the first in its order.
  Prominence prominence = Prominence::summary;
  std::string needs;  ///< If not empty, the trace cannot fill the table, and this is what to record.

  [[nodiscard]] std::optional<std::size_t> column(std::string_view column_name) const;
  /// Throws `Error` if there is no such column.
  [[nodiscard]] const Cell& at(std::size_t row, std::string_view column_name) const;
  void remove_column(std::string_view column_name);
  /// Puts the rows in `order`, breaking ties by the other columns, and cuts them to `keep`.
  void sort();
};

/// The value of a numeric cell, and 0 for any other.
double as_number(const Cell& cell);
/// Null unless the cell holds a distribution.
inline const Histogram* histogram_in(const Cell& cell) {
  const auto* const held = std::get_if<std::shared_ptr<const Histogram>>(&cell);
  return held == nullptr ? nullptr : held->get();
}
/// Empty cells, then numbers by value, then strings by their bytes.
int compare(const Cell& left, const Cell& right);

inline Cell to_cell(Time value) { return value.count(); }
inline Cell to_cell(double value) { return value; }
inline Cell to_cell(std::string_view value) { return std::string{value}; }
inline Cell to_cell(const Histogram& value) { return std::make_shared<const Histogram>(value); }
template <std::integral T>
Cell to_cell(T value) {
  const auto narrowed = static_cast<std::int64_t>(value);
  return std::is_unsigned_v<T> && narrowed < 0 ? Cell{static_cast<std::uint64_t>(value)} : Cell{narrowed};
}
template <class T>
Cell to_cell(const std::optional<T>& value) {
  return value ? to_cell(*value) : Cell{};
}

/// A column whose cells are of type `T`: an integer, `double`, `Time`, a string, or a `std::optional` of one.
template <class T>
struct Column {
  ColumnInfo info;

  [[nodiscard]] Column in(Unit unit) const { return {{info.name, info.combine, unit}}; }
};

template <class T>
Column<T> key(std::string_view name) {
  return {ColumnInfo::named(name, Combine::key)};
}
template <class T>
Column<T> sum(std::string_view name) {
  static_assert(!std::floating_point<T>, "a sum of reals depends on its order: use an integer and a smaller unit");
  return {ColumnInfo::named(name, Combine::sum)};
}
template <class T>
Column<T> minimum(std::string_view name) {
  return {ColumnInfo::named(name, Combine::minimum)};
}
template <class T>
Column<T> maximum(std::string_view name) {
  return {ColumnInfo::named(name, Combine::maximum)};
}
template <class T>
Column<T> local(std::string_view name) {
  return {ColumnInfo::named(name, Combine::local)};
}
/// Shown as its p50, p99 and p99.9.
inline Column<Histogram> distribution(std::string_view name) {
  return {ColumnInfo::named(name, Combine::distribution)};
}

/// Fills a table. It lasts as long as the `Results` that made it.
template <class... T>
class TableWriter {
 public:
  explicit TableWriter(Table& table) : table_{&table} {}

  TableWriter& add(const T&... cells) {
    Row& row = table_->rows.emplace_back();
    row.reserve(sizeof...(cells));
    (row.push_back(to_cell(cells)), ...);
    return *this;
  }
  /// From pairs or tuples, such as the entries of a map.
  TableWriter& add_rows(const std::ranges::range auto& rows) {
    for (const auto& row : rows) std::apply([this](const auto&... cells) { this->add(cells...); }, row);
    return *this;
  }

  TableWriter& title(std::string text) {
    table_->title = std::move(text);
    return *this;
  }
  /// The default is the first summed column, descending.
  TableWriter& order_by(std::vector<std::string> columns) {
    table_->order = std::move(columns);
    return *this;
  }
  /// Makes this a list of single cases, such as the worst ones: combining keeps the first `count` of all runs.
  TableWriter& keep(std::size_t count) {
    table_->keep = count;
    return *this;
  }
  TableWriter& prominence(Prominence value) {
    table_->prominence = value;
    return *this;
  }
  /// Unless `recorded`, the table is left out, with a line that says to record `events`.
  TableWriter& needs(bool recorded, std::string_view events) {
    table_->needs = recorded ? "" : events;
    return *this;
  }

 private:
  Table* table_;
};

}  // namespace tracebraid
