#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tracebraid/kernel/state.hpp>
#include <vector>

#pragma GCC visibility push(default)

/// For analyses of kernel events that state no fact, and which a trace can hold without any that do.
namespace tracebraid::kernel {

/// The kernel's event types that have one of these names, with or without perf's prefix, and all of these numbers.
inline std::vector<const EventType*> kernel_types(const TraceSet& traces, std::initializer_list<std::string_view> names,
                                                  std::initializer_list<std::string_view> numbers = {}) {
  std::vector<const EventType*> types;
  for (const EventType* type : traces.types()) {
    const auto has_number = [type](std::string_view path) {
      const FieldType* const field = type->find(path);
      return field != nullptr && field->is_integral();
    };
    const std::string_view name = short_name(type->name);
    if (!type->trace->user_space && std::ranges::count(names, name) != 0 && std::ranges::all_of(numbers, has_number))
      types.push_back(type);
  }
  return types;
}

/// Whether events of a trace may be missing because of a gap.
inline bool hides_events_of(const Gap& gap, const Trace& trace) {
  if (gap.spares_events) return false;
  return gap.tracefile == nullptr || (gap.tracefile->trace == &trace && !gap.tracefile->is_state_dump);
}

/// What stands in `host_column` for a trace.
inline const std::string& host_of(const State& state, const Trace& trace) {
  const Machine* const machine = state.machine_of(trace);
  return machine != nullptr ? machine->host : trace.host;
}

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
