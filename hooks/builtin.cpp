#include <algorithm>
#include <tracebraid/builtin.hpp>
#include <tracebraid/spans.hpp>
#include <tracebraid/stacks.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/kernel/events/bound_mapping.hpp"

namespace tracebraid {

Registry builtin_hooks() {
  using namespace hooks;
  Registry registry;
  for (auto* add : {add_counts,     add_order, add_rate,        add_groups, add_cpu,    add_sched,    add_syscalls,
                    add_irqs,       add_io,    add_threads,     add_locks,  add_memory, add_load,     add_anomalies,
                    add_inversions, add_spans, add_span_causes, add_why,    add_power,  add_counters, add_profile})
    add(registry);
  registry.yield_names();
  // Other hooks rely on these, so their names cannot be taken.
  hooks::add_filter(registry);
  add_state(registry);
  return registry;
}

std::vector<std::string> default_hooks(const TraceSet& traces) {
  std::vector<std::string> names{"counts"};
  if (std::ranges::any_of(traces.traces(), kernel::is_kernel_trace)) {
    names = kernel_statistics();
  } else if (SpanPairing::finds_own(traces)) {
    names = {"spans", "counts"};
  }
  // A phone's recording is mostly made for these. Other formats keep the hooks of their saved results.
  if (std::ranges::count(traces.traces(), "Perfetto", &Trace::format) != 0)
    names.insert(names.end() - 1, {"power", "counters"});
  const auto is_on_cpu = [](const EventType* type) { return !Stacks::kind_of(*type)->is_off_cpu; };
  // It comes after the hooks whose findings are about one delay.
  if (std::ranges::any_of(Stacks{traces}.sample_types(), is_on_cpu)) {
    const auto spans = std::ranges::find(names, "spans");
    names.insert(spans == names.end() ? names.begin() : spans + 1, "profile");
  }
  return names;
}

std::vector<std::string> kernel_statistics() {
  return {"inversions", "spans", "sched", "cpu", "syscalls", "irqs", "io", "anomalies", "counts"};
}

}  // namespace tracebraid
