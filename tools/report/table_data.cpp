#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <tracebraid/output.hpp>
#include <tracebraid/text.hpp>

#include "tools/report/page_data.hpp"

namespace tracebraid::tools {
namespace {

constexpr std::size_t most_rows = 2000;
constexpr std::size_t most_histograms = 200;

std::string_view unit_name(Unit unit) {
  if (unit == Unit::nanoseconds) return "ns";
  if (unit == Unit::timestamp) return "time";
  return unit == Unit::bytes ? "bytes" : "";
}

/// The page's pictures show all that these hold.
bool is_only_drawn(const Table& table) {
  constexpr std::array names{"cpu_load",        "finding_subjects", "host_gaps",         "interval_events",
                             "interval_hosts",  "interval_levels",  "interval_selected", "interval_threads",
                             "interval_totals", "interval_waits",   "path_pictures",     "shared_tids",
                             "whole_load"};
  return std::ranges::count(names, table.name) != 0;
}

/// A number, where JavaScript can hold it exactly and show it right; otherwise its text.
void write_cell(JsonWriter& json, const Cell& cell, const ColumnInfo& column, Time origin) {
  const auto* const whole = std::get_if<std::int64_t>(&cell);
  const bool has_own_form = column.unit == Unit::address || column.unit == Unit::device;
  if (std::holds_alternative<std::monostate>(cell)) {
    json.null();
  } else if (const auto* real = std::get_if<double>(&cell)) {
    json.value(*real);
  } else if (whole != nullptr && column.unit == Unit::timestamp) {
    json.value((std::clamp(Time{*whole}, earliest, latest) - origin).count());
  } else if (whole != nullptr && !has_own_form && std::abs(as_number(cell)) < 0x1p53) {
    json.value(*whole);
  } else {
    json.value(format_cell(cell, column));
  }
}

/// An array of `write(json, index)` for up to `count` items, as many as there is room for.
std::string array_within(std::size_t room_bytes, std::size_t count, const auto& write) {
  constexpr std::size_t escape_bytes = 5;  // What `page_data` adds for each "<".
  std::string text;
  JsonWriter json{text};
  json.begin_array();
  std::size_t used = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t before = text.size();
    write(json, index);
    const std::string_view added = std::string_view{text}.substr(before);
    used += added.size() + (escape_bytes * static_cast<std::size_t>(std::ranges::count(added, '<')));
    if (used <= room_bytes) continue;
    text.resize(before);
    break;
  }
  json.end_array();
  return text;
}

/// Its counts are by power of two: entry n holds the values of n bits.
void write_series(JsonWriter& json, const std::string& label, const Histogram& histogram) {
  std::vector<std::uint64_t> counts(static_cast<std::size_t>(std::bit_width(histogram.max())) + 1);
  for (const auto& bucket : histogram.buckets())
    counts[static_cast<std::size_t>(std::bit_width(bucket.low))] += bucket.count;
  json.begin_object().member("label", label).key("counts").array(counts).member("p50", histogram.quantile(0.5));
  json.member("p99", histogram.quantile(0.99)).member("max", histogram.max()).end_object();
}

std::string label_of(const Table& table, std::size_t row) {
  std::string label;
  for (const ColumnInfo& column : table.columns) {
    const bool is_name = column.combine == Combine::key || column.combine == Combine::local;
    if (!is_name || (column.name == "tid" && table.column("comm"))) continue;
    label += " " + text_in(table, row, column.name);
    if (column.name == "comm" && table.column("tid")) label += " (" + text_in(table, row, "tid") + ")";
  }
  return std::string{trimmed(label)};
}

void write_distribution(JsonWriter& json, const Table& table, std::size_t column, std::size_t room_bytes) {
  Histogram all;
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const Histogram* const histogram = histogram_in(table.rows[row][column]);
    if (histogram == nullptr || histogram->count() == 0) continue;
    all.merge(*histogram);
    rows.push_back(row);
  }
  if (rows.empty()) return;
  const bool is_only_one = std::ranges::count(table.columns, Combine::distribution, &ColumnInfo::combine) == 1;
  const std::string title =
      (table.title.empty() ? table.name : table.title) + (is_only_one ? "" : ": " + table.columns[column].name);
  json.begin_object().member("title", printable(title)).member("unit", unit_name(table.columns[column].unit));
  json.member("total", rows.size()).key("all");
  // The figures of two hosts are not added up.
  table.column("host") ? static_cast<void>(json.null()) : write_series(json, "All", all);
  json.key("series").raw(
      array_within(room_bytes, std::min(rows.size(), most_histograms), [&](JsonWriter& out, std::size_t index) {
        write_series(out, label_of(table, rows[index]), *histogram_in(table.rows[rows[index]][column]));
      }));
  json.end_object();
}

void write_table(JsonWriter& json, const Table& table, Time origin, std::size_t room_bytes) {
  json.begin_object().member("name", printable(table.name)).member("title", printable(table.title));
  json.member("total", table.rows.size()).member("isData", table.prominence == Prominence::data);
  const auto columns = shown_columns(table);
  json.key("columns").begin_array();
  for (const ColumnInfo& column : columns) {
    json.begin_object().member("name", printable(column.name)).member("unit", unit_name(column.unit));
    json.member("isCount", column.combine == Combine::sum).member("isKey", column.combine == Combine::key);
    json.member("isMain", !table.order.empty() && table.order.front() == "-" + column.name).end_object();
  }
  json.end_array().key("rows");
  json.raw(array_within(room_bytes, std::min(table.rows.size(), most_rows), [&](JsonWriter& out, std::size_t index) {
    const Row row = shown_row(table, table.rows[index]);
    out.begin_array();
    for (std::size_t place = 0; place < row.size(); ++place) write_cell(out, row[place], columns[place], origin);
    out.end_array();
  }));
  json.end_object();
}

}  // namespace

void write_tables(JsonWriter& json, const Results& results, Time origin, std::size_t room_bytes) {
  // A table or a menu with few rows needs next to no room, so the others share it.
  constexpr std::size_t few_rows = 20;
  constexpr std::size_t least_bytes = 8000;
  std::vector<const Table*> tables;
  std::size_t shares = 1;
  for (const Table& table : results.tables) {
    if (!table.needs.empty() || is_only_drawn(table)) continue;
    tables.push_back(&table);
    if (table.rows.size() > few_rows)
      shares +=
          1 + static_cast<std::size_t>(std::ranges::count(table.columns, Combine::distribution, &ColumnInfo::combine));
  }
  const auto room_for = [&](const Table* table) {
    return table->rows.size() > few_rows ? std::max(room_bytes / shares, least_bytes) : 2 * least_bytes;
  };
  json.key("distributions").begin_array();
  for (const Table* table : tables) {
    for (std::size_t column = 0; column < table->columns.size(); ++column) {
      if (table->columns[column].combine == Combine::distribution)
        write_distribution(json, *table, column, room_for(table));
    }
  }
  json.end_array().key("tables").begin_array();
  for (const Table* table : tables) write_table(json, *table, origin, room_for(table));
  json.end_array();
}

}  // namespace tracebraid::tools
