#include <atomic>
#include <tracebraid/internal/run_each.hpp>

#include "engine/pass/pipeline.hpp"

namespace tracebraid {
namespace {

using Stopwatch = std::chrono::steady_clock;

/// How long this thread has spent in `run_each`, which does not count as the serial end of the pass that called it.
thread_local Time time_in_run_each{};
/// The memory of the pass that this thread is finishing. Its replays use it again, since fresh pages cost more than
/// they do.
thread_local Arena* finishing_arena = nullptr;

Results run_in(Arena& arena, const TraceSet& traces, const Registry& registry, const Pass& pass,
               LiveStep* live = nullptr, PassProfile* wanted_profile = nullptr) {
  PassProfile unwanted;
  PassProfile& profile = wanted_profile != nullptr ? *wanted_profile : unwanted;

  const auto began = Stopwatch::now();
  PassHooks hooks{{&traces, &registry, &pass, live}};
  const Plan plan = make_plan(hooks, wanted_profile != nullptr);
  hooks.start(plan.workers);
  WindowStages window_stages{plan, hooks};
  auto pipeline = std::make_unique<Pipeline>(plan, hooks, window_stages, arena);
  profile.around += Stopwatch::now() - began;
  const Summary summary = pipeline->run(profile);

  const auto ended = Stopwatch::now();
  const Time earlier_replays = time_in_run_each;
  pipeline.reset();
  const std::shared_ptr<Arena> outer{std::exchange(finishing_arena, &arena),
                                     [](Arena* earlier) { finishing_arena = earlier; }};
  Results results = window_stages.end(summary);
  hooks.add_up();
  hooks.finish(results);
  results.cover(traces, {pass.begin.value_or(earliest), pass.end.value_or(latest)});
  results.covered.front().has_holes |= results.is_partial;
  const Time replays = time_in_run_each - earlier_replays;
  profile.deliver += replays;
  profile.around += Stopwatch::now() - ended - replays;
  return results;
}

}  // namespace

Results run(const TraceSet& traces, const Registry& registry, const Pass& pass) {
  Arena arena;
  return run_in(arena, traces, registry, pass);
}

Results run_measured(const TraceSet& traces, const Registry& registry, const Pass& pass, PassProfile& profile) {
  Arena arena;
  return run_in(arena, traces, registry, pass, nullptr, &profile);
}

Results run_step(Arena& arena, const TraceSet& traces, const Registry& registry, const Pass& pass, LiveStep& step) {
  return run_in(arena, traces, registry, pass, &step);
}

void detail::run_each(const TraceSet& traces, std::span<const std::pair<Registry, Pass>> passes, unsigned threads) {
  if (threads == 0) threads = default_threads();
  const auto began = Stopwatch::now();
  const Time earlier = time_in_run_each;
  Arena own_arena;
  Arena& arena = finishing_arena != nullptr ? *finishing_arena : own_arena;
  std::vector<std::exception_ptr> failures(passes.size());
  const auto run_one = [&](std::size_t index, unsigned own_threads) {
    try {
      Pass pass = passes[index].second;
      pass.threads = own_threads;
      run_in(arena, traces, passes[index].first, pass);
    } catch (...) {
      failures[index] = std::current_exception();
    }
  };
  if (passes.size() == 1) {
    run_one(0, threads);
  } else {
    std::atomic<std::size_t> next = 0;
    std::atomic<unsigned> working = 1;
    WorkerPool::run(threads, [&](WorkerPool& pool) {
      if (next + 1 < passes.size() && working++ < threads) pool.spawn();
      for (std::size_t index = next++; index < passes.size(); index = next++) run_one(index, 1);
    });
  }
  time_in_run_each = earlier + (Stopwatch::now() - began);
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace tracebraid
