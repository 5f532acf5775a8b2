#include "tools/shared/request/why.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tracebraid/builtin.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/output.hpp"
#include "tools/command/request.hpp"

namespace tracebraid::tools {
namespace {

struct WhyOptions : PassOptions, TableOptions {
  std::string call;
  bool lifetime = false;
};

/// Draws the table `path`: a row for each thread, with a sign in each column of time for what filled most of it.
void add_timeline(Results& results, const Table& path) {
  constexpr std::int64_t width = 56;
  const std::map<std::string, char> signs{{"running", '#'}, {"runnable", '='},  {"disk", 'd'},    {"timer", 't'},
                                          {"network", 'n'}, {"interrupt", 'i'}, {"unknown", '?'}, {"interrupted", '!'}};
  const auto number = [&path](std::size_t row, std::string_view column) {
    return std::get<std::int64_t>(path.at(row, column));
  };
  const auto text = [&path](std::size_t row, std::string_view column) {
    return std::get<std::string>(path.at(row, column));
  };
  const std::int64_t origin = number(0, "begin_ns");
  const std::int64_t step = ((number(path.rows.size() - 1, "end_ns") - origin) / width) + 1;

  struct Line {
    std::int64_t first_ns;
    std::array<std::map<char, std::int64_t>, width> columns{};
  };
  std::map<std::pair<std::int64_t, std::string>, Line> lines;
  for (std::size_t row = 0; row < path.rows.size(); ++row) {
    const std::int64_t begin = number(row, "begin_ns") - origin;
    const std::int64_t end = number(row, "end_ns") - origin;
    Line& line = lines.try_emplace({number(row, "tid"), text(row, "comm")}, Line{begin}).first->second;
    for (std::int64_t column = begin / step; column * step < end; ++column)
      line.columns[column][signs.at(text(row, "activity"))] +=
          std::min(end, (column + 1) * step) - std::max(begin, column * step);
  }

  auto table = results.table("timeline", local<std::int64_t>("tid"), local<std::string>("comm"), local<Time>("from_ns"),
                             local<std::string>("path"));
  table.title("The path: # running, = runnable, d disk, t timer, n network, i interrupt, ! interrupted, ? unknown")
      .order_by({"from_ns"});
  for (const auto& [thread, line] : lines) {
    std::string drawing;
    for (const auto& shares : line.columns)
      drawing += shares.empty()
                     ? '.'
                     : std::ranges::max_element(shares, {}, [](const auto& share) { return share.second; })->first;
    table.add(thread.first, thread.second, Time{line.first_ns}, drawing);
  }
}

/// A column of whole stacks would fit no terminal, so the text has only that of the first cause, on its own line.
void show_first_stack(Results& results) {
  const auto causes = std::ranges::find(results.tables, "causes", &Table::name);
  if (!causes->column("stack")) return;
  const std::string stack = std::get<std::string>(causes->at(0, "stack"));
  if (!stack.empty())
    results.findings.push_back(fmt::format("The first cause's stack: {}", fmt::join(split(stack, ";"), " > ")));
  causes->remove_column("stack");
}

Exit run_why(const WhyOptions& options) {
  const TraceSet traces = open_inputs(options);
  const Pass pass = make_why_pass(options, traces, options.call, options.lifetime);
  Results results = run_with_progress(options, traces, builtin_hooks(), pass);
  if (const auto reason = why_no_answer(results)) {
    const Exit status = report_gaps(results);
    say(*reason);
    return status == Exit::done ? Exit::failed : status;
  }
  const Table* const path = results.find("path");
  if (options.format == "text" && options.tables.empty() && path != nullptr && !path->rows.empty()) {
    show_first_stack(results);
    add_timeline(results, *path);
    results.tables.back().sort();
  }
  const Exit status = report_gaps(results);
  show(std::move(results), options, {.top = 10, .least_prominent = Prominence::summary, .summary = false});
  return status;
}

void declare(Arguments& arguments, WhyOptions& options) {
  declare_inputs(arguments, options);
  declare_subjects(arguments, options);
  arguments.flag("--lifetime", options.lifetime, "Explain the thread's whole life, from its fork to its end");
  arguments.add("--call", &options.call, "NAME", "Explain the slowest system call of this name");
  declare_spans(arguments, options);
  declare_reading(arguments, options);
  declare_explain(arguments, options);
  declare_tables(arguments, options);
}

}  // namespace

Command why_command() {
  return make_command(
      "why", "Follow a delay through threads, locks and disks to its cause",
      {"my-trace", "my-trace --from app:request_begin --to app:request_end --key id",
       "my-trace --comm client --begin +2s --end +2.1s", "my-trace --comm client --around +2s --for 50ms",
       "my-trace --call fsync", "my-trace --tid 4711 --lifetime"},
      declare, run_why);
}

}  // namespace tracebraid::tools
