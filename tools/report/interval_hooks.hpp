#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <tracebraid/registry.hpp>
#include <vector>

/// The hooks that tell the report what happened in each interval of its overview. They cut time as `load` does.
namespace tracebraid::tools {

/// Adds `interval_events`, which makes:
///
/// - `interval_totals(begin_ns, end_ns, count)` and `interval_events(interval, name, count)`;
/// - of several hosts, also `interval_hosts(host, interval, count)` and `host_gaps(host, begin_ns, end_ns)`.
void add_interval_events(Registry& registry);

/// Adds `interval_threads`, which makes:
///
/// - `interval_threads(interval, name, host, tid, cpu_ns)`, of all threads, whatever the filter;
/// - `interval_waits(interval, host, tid, comm, begin_ns, wait_ns)`, the longest selected wait that ends in each;
/// - `shared_tids(host, tid, path)`, the tids that another host has too, and the trace to give a command for them;
/// - under a filter, also `interval_selected`, like the first but of the selected threads, and
///   `whole_load(host, cpu, begin_ns, busy_ns, idle_ns)`, which is `cpu_load` without the filter.
void add_interval_threads(Registry& registry);

inline constexpr std::size_t most_per_interval = 20;

/// The amounts of one interval, each with whose it is.
template <class Owner>
using Amounts = std::vector<std::pair<std::int64_t, Owner>>;

/// The greatest first. Equal amounts stay in their order, which is the same for any number of workers.
template <class Owner>
Amounts<Owner> greatest_of(Amounts<Owner> amounts) {
  std::ranges::stable_sort(amounts, std::greater{}, &std::pair<std::int64_t, Owner>::first);
  amounts.resize(std::min(amounts.size(), most_per_interval));
  return amounts;
}

/// The host of each trace, by its index. `interval_threads` puts in the names that the kernel's tables have.
struct HostNames {
  std::vector<std::string> by_trace;

  static std::shared_ptr<HostNames> of(const Setup& setup);
};

}  // namespace tracebraid::tools
