#pragma once

#include <string_view>
#include <tracebraid/stack_source.hpp>

namespace tracebraid::symbols {

/// What the period of one of perf's events counts, by a name such as "cpu-clock:u" or "cpu_core/cycles/P".
inline StackKind kind_of_perf_event(std::string_view name, bool is_tracepoint) {
  const auto has = [name](std::string_view part) { return name.find(part) != std::string_view::npos; };
  // These give their duration as their period.
  if (is_tracepoint) return {.unit = has("sched_stat_") ? "ns" : "events"};
  StackKind kind{.is_sample = true, .is_off_cpu = name.starts_with("offcpu-time")};
  if (has("cycles")) kind.unit = "cycles";
  if (has("instructions")) kind.unit = "instructions";
  if (has("cpu-clock") || has("task-clock") || kind.is_off_cpu) kind.unit = "ns";
  return kind;
}

}  // namespace tracebraid::symbols
