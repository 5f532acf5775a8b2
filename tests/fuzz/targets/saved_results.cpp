#include <sstream>
#include <tracebraid/combine.hpp>
#include <tracebraid/output.hpp>

#include "tests/fuzz/targets/support.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/writers/bytes.hpp"
#include "tools/batch/changes.hpp"
#include "tools/batch/old_results.hpp"
#include "tools/batch/span_changes.hpp"

namespace tracebraid::fuzz {
namespace {

void write_all_forms(const Results& results) {
  std::ostringstream out;
  write_text(out, results, {.histograms = true});
  write_json(out, results);
  for (const Table& table : results.tables) write_csv(out, table);
  for (const Gap& gap : results.gaps) describe(gap, results.counts_ticks);
}

/// As `combine` does, with a second run that has the same figures.
void add_up_twice(Results results) {
  Combiner combiner;
  combiner.add(results);
  results.covered = {{.traces = {"another"}}};
  attempt([&] { combiner.add(std::move(results)); });
  write_all_forms(combiner.finish());
}

/// As `diff` does.
void compare_with_itself(const Results& results) {
  const auto [before, after] = comparable(results, results);
  tools::what_changed_in_spans(before, after);
  Results output;
  tools::add_change_table(tools::changes_between(before, after), true, true, output);
  write_all_forms(output);
}

}  // namespace

void saved_results(const std::string& input) {
  const auto file = scratch() / "results.json";
  writers::write_file(file, input);
  Results results;
  if (!attempt([&] { results = read_json(file); })) return;
  if (tools::is_of_first_release(results)) tools::use_names_of_first_release(results);
  attempt([&] { add_up_twice(results); });
  attempt([&] { compare_with_itself(results); });
}

}  // namespace tracebraid::fuzz
