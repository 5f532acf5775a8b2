#pragma once

#include <algorithm>
#include <string>
#include <tracebraid/kernel/state.hpp>

#pragma GCC visibility push(default)

/// Tables and findings name a host only where there is more than one.
namespace tracebraid {

/// For what is counted by `Trace::host`.
inline bool has_several_hosts(const TraceSet& traces) {
  return std::ranges::adjacent_find(traces.traces(), std::not_equal_to{}, &Trace::host) != traces.traces().end();
}
/// For what is counted by `Machine::host`. A program in a container has its own host name, but its kernel's machine.
inline bool has_several_hosts(const kernel::State& state) { return state.machines().size() > 1; }

/// The last step of a `finish`. `source` is the traces or the state.
void drop_lone_host(const auto& source, Results& results) {
  if (has_several_hosts(source)) return;
  for (Table& table : results.tables) {
    if (table.column("host")) table.remove_column("host");
  }
}

/// " on web-1", or nothing. `place` is a trace or a machine.
std::string on_host(const auto& source, const auto& place) {
  return has_several_hosts(source) ? " on " + place.host : "";
}

}  // namespace tracebraid

#pragma GCC visibility pop
