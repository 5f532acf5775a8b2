#include <fmt/format.h>

#include <cmath>
#include <tracebraid/output.hpp>
#include <tracebraid/text.hpp>
#include <utility>

#include "engine/results/cells.hpp"
#include "engine/results/saved_format.hpp"

// Rows are written as they come, not built into a document first: a table can have millions.
namespace tracebraid {
namespace {

std::string json(std::string_view text) {
  std::string quoted;
  append_json_string(quoted, text);
  return quoted;
}

template <class Items, class Spell>
std::string list(const Items& items, const Spell& spell, std::string_view separator = ", ") {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : separator).append(spell(item));
  return text;
}

std::string strings(const std::vector<std::string>& items) { return "[" + list(items, json) + "]"; }

std::string value(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return json(*text);
  if (const Histogram* histogram = histogram_in(cell)) {
    const auto pair = [](const Histogram::Bucket& bucket) { return fmt::format("[{},{}]", bucket.low, bucket.count); };
    return fmt::format(R"({{"min": {}, "max": {}, "total": {}, "buckets": [{}]}})", histogram->min(), histogram->max(),
                       histogram->total(), list(histogram->buckets(), pair, ","));
  }
  std::string number;
  if (std::isfinite(as_number(cell))) append_number(number, cell);
  // A real must read back as a real.
  if (std::holds_alternative<double>(cell) && !number.empty() && number.find_first_of(".e") == std::string::npos)
    number += ".0";
  return number.empty() ? "null" : number;
}

std::string moment(Time time) { return time == earliest || time == latest ? "null" : std::to_string(time.count()); }

template <class Names, class Enumeration>
std::string word(const Names& names, Enumeration which) {
  return json(names[static_cast<std::size_t>(which)]);
}

std::string gap_object(const Gap& gap) {
  return fmt::format(
      R"({{"kind": {}, "file": {}, "offset": {}, "cpu": {}, "begin_ns": {}, "end_ns": {}, "lost": {}, "cause": {}}})",
      word(saved::gap_kinds, gap.kind), json(gap.file), gap.offset_bytes, value(to_cell(gap.cpu)), moment(gap.begin),
      moment(gap.end), value(to_cell(gap.lost)), json(gap.cause));
}

std::string schema(const Table& table) {
  const auto column = [](const ColumnInfo& info) {
    return fmt::format(R"({{"name": {}, "combine": {}, "unit": {}}})", json(info.name),
                       word(saved::combines, info.combine), word(saved::units, info.unit));
  };
  return fmt::format(R"({}: {{"title": {}, "order": {}, "keep": {}, "prominence": {}, "needs": {}, "columns": [{}]}})",
                     json(table.name), json(table.title), strings(table.order), table.keep,
                     word(saved::prominences, table.prominence), json(table.needs), list(table.columns, column));
}

void write_rows(std::ostream& out, const Table& table) {
  out << json(table.name) << ": [";
  std::string line;
  for (const Row& row : table.rows) {
    line = &row == table.rows.data() ? "\n      {" : ",\n      {";
    const auto add = [&line](std::string_view name, const Cell& cell) {
      if (!line.ends_with('{')) line += ", ";
      append_json_string(line, name);
      line.append(": ").append(value(cell));
    };
    for (std::size_t index = 0; index < row.size(); ++index) {
      const ColumnInfo& column = table.columns[index];
      if (column.combine == Combine::distribution) {
        for (const Quantile& quantile : quantiles)
          add(quantile_name(table, column, quantile), quantile_of(row[index], quantile));
      }
      add(column.name, row[index]);
    }
    out << line << '}';
  }
  out << ']';
}

}  // namespace

void write_json(std::ostream& out, const Results& results) {
  const Summary& summary = results.summary;
  const TimeRange span = summary.span.value_or(TimeRange{});
  const auto setting = [](const auto& entry) { return json(entry.first) + ": " + json(entry.second); };
  out << fmt::format(R"({{
  "format": {},
  "version": {},
  "summary": {{"events": {}, "lost_events": {}, "first_ns": {}, "last_ns": {}, "damaged": {}, "runs": {}}},
  "traces": {},
  "settings": {{{}}},
  "findings": {},
  "notes": {},
  "gaps": [{}],
  "schema": {{
    {}}},
  "tables": {{)",
                     json(saved::format), saved::version, summary.events, summary.lost_events, moment(span.begin),
                     moment(span.end), results.damaged(), results.runs, strings(results.traces),
                     list(results.settings, setting), strings(results.findings), strings(results.notes),
                     list(results.gaps, gap_object, ",\n    "), list(results.tables, schema, ",\n    "));
  const char* separator = "\n    ";
  for (const Table& table : results.tables) {
    if (!table.needs.empty()) continue;
    out << std::exchange(separator, ",\n    ");
    write_rows(out, table);
  }
  out << "}\n}\n";
}

}  // namespace tracebraid
