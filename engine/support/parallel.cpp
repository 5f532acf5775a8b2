#include "engine/support/parallel.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <exception>
#include <tracebraid/internal/measuring.hpp>
#include <utility>
#include <vector>

#include "engine/support/thread_sanitizer.hpp"

namespace tracebraid {
namespace {

using Stopwatch = std::chrono::steady_clock;

struct Job {
  std::exception_ptr failure;
  std::chrono::nanoseconds serial_time{};
};

thread_local ParallelLoopTimes loop_times;

Job run_job(const std::function<void(std::size_t)>& work, std::size_t index) {
  Job job;
  const ParallelLoopTimes outer = std::exchange(loop_times, {});
  const auto begin = Stopwatch::now();
  try {
    work(index);
  } catch (...) {
    job.failure = std::current_exception();
  }
  job.serial_time = Stopwatch::now() - begin - loop_times.elapsed + loop_times.longest_jobs;
  loop_times = outer;
  return job;
}

}  // namespace

void parallel_for_index(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (count <= 1) {
    if (count == 1) work(0);
    return;
  }
  const auto begin = Stopwatch::now();
  std::vector<Job> jobs(count);
  char started = 0;
  char finished = 0;
  hand_over(&started);
  // Isolated, so that a thread which waits here does not take up a job of some enclosing loop.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(
        std::size_t{0}, count,
        [&](std::size_t index) {
          take_over(&started);
          jobs[index] = run_job(work, index);
          hand_over(&finished);
        },
        tbb::simple_partitioner{});
  });
  take_over(&finished);
  loop_times.elapsed += Stopwatch::now() - begin;
  loop_times.longest_jobs += std::ranges::max(jobs, {}, &Job::serial_time).serial_time;
  for (const Job& job : jobs) {
    if (job.failure) std::rethrow_exception(job.failure);
  }
}

ParallelLoopTimes parallel_loop_times() { return loop_times; }

}  // namespace tracebraid
