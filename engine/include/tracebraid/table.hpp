#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tracebraid/histogram.hpp>
#include <tracebraid/internal/members.hpp>
#include <tracebraid/time.hpp>
#include <tuple>
#include <variant>
#include <vector>

#pragma GCC visibility push(default)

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

/// How a column's numbers are shown to people. JSON always has the number itself.
enum class Unit : std::uint8_t {
  none,
  nanoseconds,
  timestamp,
  bytes,
  address,     ///< In hexadecimal, in CSV too.
  device,      ///< A number as the kernel packs it, with 20 bits for the minor. Shown as `254:0`.
  ticks,       ///< What `nanoseconds` becomes on a clock whose rate is unknown.
  tick_stamp,  ///< What `timestamp` becomes on such a clock.
};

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
  /// What is known of the rows that `TableWriter::cut_to` has dropped.
  struct Cut {
    std::size_t rows_kept = 0;  ///< 0 keeps all.
    std::uint64_t rows_dropped = 0;
    double total_dropped = 0;  ///< Of the first column in `order`.
  };

  std::string name;
  std::string title;
  std::vector<ColumnInfo> columns;
  std::vector<Row> rows;
  std::vector<std::string> order;  ///< Column names, each with a leading `-` to descend.
  std::size_t keep = 0;            ///< If not 0, the table lists this many single cases, the first in its order.
  Prominence prominence = Prominence::summary;
  std::string needs;                ///< If not empty, the trace cannot fill the table, and this is what to record.
  std::uint64_t unfilled_runs = 0;  ///< In added-up results: how many runs could not fill it, though others did.
  Cut cut;

  [[nodiscard]] std::optional<std::size_t> column(std::string_view column_name) const;
  /// Throws `Error` if there is no such column.
  [[nodiscard]] const Cell& at(std::size_t row, std::string_view column_name) const;
  void remove_column(std::string_view column_name);
  /// Puts the rows in `order`, breaking ties by the other columns, and cuts them to `keep` or `cut.rows_kept`.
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
  static_assert(
      requires(const T& value) { to_cell(value); },
      "a column holds an integer, double, Time, string or Histogram, or a std::optional of one");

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
/// Shown as its p50, p99 and p99.9, with its count and maximum unless the table has columns for those.
inline Column<Histogram> distribution(std::string_view name) {
  return {ColumnInfo::named(name, Combine::distribution)};
}

namespace detail {

template <class T>
auto cells_in(const T& value) {
  constexpr auto joined = [](const auto&... members) { return std::tuple_cat(cells_in(members)...); };
  if constexpr (TupleLike<T>) {
    return std::apply(joined, value);
  } else if constexpr (std::is_class_v<T> && std::is_aggregate_v<T>) {
    return std::apply(joined, members_of(value));
  } else {
    return std::tie(value);
  }
}

}  // namespace detail

/// Fills a table. It lasts as long as the `Results` that made it.
template <class... T>
class TableWriter {
 public:
  explicit TableWriter(Table& table) : table_{&table} {}

  TableWriter& add(const T&... cells) {
    Row& row = table_->rows.emplace_back();
    row.reserve(sizeof...(cells));
    (row.push_back(to_cell(cells)), ...);
    if (const std::size_t kept = table_->cut.rows_kept;
        kept != 0 && table_->rows.size() / 2 >= std::max(kept, least_batch))
      table_->sort();
    return *this;
  }
  /// Chosen only for a wrong row, so that the compiler's error is one sentence.
  template <class... Given>
    requires(!std::is_invocable_v<void(const T&...), const Given&...>)
  TableWriter& add(const Given&... /*cells*/) {
    static_assert(sizeof...(Given) == sizeof...(T), "a row needs one value for each column of its table");
    static_assert(sizeof...(Given) != sizeof...(T), "each value of a row must have the type of its column");
    return *this;
  }
  /// From a map's entries, or any other pairs, tuples or plain structs. One within another gives a cell for each of its
  /// members, so a key can fill several columns.
  template <std::ranges::range Rows>
  TableWriter& add_rows(const Rows& rows) {
    for (const auto& row : rows)
      std::apply([this](const auto&... cells) { this->add(cells...); }, detail::cells_in(row));
    return *this;
  }

  TableWriter& title(std::string_view text) {
    table_->title = text;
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
  /// For a table that can have millions of rows: given `Results::top`, it drops those that will not be shown as they
  /// come. Call it after `order_by` and before `add`.
  TableWriter& cut_to(std::size_t count) {
    table_->cut.rows_kept = count;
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
  static constexpr std::size_t least_batch = 64;

  Table* table_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
