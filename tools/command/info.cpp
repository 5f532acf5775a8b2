#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tracebraid/inspect.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/output.hpp"
#include "tools/command/request.hpp"

namespace tracebraid::tools {
namespace {

struct InfoOptions : PassOptions, TableOptions {
  bool blocks = false;
  std::string dump;
};

using Moment = std::optional<Time>;
using Count = std::uint64_t;

auto text(std::string_view name) { return local<std::string>(name); }
auto moment(std::string_view name) { return local<Moment>(name).in(Unit::timestamp); }
Moment known(Time time) { return time == earliest || time == latest ? std::nullopt : Moment{time}; }

void describe_traces(const TraceSet& traces, Results& results) {
  auto table = results.table("traces", local<unsigned>("trace"), text("format"), text("host"), text("clock"),
                             local<std::optional<Count>>("frequency_hz"), text("origin"), moment("first_ns"),
                             moment("last_ns"), text("path"));
  table.title("Traces");
  auto environment = results.table("environment", local<unsigned>("trace"), text("name"), text("value"));
  environment.title("What the tracer noted");
  for (const Trace& trace : traces.traces()) {
    const TimeRange span = traces.span(trace).value_or(TimeRange{});
    table.add(trace.index, trace.format, trace.host, trace.clock.exists ? trace.clock.name : "none",
              trace.clock.counts_ticks ? std::nullopt : std::optional{trace.clock.frequency_hz},
              trace.clock.from_epoch ? "Unix epoch" : "its own", known(span.begin), known(span.end),
              trace.path.string());
    for (const auto& [name, value] : trace.environment) environment.add(trace.index, name, value);
  }
}

void describe_tracefiles(const TraceSet& traces, Results& results) {
  auto table =
      results.table("tracefiles", local<unsigned>("trace"), text("name"), local<std::optional<unsigned>>("cpu"),
                    sum<Count>("files"), sum<Count>("blocks"), sum<Count>("bytes"), moment("first_ns"));
  table.title("Tracefiles");
  for (const Tracefile* tracefile : traces.tracefiles()) {
    Count bytes = 0;
    for (const BlockInfo& block : tracefile->blocks) bytes += block.size_bytes;
    table.add(tracefile->trace->index, tracefile->name, tracefile->cpu, tracefile->files.size(),
              tracefile->blocks.size(), bytes,
              tracefile->blocks.empty() ? std::nullopt : known(tracefile->blocks.front().start));
  }
}

void describe_losses(Results& results) {
  auto table = results.table("losses", local<std::optional<unsigned>>("cpu"), moment("begin_ns"), moment("end_ns"),
                             text("cause"), local<Count>("offset"), text("file"));
  table.title("Losses and damage");
  for (const Gap& gap : results.gaps)
    table.add(gap.cpu, known(gap.begin), known(gap.end), gap.cause, gap.offset_bytes, gap.file);
}

/// Counts the events of each type, so that the many that a tracer declares but never wrote can stand last.
class Census {
 public:
  using Totals = std::vector<Count>;  ///< By type.

  explicit Census(const Setup& setup) : traces_{setup.traces()} {}

  void subscribe(Setup& setup, Totals& counts) const {
    counts.resize(traces_.types().size());
    setup.subscribe("*").call([&counts](const Event& event) { ++counts[event.type_index()]; });
  }

  void finish(const Totals& counts, Results& results) const {
    auto table = results.table("event_types", local<unsigned>("trace"), local<Count>("id"), text("name"),
                               sum<Count>("count"), text("fields"));
    table.title("Event types").order_by({"trace", "name"});
    for (const EventType* type : traces_.types()) {
      if (type->is_auxiliary) continue;
      std::string fields = type->payload ? type->payload->describe() : "{ }";
      for (const auto* context : {type->common_context.get(), type->context.get()}) {
        if (context != nullptr) fields += " context " + context->describe();
      }
      table.add(type->trace->index, type->id, type->name, counts[type->index], fields);
    }
  }

 private:
  TraceSet traces_;
};

/// A kernel tracer declares a thousand types. Text shows those that occur, unless asked for others.
void choose_types(Results& results, const TraceSet& traces, const InfoOptions& options) {
  std::set<std::string_view> asked;
  for (const std::string& glob : options.events) {
    for (const EventType* type : traces.types_matching(glob)) asked.insert(type->name);
  }
  const auto place = std::ranges::find(results.tables, "event_types", &Table::name);
  Table table = std::move(*place);
  results.tables.erase(place);
  const std::size_t declared = table.rows.size();
  const bool wants_all = options.format != "text" || !options.tables.empty() || results.summary.events == 0;
  std::erase_if(table.rows, [&](const Row& row) {
    if (options.events.empty()) return !wants_all && as_number(row[3]) == 0;
    return !asked.contains(std::get<std::string>(row[2]));
  });
  if (options.events.empty() && table.rows.size() < declared) {
    results.notes.push_back(fmt::format("{} more event types are declared, but do not occur; --event '*' shows them.",
                                        format_count(declared - table.rows.size())));
  }
  results.tables.push_back(std::move(table));
}

Results overview(const TraceSet& traces, const InfoOptions& options) {
  Registry registry;
  registry.add_mergeable<Census>("census", "");
  InfoOptions unfiltered = options;
  unfiltered.events.clear();
  Results results = run_with_progress(options, traces, registry, make_pass(unfiltered, traces, {"census"}));
  results.settings.clear();
  describe_traces(traces, results);
  describe_tracefiles(traces, results);
  describe_losses(results);
  choose_types(results, traces, options);
  return results;
}

Exit run_info(const InfoOptions& options) {
  const TraceSet traces = open_inputs(options, true);
  const Pass pass = make_pass(options, traces, {});
  const TimeRange range{pass.begin.value_or(earliest), pass.end.value_or(latest)};
  Results results;
  if (!options.dump.empty()) {
    results = dump_block(traces, options.dump);
  } else {
    results = options.blocks ? list_blocks(traces, range) : overview(traces, options);
  }
  results.cover(traces, range);
  const Exit status = report_gaps(results);
  show(std::move(results), options, {.top = 0, .summary = options.dump.empty()});
  return status;
}

void declare(Arguments& arguments, InfoOptions& options) {
  declare_inputs(arguments, options);
  arguments.flag("--blocks", options.blocks, "List each tracefile's blocks");
  arguments.add("--dump", &options.dump, "TRACEFILE[:BLOCK]", "Show a block's events with their offsets and raw bytes");
  arguments.add("-e,--event", &options.events, "GLOB", "Only the event types with such a name");
  declare_subjects(arguments, options);
  declare_reading(arguments, options);
  declare_tables(arguments, options);
}

}  // namespace

Command info_command() {
  return make_command("info", "Describe traces: format, host, clock, time span, tracefiles, losses and event types",
                      {"my-trace", "my-trace --blocks", "my-trace --dump channel0_1:12"}, declare, run_info);
}

}  // namespace tracebraid::tools
