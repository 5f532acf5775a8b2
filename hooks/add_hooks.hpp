#pragma once

#include <tracebraid/registry.hpp>

/// Each built-in hook adds itself by one of these, which `builtin_hooks` lists.
namespace tracebraid::hooks {

void add_counts(Registry& registry);
void add_order(Registry& registry);
void add_rate(Registry& registry);
void add_filter(Registry& registry);
void add_groups(Registry& registry);
void add_cpu(Registry& registry);
void add_sched(Registry& registry);
void add_syscalls(Registry& registry);
void add_irqs(Registry& registry);
void add_io(Registry& registry);
void add_threads(Registry& registry);
void add_locks(Registry& registry);
void add_memory(Registry& registry);
void add_load(Registry& registry);
void add_anomalies(Registry& registry);
void add_inversions(Registry& registry);
void add_spans(Registry& registry);
void add_span_causes(Registry& registry);
void add_power(Registry& registry);
void add_counters(Registry& registry);
void add_profile(Registry& registry);
void add_why(Registry& registry);
void add_state(Registry& registry);

}  // namespace tracebraid::hooks
