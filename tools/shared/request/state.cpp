#include "tools/shared/request/state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tracebraid/kernel/checkpoints.hpp>
#include <tracebraid/text.hpp>

#include "tools/shared/request/passes.hpp"
#include "tools/shared/request/times.hpp"

namespace tracebraid::tools {
namespace {

/// Appends one moment's rows to the tables, each with that moment in front.
void append(Results& all, Results moment, Time time) {
  for (std::size_t index = 0; index < moment.tables.size(); ++index) {
    Table& table = moment.tables[index];
    table.columns.insert(table.columns.begin(), {"time_ns", Combine::local, Unit::timestamp});
    table.order.insert(table.order.begin(), "time_ns");
    for (Row& row : table.rows) row.insert(row.begin(), to_cell(time));
    if (index < all.tables.size())
      table.rows.insert(table.rows.begin(), all.tables[index].rows.begin(), all.tables[index].rows.end());
  }
  all.tables = std::move(moment.tables);
}

}  // namespace

Results states_at(const TraceSet& traces, const PassOptions& options, const std::vector<std::string>& moments,
                  const PassRunner& run_pass) {
  require_time(traces);
  const Pass asked = make_pass(options, traces, {});
  const TimeRange span{std::max(traces.begin_time(), asked.begin.value_or(earliest)),
                       std::min(traces.end_time(), asked.end.value_or(latest))};
  std::set<Time> times;
  for (const std::string& text : moments) {
    const Time time = *times.insert(parse_time(text, traces, false)).first;
    if (!span.contains(time)) {
      throw UsageError{fmt::format("--at {} is {} s, but the events run from {} to {} s; +1.5s counts from the start",
                                   text, format_seconds(time), format_seconds(span.begin), format_seconds(span.end))};
    }
  }
  // One pass up to the last moment leaves checkpoints from which the others are a short way.
  kernel::Checkpoints checkpoints{traces};
  Registry registry;
  Pass pass{.end = *times.rbegin(), .threads = options.threads};
  checkpoints.record_during(registry, pass);
  Results all = run_pass(traces, registry, pass);
  all.notes.clear();
  all.settings.clear();
  for (const Time time : times) append(all, checkpoints.state_at(time, options.threads), time);
  return all;
}

}  // namespace tracebraid::tools
