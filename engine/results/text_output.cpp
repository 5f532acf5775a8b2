#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>
#include <tracebraid/output.hpp>
#include <tracebraid/text.hpp>
#include <utility>

namespace tracebraid {
namespace {

constexpr std::size_t most_cell_width = 64;

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

/// The middle goes, since both the start of a name and the end of a path tell what it is.
std::string shortened(const std::string& text) {
  const auto byte_of = [&text](std::size_t character) {
    std::size_t index = 0;
    while ((text[index] & 0xC0) == 0x80 || character-- > 0) ++index;
    return index;
  };
  constexpr std::size_t head = most_cell_width / 3;
  return text.substr(0, byte_of(head)) + "…" + text.substr(byte_of(width_of(text) - (most_cell_width - head - 1)));
}

std::string bar(double share, int width) {
  constexpr std::array<std::string_view, 8> eighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto length = static_cast<std::size_t>(std::lround(std::clamp(share, 0.0, 1.0) * width * 8));
  std::string text;
  for (std::size_t full = 0; full < length / 8; ++full) text += "█";
  return text.append(eighths[length % 8]);
}

/// Lines of cells, written with their columns aligned.
struct Grid {
  std::vector<bool> to_the_left;
  std::vector<std::vector<std::string>> lines;

  void write(std::ostream& out) const {
    std::vector<std::size_t> widths(to_the_left.size());
    for (const auto& cells : lines) {
      for (std::size_t index = 0; index < cells.size(); ++index)
        widths[index] = std::max(widths[index], width_of(cells[index]));
    }
    for (const auto& cells : lines) {
      std::string line;
      for (std::size_t index = 0; index < cells.size(); ++index) {
        const std::string padding(widths[index] - width_of(cells[index]), ' ');
        line += "  " + (to_the_left[index] ? cells[index] + padding : padding + cells[index]);
      }
      out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
    }
  }
};

std::uint64_t row_count(const Table& table) { return table.rows.size() + table.cut.rows_dropped; }

/// Adds each row's share of the column that ranks the table, if that is a sum.
void add_shares(Grid& grid, const Table& table) {
  const auto index =
      table.order.empty() || !table.order[0].starts_with('-') ? std::nullopt : table.column(table.order[0].substr(1));
  if (!index || table.columns[*index].combine != Combine::sum || row_count(table) < 2) return;
  double total = table.cut.total_dropped;
  for (const Row& row : table.rows) total += as_number(row[*index]);
  if (total <= 0) return;
  grid.to_the_left.insert(grid.to_the_left.end(), {false, true});
  grid.lines[0].emplace_back("share");
  for (std::size_t line = 1; line < grid.lines.size(); ++line) {
    const double share = as_number(table.rows[line - 1][*index]) / total;
    grid.lines[line].insert(grid.lines[line].end(), {fmt::format("{:.1f}%", 100 * share), bar(share, 10)});
  }
}

/// One line for each power of two.
void write_histogram(std::ostream& out, const Histogram& histogram, const ColumnInfo& column) {
  std::map<int, std::uint64_t> octaves;
  for (const auto& bucket : histogram.buckets()) octaves[static_cast<int>(std::bit_width(bucket.low))] += bucket.count;
  if (octaves.empty()) return;
  const auto most = std::ranges::max(octaves | std::views::values);
  Grid grid{{false, false, true}, {}};
  for (int octave = octaves.begin()->first; octave <= octaves.rbegin()->first; ++octave) {
    const std::uint64_t count = octaves[octave];
    const std::uint64_t low = octave == 0 ? 0 : std::uint64_t{1} << (octave - 1);
    grid.lines.push_back({"  from " + format_cell(to_cell(low), column), format_count(count),
                          bar(static_cast<double>(count) / static_cast<double>(most), 40)});
  }
  grid.write(out);
}

void write_histograms(std::ostream& out, const Table& table, std::span<const Row> rows) {
  for (const Row& row : rows) {
    std::string label;
    for (std::size_t index = 0; index < row.size(); ++index) {
      const ColumnInfo& column = table.columns[index];
      if (column.combine == Combine::key || column.combine == Combine::local)
        label += format_cell(row[index], column) + " ";
      if (const Histogram* histogram = histogram_in(row[index])) {
        out << "\n  " << label << printable(column.name) << '\n';
        write_histogram(out, *histogram, column);
      }
    }
  }
}

void write_table(std::ostream& out, const Table& table, std::uint64_t runs, const TextStyle& style) {
  const auto rows =
      std::span{table.rows}.first(std::min(table.rows.size(), style.top == 0 ? table.rows.size() : style.top));
  std::string about = table.name;
  if (rows.size() < row_count(table))
    about += fmt::format(", first {} of {}", rows.size(), format_count(row_count(table)));
  if (table.unfilled_runs != 0)
    about += fmt::format(", from {} of the {} runs", format_count(runs - table.unfilled_runs), format_count(runs));
  out << printable(table.title.empty() ? about : fmt::format("{} ({})", table.title, about)) << '\n';
  if (rows.empty()) {
    out << "  none\n";
    return;
  }
  const auto columns = shown_columns(table);
  Grid grid{std::vector<bool>(columns.size()), {{}}};
  for (const ColumnInfo& column : columns) {
    const std::string name = column.name == "p999_ns" ? "p99.9_ns" : column.name;
    grid.lines[0].push_back(printable(name.ends_with("_ns") ? name.substr(0, name.size() - 3) : name));
  }
  bool is_shortened = false;
  for (const Row& row : rows) {
    auto& line = grid.lines.emplace_back();
    for (const Cell& cell : shown_row(table, row)) {
      if (std::holds_alternative<std::string>(cell)) grid.to_the_left[line.size()] = true;
      line.push_back(format_cell(cell, columns[line.size()]));
      if (style.top == 0 || width_of(line.back()) <= most_cell_width) continue;
      line.back() = shortened(line.back());
      is_shortened = true;
    }
  }
  add_shares(grid, table);
  grid.write(out);
  if (is_shortened) out << "  --top 0 shows long text whole.\n";
  if (style.histograms) write_histograms(out, table, rows);
}

std::string summary_line(const Results& results) {
  const Summary& summary = results.summary;
  std::string line = format_count(summary.events) + (summary.events == 1 ? " event" : " events");
  if (results.runs > 1) {
    line += fmt::format(" in {} runs", format_count(results.runs));
  } else if (summary.span && results.counts_ticks) {
    line += fmt::format(" in {} ticks, from {} to {}", format_count((summary.span->end - summary.span->begin).count()),
                        summary.span->begin.count(), summary.span->end.count());
  } else if (summary.span) {
    line += fmt::format(" in {}, from {} to {} s", format_duration(summary.span->end - summary.span->begin),
                        format_seconds(summary.span->begin), format_seconds(summary.span->end));
  }
  if (std::ranges::any_of(results.covered, &CoveredRun::is_part))
    line += results.runs > 1 ? "; only a range of each was read" : "; only this range was read";
  if (summary.lost_events != 0) line += fmt::format("; the tracer lost {} more", format_count(summary.lost_events));
  if (results.damaged()) line += "; the trace is damaged";
  return line;
}

}  // namespace

void write_text(std::ostream& out, const Results& results, const TextStyle& style) {
  const char* separator = "";
  const auto begin_paragraph = [&] { out << std::exchange(separator, "\n"); };
  const auto write_lines = [&](const std::vector<std::string>& lines) {
    if (!lines.empty()) begin_paragraph();
    for (const std::string& line : lines) out << printable(line) << '\n';
  };
  if (style.summary) write_lines({summary_line(results)});
  write_lines(results.findings);

  std::vector<std::string> held_back;
  std::map<std::string, std::vector<std::string>> unfilled;
  for (const Table& table : results.tables) {
    if (!table.needs.empty()) {
      unfilled[table.needs].push_back(table.name);
    } else if (table.prominence > style.least_prominent) {
      held_back.push_back(table.name);
    } else {
      begin_paragraph();
      write_table(out, table, results.runs, style);
    }
  }
  auto notes = results.notes;
  for (const auto& [needs, names] : unfilled)
    notes.push_back(fmt::format("For {}, record {}.", fmt::join(names, ", "), needs));
  if (!held_back.empty()) notes.push_back(fmt::format("--table NAME shows: {}.", fmt::join(held_back, ", ")));
  write_lines(notes);
}

}  // namespace tracebraid
