#include <tracebraid/builtin.hpp>
#include <tracebraid/internal/measuring.hpp>

#include "tools/command/output.hpp"
#include "tools/command/request.hpp"

namespace tracebraid::tools {
namespace {

struct BenchOptions : PassOptions, TableOptions {};

using Stopwatch = std::chrono::steady_clock;

/// Of at least five runs, and of as many as fit in half a second.
Time median_time(const std::function<void()>& work) {
  const auto deadline = Stopwatch::now() + std::chrono::milliseconds{500};
  std::vector<Time> times;
  while (times.size() < 5 || Stopwatch::now() < deadline) {
    const auto began = Stopwatch::now();
    work();
    times.push_back(Stopwatch::now() - began);
  }
  std::ranges::sort(times);
  return std::max(times[times.size() / 2], Time{1});
}

/// A pass's jobs, with those of opening its traces: the profile whose serial share is the median of five.
PassProfile profile_of(const TraceSet& traces, const Registry& registry, const Pass& pass, const PassProfile& opening) {
  std::vector<PassProfile> profiles(5, opening);
  for (PassProfile& profile : profiles) run_measured(traces, registry, pass, profile);
  std::ranges::sort(profiles, {}, &PassProfile::serial_share);
  return profiles[profiles.size() / 2];
}

/// Opening and finishing overlap with nothing. Cutting and dispatching each run beside all else, but on one core. And
/// every core advances its state over the windows that the others get.
Time projected_time(const PassProfile& jobs, std::int64_t cores) {
  const Time shared = ((jobs.parallel() + jobs.cut + jobs.dispatch) + (jobs.advance * (cores - 1))) / cores;
  return jobs.around + std::max({shared, jobs.cut, jobs.dispatch});
}

void add_projection(Results& results, const std::string& stage, const PassProfile& jobs) {
  auto parts = results.table("jobs", key<std::string>("job"), key<std::string>("kind"), sum<Time>("time_ns"));
  parts.title("The jobs of \"" + stage + "\" on one thread");
  parts.add("open and decode", "parallel", jobs.decode).add("merge and thin", "parallel", jobs.merge);
  parts.add("deliver", "parallel", jobs.deliver).add("advance", "serial", jobs.advance).add("cut", "serial", jobs.cut);
  parts.add("dispatch", "serial", jobs.dispatch).add("open, build and finish", "serial", jobs.around);

  auto table = results.table("projection", key<unsigned>("cores"), minimum<Time>("projected_ns"),
                             maximum<double>("projected_speedup"));
  table.title("A projection from those jobs, not a measurement: it knows no limit of memory or disks")
      .order_by({"cores"});
  for (unsigned cores = 4; cores <= 64; cores *= 2) {
    const Time time = std::max(projected_time(jobs, cores), Time{1});
    table.add(cores, time, std::chrono::duration<double>{projected_time(jobs, 1)} / time);
  }
}

Exit run_bench(const BenchOptions& options) {
  const Hooks hooks = load_hooks(options.plugins);
  const auto chosen = chosen_hooks(options, hooks);
  // Only once, since a pipe cannot be opened again.
  const auto began = Stopwatch::now();
  const ParallelLoopTimes earlier = parallel_loop_times();
  const TraceSet traces = open_inputs(options);
  static_cast<void>(traces.span());
  PassProfile opening;
  opening.decode =
      (parallel_loop_times().elapsed - earlier.elapsed) - (parallel_loop_times().longest_jobs - earlier.longest_jobs);
  opening.around = Stopwatch::now() - began - opening.decode;

  BenchOptions without_settings = options;
  without_settings.hook_options.clear();
  without_settings.from = without_settings.to = without_settings.key = without_settings.name_by = "";
  Results results = run(traces, hooks.registry, make_pass(without_settings, traces, {}));
  const auto events = static_cast<double>(results.summary.events);
  const auto bytes = static_cast<double>(read_blocks(traces, 1));

  auto table =
      results.table("throughput", key<std::string>("stage"), key<unsigned>("threads"), minimum<Time>("time_ns"),
                    maximum<double>("million_events_per_s"), maximum<std::optional<double>>("megabytes_per_s"),
                    maximum<std::optional<double>>("serial_percent"));
  table.title("The median time of each stage, with its reading and decoding; the serial share includes opening");
  const auto add = [&](const std::string& stage, unsigned threads, Time time, std::optional<double> serial_share) {
    const auto microseconds = static_cast<double>(time.count()) / 1e3;
    const bool reads_all = !options.has_range();
    table.add(stage, threads, time, events / microseconds,
              reads_all ? std::optional{bytes / microseconds} : std::nullopt,
              serial_share ? std::optional{100 * *serial_share} : std::nullopt);
  };
  std::vector<unsigned> counts;
  const unsigned most = options.threads == 0 ? default_threads() : options.threads;
  for (unsigned count = 1; count < most; count *= 2) counts.push_back(count);
  counts.push_back(most);

  for (const unsigned threads : counts)
    add("read", threads, median_time([&] { read_blocks(traces, threads); }), std::nullopt);
  const std::vector<std::pair<std::string, Pass>> stages{
      {"decode", make_pass(without_settings, traces, {})},
      {"count", make_pass(without_settings, traces, {"counts"})},
      {"merge and dispatch", make_pass(without_settings, traces, {"order"})},
      {chosen.empty() ? "all statistics" : "the chosen hooks",
       make_pass(options, traces, chosen.empty() ? default_hooks(traces) : chosen)}};
  for (auto [stage, pass] : stages) {
    for (const unsigned threads : counts) {
      pass.threads = threads;
      const PassProfile profile = profile_of(traces, hooks.registry, pass, opening);
      add(stage, threads, median_time([&] { run(traces, hooks.registry, pass); }), profile.serial_share());
      if (threads == 1 && stage == stages.back().first) add_projection(results, stage, profile);
    }
  }
  const Exit status = report_gaps(results);
  show(std::move(results), options, {.top = 0});
  return status;
}

void declare(Arguments& arguments, BenchOptions& options) {
  declare_inputs(arguments, options);
  declare_hooks(arguments, options);
  declare_subjects(arguments, options);
  declare_reading(arguments, options);
  declare_tables(arguments, options);
}

}  // namespace

Command bench_command() {
  return make_command("bench", "Measure the throughput of each stage, by thread count", {"my-trace --threads 8"},
                      declare, run_bench);
}

}  // namespace tracebraid::tools
