#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <tracebraid/results.hpp>

#pragma GCC visibility push(default)

namespace tracebraid {

struct TextStyle {
  std::size_t top = 20;  ///< Rows per table; 0 shows all, and long text whole.
  Prominence least_prominent = Prominence::data;
  bool histograms = false;
  bool summary = true;
};

void write_text(std::ostream& out, const Results& results, const TextStyle& style = {});
/// For a terminal, text is made `printable`.
void write_csv(std::ostream& out, const Table& table, bool for_terminal = false);
void write_json(std::ostream& out, const Results& results);
/// Reads what `write_json` wrote, in this release or an earlier one.
Results read_json(const std::filesystem::path& file);

/// A table's columns and rows as they are shown: each distribution is replaced by its p50, p99 and p99.9, and by its
/// count and maximum unless the table has those.
std::vector<ColumnInfo> shown_columns(const Table& table);
Row shown_row(const Table& table, const Row& row);
/// A cell as people read it, with its unit.
std::string format_cell(const Cell& cell, const ColumnInfo& column);
/// One line that gives the file, the offset, the time range and the cause.
std::string describe(const Gap& gap, bool counts_ticks = false);

}  // namespace tracebraid

#pragma GCC visibility pop
