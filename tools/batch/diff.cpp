#include <fmt/core.h>

#include <algorithm>
#include <tracebraid/builtin.hpp>
#include <tracebraid/combine.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>
#include <tracebraid/text.hpp>

#include "tools/batch/gate.hpp"
#include "tools/batch/old_results.hpp"
#include "tools/batch/span_changes.hpp"
#include "tools/command/output.hpp"
#include "tools/command/request.hpp"

namespace tracebraid::tools {
namespace {

struct DiffOptions : PassOptions, TableOptions, GateOptions {};

/// A pipe can be read only once, so it is taken for a trace unseen.
bool is_saved(const std::string& path) {
  if (std::error_code absent; path == "-" || !std::filesystem::is_regular_file(path, absent)) return false;
  return path.ends_with(".json") || trimmed(read_file(path, 64), " \t\r\n\xEF\xBB\xBF").starts_with('{');
}

void repeat_settings(const Results& saved, Pass& pass) {
  for (const auto& [name, value] : saved.settings) {
    if (name == "hooks") {
      pass.hooks = split(value, " ");
    } else if (name == "filter.expression") {
      add_filter(pass, value);
    } else if (name == "filter.events") {
      add_filter(pass, "", {value});
    } else if (name.find('.') != std::string::npos) {
      pass.options.emplace(name, value);
    }
  }
}

/// A trace is read as the results beside it were made, unless the options say otherwise.
Results read_trace(const std::string& path, const DiffOptions& options, const Results* other) {
  const Hooks hooks = load_hooks(options.plugins);
  const auto chosen = chosen_hooks(options, hooks);
  const TraceSet traces = open_traces({path}, options);
  refuse_output_in(traces, options.output);
  std::vector<std::string> names = chosen.empty() ? default_hooks(traces) : chosen;
  // The causes say what changed. They are of no use against saved results that lack them.
  if (chosen.empty() && !options.from.empty() && (other == nullptr || other->settings.contains("span-causes.from")))
    names.emplace_back("span-causes");
  Pass pass = make_pass(options, traces, std::move(names));
  if (other != nullptr && options.hooks.empty() && !options.has_grouping() &&
      selecting_words(options).size() == (options.limit ? 1U : 0U))
    repeat_settings(*other, pass);
  return run_with_progress(options, traces, hooks.registry, pass);
}

std::array<Results, 2> read_both(const DiffOptions& options) {
  if (options.inputs.size() != 2) throw UsageError{"diff compares two traces or saved results: BEFORE and AFTER"};
  std::array<Results, 2> both;
  const std::size_t first = is_saved(options.inputs[1]) ? 1 : 0;
  for (const std::size_t side : {first, 1 - first}) {
    const std::string& path = options.inputs[side];
    both[side] = is_saved(path) ? read_json(path) : read_trace(path, options, side == first ? nullptr : &both[first]);
  }
  if (std::ranges::any_of(both, is_of_first_release)) std::ranges::for_each(both, use_names_of_first_release);
  try {
    return comparable(std::move(both[0]), std::move(both[1]));
  } catch (const Error& error) {
    throw Error{fmt::format("{} cannot be compared with {}: {}", options.inputs[1], options.inputs[0], error.what())};
  }
}

void note_coverage(const Results& before, const Results& after, Results& results) {
  const auto has_unfilled = [](const Results& side) {
    return std::ranges::any_of(side.tables, [](const Table& table) { return table.unfilled_runs != 0; });
  };
  if (before.runs != after.runs || has_unfilled(before) || has_unfilled(after)) {
    results.notes.push_back(
        fmt::format("Runs: {} before, {} after. Each sum before is scaled to as many runs as its table covers after.",
                    format_count(before.runs), format_count(after.runs)));
  }
  if (std::ranges::any_of(after.covered, &CoveredRun::is_part) ||
      std::ranges::any_of(before.covered, &CoveredRun::is_part))
    results.notes.emplace_back(
        "Ranges are compared, not whole traces; the row summary.duration_ns shows if their lengths differ.");
  for (const Results* side : {&before, &after}) {
    std::ranges::copy(side->gaps, std::back_inserter(results.gaps));
    for (const std::string& note : side->notes)
      results.notes.push_back((side == &before ? "Before: " : "After: ") + note);
  }
}

Exit run_diff(const DiffOptions& options) {
  const Gate gate{options};
  const auto both = read_both(options);
  std::vector<Change> changes = changes_between(both[0], both[1]);
  Results results;
  results.summary = both[1].summary;
  results.counts_ticks = both[1].counts_ticks;
  const std::array<Gate::Input, 2> inputs{{{&both.front(), options.inputs[0]}, {&both.back(), options.inputs[1]}}};
  const Exit verdict = gate.judge(inputs, changes, results);
  note_coverage(both[0], both[1], results);
  if (verdict != Exit::done && !options.shows_findings()) std::ranges::for_each(results.findings, say);
  const bool is_about_spans = !options.from.empty() || both[1].find("span_causes") != nullptr;
  if (const auto sentence = is_about_spans ? what_changed_in_spans(both[0], both[1]) : std::nullopt)
    results.findings.push_back(*sentence);
  add_change_table(std::move(changes), options.format == "text", is_about_spans, results);
  const Exit status = report_gaps(results);
  show(std::move(results), options, {.summary = false});
  return verdict != Exit::done ? verdict : status;
}

void declare(Arguments& arguments, DiffOptions& options) {
  arguments.add("BEFORE_AFTER", &options.inputs, "", "Two traces or saved results").required().input_path();
  declare_gate(arguments, options,
               "Exit with status 4 if it is exceeded: TABLE[ROW].COLUMN > +20%, < -5%, > +2ms or > 10ms");
  declare_hooks(arguments, options);
  declare_selecting(arguments, options);
  declare_reading(arguments, options);
  declare_tables(arguments, options);
}

}  // namespace

Command diff_command() {
  return make_command("diff", "Compare two traces or saved results",
                      {"yesterday.json today/ --threshold 'sched_latency[control-loop].p99_ns > +20%'"}, declare,
                      run_diff);
}

}  // namespace tracebraid::tools
