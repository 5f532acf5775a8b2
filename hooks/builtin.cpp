#include <algorithm>
#include <tracebraid/builtin.hpp>
#include <tracebraid/spans.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/kernel/events/bound_mapping.hpp"

namespace tracebraid {

Registry builtin_hooks() {
  using namespace hooks;
  Registry registry;
  for (auto* add : {add_counts, add_order, add_rate, add_groups, add_cpu, add_sched, add_syscalls, add_irqs, add_io,
                    add_threads, add_locks, add_memory, add_load, add_anomalies, add_inversions, add_spans, add_why})
    add(registry);
  for (const std::string& name : kernel_statistics()) registry.declare_light(name);
  for (const char* name : {"why", "load", "threads"}) registry.declare_light(name);
  registry.yield_names();
  // Other hooks rely on these, so their names cannot be taken.
  hooks::add_filter(registry);
  add_state(registry);
  return registry;
}

std::vector<std::string> default_hooks(const TraceSet& traces) {
  if (std::ranges::any_of(traces.traces(), kernel::is_kernel_trace)) return kernel_statistics();
  if (SpanPairing::finds_own(traces)) return {"spans", "counts"};
  return {"counts"};
}

std::vector<std::string> kernel_statistics() {
  return {"inversions", "spans", "sched", "cpu", "syscalls", "irqs", "io", "anomalies", "counts"};
}

}  // namespace tracebraid
