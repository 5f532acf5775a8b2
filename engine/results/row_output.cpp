#include "engine/results/row_output.hpp"

#include <algorithm>
#include <vector>

#include "engine/support/parallel.hpp"

namespace tracebraid {
namespace {

void append_rows(std::span<const Row> rows, const AppendRow& append_row, std::string& text) {
  // Sorting has scattered the rows' cells over memory, and waiting for them is a third of this work.
  constexpr std::size_t rows_ahead = 8;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (index + rows_ahead < rows.size()) {
      for (const Cell& cell : rows[index + rows_ahead]) __builtin_prefetch(&cell);
    }
    append_row(rows[index], text);
  }
}

}  // namespace

void write_each_row(std::ostream& out, std::span<const Row> rows, const AppendRow& append_row) {
  constexpr std::size_t rows_per_job = 1024;
  constexpr std::size_t most_jobs = 32;
  std::vector<std::string> texts;
  while (!rows.empty() && out) {
    const auto batch = rows.first(std::min(rows.size(), most_jobs * rows_per_job));
    rows = rows.subspan(batch.size());
    texts.resize((batch.size() + rows_per_job - 1) / rows_per_job);
    parallel_for_index(texts.size(), [&](std::size_t job) {
      // Neighbouring strings share a cache line, so each grows in a local.
      std::string text = std::move(texts[job]);
      text.clear();
      const auto rest = batch.subspan(job * rows_per_job);
      append_rows(rest.first(std::min(rest.size(), rows_per_job)), append_row, text);
      texts[job] = std::move(text);
    });
    for (const std::string& text : texts) out << text;
  }
}

}  // namespace tracebraid
