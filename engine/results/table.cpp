#include <fmt/core.h>

#include <algorithm>
#include <tracebraid/error.hpp>
#include <tracebraid/results.hpp>
#include <tracebraid/text.hpp>

#include "engine/results/row_sort.hpp"

namespace tracebraid {
namespace {

template <class T>
int compare_as(const Cell& left, const Cell& right) {
  const T& one = std::get<T>(left);
  const T& other = std::get<T>(right);
  return one < other ? -1 : static_cast<int>(other < one);
}

std::size_t index_of(const Table& table, std::string_view column) {
  const auto index = table.column(column);
  if (!index) throw Error{fmt::format(R"(table "{}" has no column "{}")", table.name, column)};
  return *index;
}

}  // namespace

ColumnInfo ColumnInfo::named(std::string_view name, Combine combine) {
  Unit unit = Unit::none;
  if (name.ends_with("_ns")) unit = Unit::nanoseconds;
  if (name.ends_with("bytes")) unit = Unit::bytes;
  return {std::string{name}, combine, unit};
}

double as_number(const Cell& cell) {
  return std::visit(
      []<class T>(const T& value) {
        if constexpr (std::is_arithmetic_v<T>) {
          return static_cast<double>(value);
        } else {
          return 0.0;
        }
      },
      cell);
}

int compare(const Cell& left, const Cell& right) {
  if (left.index() != right.index()) return left.index() < right.index() ? -1 : 1;
  if (std::holds_alternative<std::int64_t>(left)) return compare_as<std::int64_t>(left, right);
  if (std::holds_alternative<std::uint64_t>(left)) return compare_as<std::uint64_t>(left, right);
  if (std::holds_alternative<std::string>(left)) return compare_as<std::string>(left, right);
  if (const auto* real = std::get_if<double>(&left)) {
    const auto order = std::strong_order(*real, std::get<double>(right));
    return std::is_lt(order) ? -1 : static_cast<int>(std::is_gt(order));
  }
  return 0;
}

std::optional<std::size_t> Table::column(std::string_view column_name) const {
  const auto found = std::ranges::find(columns, column_name, &ColumnInfo::name);
  return found == columns.end() ? std::nullopt : std::optional{static_cast<std::size_t>(found - columns.begin())};
}

const Cell& Table::at(std::size_t row, std::string_view column_name) const {
  return rows.at(row)[index_of(*this, column_name)];
}

void Table::remove_column(std::string_view column_name) {
  const auto index = static_cast<std::ptrdiff_t>(index_of(*this, column_name));
  std::erase_if(order, [&](std::string_view by) { return by.substr(by.starts_with('-') ? 1 : 0) == column_name; });
  columns.erase(columns.begin() + index);
  for (Row& row : rows) row.erase(row.begin() + index);
}

void Table::sort() {
  if (const auto summed = std::ranges::find(columns, Combine::sum, &ColumnInfo::combine);
      order.empty() && summed != columns.end()) {
    order = {"-" + summed->name};
  }
  std::vector<Criterion> criteria;
  for (const std::string_view by : order) {
    const bool descends = by.starts_with('-');
    criteria.push_back({index_of(*this, by.substr(descends ? 1 : 0)), descends});
  }
  for (std::size_t index = 0; index < columns.size(); ++index) criteria.push_back({index, false});
  sort_rows(rows, criteria);
  if (keep != 0 && rows.size() > keep) rows.resize(keep);
  for (; cut.rows_kept != 0 && rows.size() > cut.rows_kept; rows.pop_back()) {
    ++cut.rows_dropped;
    cut.total_dropped += as_number(rows.back()[criteria.front().column]);
  }
}

void Summary::add(const Summary& other) {
  events += other.events;
  lost_events += other.lost_events;
  steps_back += other.steps_back;
  if (!other.span) return;
  span = span ? TimeRange{std::min(span->begin, other.span->begin), std::max(span->end, other.span->end)} : other.span;
}

Table& Results::add_table(std::string_view name, std::vector<ColumnInfo> columns) {
  // The name also names a file when tables are written as CSV.
  if (name.empty() || name.starts_with('.') || name.find('/') != std::string_view::npos) {
    throw Error{fmt::format("\"{}\" cannot be the name of a table", name)};
  }
  if (std::ranges::find(tables, name, &Table::name) != tables.end()) {
    throw Error{fmt::format("there are two tables named \"{}\"", name)};
  }
  Table& added = tables.emplace_back();
  added.name = name;
  added.columns = std::move(columns);
  return added;
}

const Table* Results::find(std::string_view name) const {
  const auto found = std::ranges::find(tables, name, &Table::name);
  return found == tables.end() || !found->needs.empty() ? nullptr : &*found;
}

const Table& Results::at(std::string_view name) const {
  std::vector<std::string> names;
  for (const Table& one : tables) {
    if (one.name == name && one.needs.empty()) return one;
    if (one.name == name)
      throw UsageError{fmt::format("this trace cannot fill table \"{}\": record {}", name, one.needs)};
    names.push_back(one.name);
  }
  throw UsageError{fmt::format("there is no table named \"{}\"{}", name, suggestion(name, names))};
}

bool Results::damaged() const { return std::ranges::any_of(gaps, &Gap::damaged); }

}  // namespace tracebraid
