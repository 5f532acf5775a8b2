#include "tools/report/interval_levels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tracebraid/hosts.hpp>
#include <tracebraid/intervals.hpp>
#include <tracebraid/levels.hpp>

namespace tracebraid::tools {
namespace {

/// These keep the page small.
constexpr std::size_t most_drawn_frequencies = 32;
constexpr std::size_t most_drawn_counters = 40;
/// And this the memory.
constexpr std::size_t most_followed_gauges = 10'000;

class IntervalLevels {
 public:
  struct Sum {
    double integral = 0;
    Time time{};
  };
  struct Series {
    const Gauge* gauge = nullptr;
    std::uint64_t changes = 0;
    double value = 0;
    std::map<std::size_t, Sum> sums;  ///< By interval.
  };
  using AllSeries = std::vector<Series>;  ///< By `Gauge::index`.
  struct Totals {
    InOrder<Levels> levels;
    InOrder<AllSeries> series;
  };

  explicit IntervalLevels(const Setup& setup) : traces_{setup.traces()}, intervals_{setup} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.levels.emplace(setup, std::vector{Gauge::Kind::frequency, Gauge::Kind::counter},
                          [this, &totals](const Level& level) { add(level, *totals.series); });
  }

  void finish(Totals& totals, Results& results) const {
    totals.levels->finish(results);
    auto table = results.table("interval_levels", local<std::size_t>("series"), local<std::size_t>("interval"),
                               local<std::string>("kind"), local<std::string>("name"), local<double>("mean"));
    table.order_by({"series", "interval"}).prominence(Prominence::data);
    std::size_t number = 0;
    const auto write = [&](const Series& series, const std::string& kind, const std::string& name) {
      for (const auto& [interval, sum] : series.sums) {
        table.add(number, interval, kind, name + on_host(traces_, *series.gauge->trace),
                  sum.integral / static_cast<double>(sum.time.count()));
      }
      ++number;
    };
    for (const auto& [series, cpus] : frequencies(*totals.series)) write(*series, "frequency", "CPU " + cpus);
    for (const Series* series : counters(*totals.series)) {
      const Gauge& gauge = *series->gauge;
      write(*series, "counter", gauge.pid > 0 ? fmt::format("{} ({})", gauge.name, *gauge.pid) : gauge.name);
    }
  }

 private:
  void add(const Level& level, AllSeries& every) const {
    if (level.gauge->index >= most_followed_gauges) return;
    if (level.gauge->index >= every.size()) every.resize(level.gauge->index + 1);
    Series& series = every[level.gauge->index];
    series.gauge = level.gauge;
    series.changes += static_cast<std::uint64_t>(std::exchange(series.value, level.value) != level.value);
    intervals_.divide({level.begin, level.end}, [&](std::size_t index, Time overlap) {
      Sum& sum = series.sums.try_emplace(series.sums.end(), index)->second;
      sum = {sum.integral + (level.value * static_cast<double>(overlap.count())), sum.time + overlap};
    });
  }

  static std::vector<const Series*> of_kind(const AllSeries& every, Gauge::Kind kind) {
    std::vector<const Series*> found;
    for (const Series& series : every) {
      if (!series.sums.empty() && series.gauge->kind == kind) found.push_back(&series);
    }
    return found;
  }

  /// The CPUs of a cluster share a clock, and are told of a change a few microseconds apart.
  static bool are_alike(const Series& one, const Series& other) {
    const auto is_near = [](const auto& left, const auto& right) {
      const double mean = left.second.integral / static_cast<double>(left.second.time.count());
      const double other_mean = right.second.integral / static_cast<double>(right.second.time.count());
      return left.first == right.first && std::abs(mean - other_mean) <= 0.02 * mean;
    };
    return one.gauge->trace == other.gauge->trace && one.changes == other.changes &&
           std::ranges::equal(one.sums, other.sums, is_near);
  }

  /// One for each run of CPUs that are alike, with their numbers.
  static std::vector<std::pair<const Series*, std::string>> frequencies(const AllSeries& every) {
    std::vector<const Series*> all = of_kind(every, Gauge::Kind::frequency);
    std::ranges::sort(all, {}, [](const Series* one) { return std::pair{one->gauge->trace->index, one->gauge->cpu}; });
    std::vector<std::pair<const Series*, std::string>> runs;
    for (std::size_t index = 0; index < all.size(); ++index) {
      const unsigned cpu = all[index]->gauge->cpu;
      if (index != 0 && all[index - 1]->gauge->cpu + 1 == cpu && are_alike(*runs.back().first, *all[index])) {
        runs.back().second = fmt::format("{}–{}", runs.back().first->gauge->cpu, cpu);
      } else {
        runs.emplace_back(all[index], std::to_string(cpu));
      }
    }
    runs.resize(std::min(runs.size(), most_drawn_frequencies));
    return runs;
  }

  /// Those that change most often.
  static std::vector<const Series*> counters(const AllSeries& every) {
    std::vector<const Series*> all = of_kind(every, Gauge::Kind::counter);
    std::ranges::stable_sort(all, std::greater{}, &Series::changes);
    all.resize(std::min(all.size(), most_drawn_counters));
    return all;
  }

  TraceSet traces_;
  Intervals intervals_;
};

}  // namespace

void add_interval_levels(Registry& registry) { registry.add_mergeable<IntervalLevels>("interval_levels", ""); }

}  // namespace tracebraid::tools
