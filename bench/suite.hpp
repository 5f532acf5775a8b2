#pragma once

#include <benchmark/benchmark.h>

#include <filesystem>
#include <functional>
#include <string>
#include <tracebraid/tracebraid.hpp>

#include "bench/workloads.hpp"

namespace bench {

/// Traces are generated, and opened, only when a benchmark that needs them runs.
using LazyTraces = std::function<const tracebraid::TraceSet&()>;

LazyTraces generated(const writers::Format& format, const Workload& workload);

benchmark::internal::Benchmark* add(const std::string& name, const std::function<void(benchmark::State&)>& body);
/// Runs `work` for each iteration, and reports the traces' events and bytes per second.
void measure(benchmark::State& state, const tracebraid::TraceSet& traces, const std::function<void()>& work);

void add_stages(const LazyTraces& traces);
void add_merges();
void add_access(const LazyTraces& traces);

}  // namespace bench
