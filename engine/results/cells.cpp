#include "engine/results/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tracebraid/output.hpp>
#include <tracebraid/text.hpp>

#include "engine/results/row_output.hpp"

namespace tracebraid {
namespace {

constexpr int minor_bits = 20;

std::optional<std::uint64_t> bits_of(const Cell& cell) {
  if (const auto* large = std::get_if<std::uint64_t>(&cell)) return *large;
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return static_cast<std::uint64_t>(*integer);
  return std::nullopt;
}

bool shows_count(const Table& table) {
  return std::ranges::none_of(table.columns, [](const ColumnInfo& column) {
    return column.name == "count" || column.name.ends_with("_count");
  });
}

bool shows_maximum(const Table& table, const ColumnInfo& distribution) {
  return std::ranges::none_of(table.columns, [&](const ColumnInfo& column) {
    return (column.combine == Combine::maximum && column.unit == distribution.unit) ||
           (column.name.find("max") != std::string::npos && column.name == figure_name(table, distribution, "max"));
  });
}

}  // namespace

std::string figure_name(const Table& table, const ColumnInfo& column, std::string_view figure) {
  const bool is_only_one = std::ranges::count(table.columns, Combine::distribution, &ColumnInfo::combine) == 1;
  if (column.unit != Unit::nanoseconds && column.unit != Unit::ticks) return fmt::format("{}_{}", column.name, figure);
  const std::string_view suffix = column.unit == Unit::ticks ? "_ticks" : "_ns";
  const std::string_view stem = std::string_view{column.name}.substr(0, column.name.rfind(suffix));
  return is_only_one ? fmt::format("{}{}", figure, suffix) : fmt::format("{}_{}{}", stem, figure, suffix);
}

Cell quantile_of(const Cell& cell, const Quantile& quantile) {
  const Histogram* const histogram = histogram_in(cell);
  return histogram == nullptr || histogram->count() == 0 ? Cell{} : to_cell(histogram->quantile(quantile.fraction));
}

void append_number(std::string& out, const Cell& cell) {
  std::visit(
      [&out]<class T>(const T& value) {
        if constexpr (std::is_arithmetic_v<T>) out += fmt::to_string(value);
      },
      cell);
}

std::vector<ColumnInfo> shown_columns(const Table& table) {
  std::vector<ColumnInfo> columns;
  for (const ColumnInfo& column : table.columns) {
    if (column.combine != Combine::distribution) {
      columns.push_back(column);
      continue;
    }
    if (shows_count(table)) {
      const bool is_only_one = std::ranges::count(table.columns, Combine::distribution, &ColumnInfo::combine) == 1;
      columns.push_back({is_only_one ? "count" : column.name + "_count", Combine::sum, Unit::none});
    }
    for (const Quantile& quantile : quantiles)
      columns.push_back({figure_name(table, column, quantile.name), Combine::local, column.unit});
    if (shows_maximum(table, column))
      columns.push_back({figure_name(table, column, "max"), Combine::maximum, column.unit});
  }
  return columns;
}

Row shown_row(const Table& table, const Row& row) {
  Row shown;
  shown.reserve(row.size() + quantiles.size() + 1);
  for (std::size_t index = 0; index < row.size(); ++index) {
    if (table.columns[index].combine != Combine::distribution) {
      shown.push_back(row[index]);
      continue;
    }
    const Histogram* const histogram = histogram_in(row[index]);
    if (shows_count(table)) shown.push_back(histogram == nullptr ? Cell{} : to_cell(histogram->count()));
    for (const Quantile& quantile : quantiles) shown.push_back(quantile_of(row[index], quantile));
    if (shows_maximum(table, table.columns[index])) shown.push_back(quantile_of(row[index], {"max", 1}));
  }
  return shown;
}

std::string format_cell(const Cell& cell, const ColumnInfo& column) {
  if (const auto* text = std::get_if<std::string>(&cell)) return printable(*text);
  if (std::holds_alternative<std::monostate>(cell)) return "-";
  if (column.unit == Unit::bytes) return format_bytes(as_number(cell));
  const auto* const integer = std::get_if<std::int64_t>(&cell);
  if (const auto bits = bits_of(cell); bits && column.unit == Unit::address) return fmt::format("{:#x}", *bits);
  if (integer != nullptr && column.unit == Unit::device)
    return fmt::format("{}:{}", *integer >> minor_bits, *integer & ((1 << minor_bits) - 1));
  if (integer != nullptr && *integer >= 0 && column.unit == Unit::ticks)
    return format_count(static_cast<std::uint64_t>(*integer));
  if (integer != nullptr && column.unit == Unit::timestamp) return format_seconds(Time{*integer});
  if (integer != nullptr && column.unit == Unit::nanoseconds) return format_duration(Time{*integer});
  if (integer != nullptr && *integer >= 0 && column.combine == Combine::sum)
    return format_count(static_cast<std::uint64_t>(*integer));
  if (const auto* real = std::get_if<double>(&cell))
    return fmt::format(fmt::runtime(std::abs(*real) < 1000 ? "{:.4g}" : "{:.0f}"), *real);
  std::string number;
  append_number(number, cell);
  return number;
}

std::string describe(const Gap& gap, bool counts_ticks) {
  const auto moment = [counts_ticks](Time time) {
    return counts_ticks ? fmt::format("tick {}", time.count()) : format_seconds(time) + " s";
  };
  if (gap.spares_events) return printable(fmt::format("{}: at byte {}: {}", gap.file, gap.offset_bytes, gap.cause));
  const std::string whose = gap.cpu ? fmt::format("CPU {}", *gap.cpu) : "its events";
  const std::string from = gap.begin == earliest ? "the start" : moment(gap.begin);
  const std::string until = gap.end == latest ? "the end" : moment(gap.end);
  const std::string effect =
      gap.damaged() ? "the results leave out " + whose : whose + (gap.cpu ? " has holes" : " have holes");
  return printable(
      fmt::format("{}: at byte {}: {}; {} from {} to {}", gap.file, gap.offset_bytes, gap.cause, effect, from, until));
}

void write_csv(std::ostream& out, const Table& table, bool for_terminal) {
  const auto append_text = [for_terminal](std::string& line, const std::string& text) {
    for_terminal ? append_csv_text(line, printable(text)) : append_csv_text(line, text);
  };
  const auto columns = shown_columns(table);
  std::string heading;
  for (const ColumnInfo& column : columns) {
    if (&column != columns.data()) heading += ',';
    append_text(heading, column.name);
  }
  out << heading << '\n';
  write_each_row(out, table.rows, [&](const Row& row, std::string& lines) {
    const Row shown = shown_row(table, row);
    for (std::size_t index = 0; index < shown.size(); ++index) {
      const Cell& cell = shown[index];
      if (index != 0) lines += ',';
      if (const auto* text = std::get_if<std::string>(&cell)) {
        append_text(lines, *text);
      } else if (columns[index].unit == Unit::address && bits_of(cell)) {
        // As decimals, programs take addresses for reals and round them.
        lines += format_cell(cell, columns[index]);
      } else {
        append_number(lines, cell);
      }
    }
    lines += '\n';
  });
}

}  // namespace tracebraid
