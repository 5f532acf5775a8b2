#include <fmt/core.h>

#include <algorithm>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "tools/batch/gate.hpp"
#include "tools/command/output.hpp"
#include "tools/command/request.hpp"

namespace tracebraid::tools {
namespace {

struct StatsOptions : PassOptions, TableOptions, GateOptions {};

/// Throws `UsageError` if a table that was asked for belongs to a hook that did not run.
void require_tables(const Results& results, const std::vector<std::string>& names, const Registry& registry) {
  for (const std::string& name : names) {
    if (std::ranges::find(results.tables, name, &Table::name) != results.tables.end()) continue;
    for (const HookEntry& entry : registry.entries()) {
      HookDescription description;
      try {
        description = registry.describe(entry.name);
      } catch (const Error&) {
        continue;  // Its tables are known only with a trace.
      }
      if (std::ranges::find(description.tables, name, &Table::name) == description.tables.end()) continue;
      throw UsageError{
          fmt::format(R"(table "{0}" comes from the hook "{1}", which did not run; add --hook {1})", name, entry.name)};
    }
  }
}

Exit run_stats(const StatsOptions& options) {
  const Gate gate{options};
  gate.require_absolute();
  const Hooks hooks = load_hooks(options.plugins);
  const auto chosen = chosen_hooks(options, hooks);
  const TraceSet traces = open_inputs(options);
  Pass pass = make_pass(options, traces, chosen.empty() ? default_hooks(traces) : chosen);
  if (options.format == "text" && options.thresholds.empty()) pass.top = options.top.value_or(TextStyle{}.top);
  Results results = run_with_progress(options, traces, hooks.registry, pass);
  if (results.summary.events == 0 && (pass.begin || pass.end) && !results.counts_ticks && traces.span()) {
    say(fmt::format("no event is in range; the trace runs from {} to {} s, and +1.5s counts from its start",
                    format_seconds(traces.begin_time()), format_seconds(traces.end_time())));
  }
  require_tables(results, options.tables, hooks.registry);
  const auto own_findings = std::ssize(results.findings);
  const Exit verdict = gate.judge(results, options.inputs.front());
  if (verdict != Exit::done && !options.shows_findings())
    std::for_each(results.findings.begin(), results.findings.end() - own_findings, say);
  const Exit status = report_gaps(results);
  // With no hook named, there are many tables, and all should fit on two screens.
  const bool is_overview = chosen.empty() && results.tables.size() > 2 && options.format == "text";
  const bool has_only_data =
      std::ranges::all_of(results.tables, [](const Table& table) { return table.prominence == Prominence::data; });
  const Prominence least = has_only_data ? Prominence::data : Prominence::detail;
  const TextStyle style = is_overview ? shorten(results) : TextStyle{.least_prominent = least};
  show(std::move(results), options, style);
  return verdict != Exit::done ? verdict : status;
}

void declare(Arguments& arguments, StatsOptions& options) {
  declare_inputs(arguments, options);
  declare_hooks(arguments, options);
  declare_gate(arguments, options, "Exit with status 4 if it is exceeded: TABLE[ROW].COLUMN > 10ms");
  declare_selecting(arguments, options);
  declare_reading(arguments, options);
  declare_explain(arguments, options);
  declare_tables(arguments, options);
}

}  // namespace

Command stats_command() {
  return make_command("stats", "Run hooks over traces, and show their tables",
                      {"my-trace", "my-trace --comm control-loop", "my-trace --hook sched --top 20 --histograms",
                       "my-trace --begin +2s --end +3s --format json",
                       "my-trace --event sched_switch --group-by next_comm", "my-trace --plugin my_hook.cpp"},
                      declare, run_stats);
}

}  // namespace tracebraid::tools
