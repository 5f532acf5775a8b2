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

class IntervalLevels final : public Hook {
 public:
  explicit IntervalLevels(Setup& setup)
      : traces_{setup.traces()},
        intervals_{setup},
        levels_{setup, {Gauge::Kind::frequency, Gauge::Kind::counter}, std::bind_front(&IntervalLevels::add, this)} {}

  // Only the first instance gets levels.
  void merge(const IntervalLevels& /*other*/) {}

  void finish(Results& results) override {
    levels_.finish(results);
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
    for (const auto& [series, cpus] : frequencies()) write(*series, "frequency", "CPU " + cpus);
    for (const Series* series : counters()) {
      const Gauge& gauge = *series->gauge;
      write(*series, "counter", gauge.pid > 0 ? fmt::format("{} ({})", gauge.name, *gauge.pid) : gauge.name);
    }
  }

 private:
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

  void add(const Level& level) {
    if (level.gauge->index >= most_followed_gauges) return;
    if (level.gauge->index >= series_.size()) series_.resize(level.gauge->index + 1);
    Series& series = series_[level.gauge->index];
    series.gauge = level.gauge;
    series.changes += static_cast<std::uint64_t>(std::exchange(series.value, level.value) != level.value);
    intervals_.divide({level.begin, level.end}, [&](std::size_t index, Time overlap) {
      Sum& sum = series.sums.try_emplace(series.sums.end(), index)->second;
      sum = {sum.integral + (level.value * static_cast<double>(overlap.count())), sum.time + overlap};
    });
  }

  [[nodiscard]] std::vector<const Series*> of_kind(Gauge::Kind kind) const {
    std::vector<const Series*> found;
    for (const Series& series : series_) {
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
  [[nodiscard]] std::vector<std::pair<const Series*, std::string>> frequencies() const {
    std::vector<const Series*> all = of_kind(Gauge::Kind::frequency);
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
  [[nodiscard]] std::vector<const Series*> counters() const {
    std::vector<const Series*> all = of_kind(Gauge::Kind::counter);
    std::ranges::stable_sort(all, std::greater{}, &Series::changes);
    all.resize(std::min(all.size(), most_drawn_counters));
    return all;
  }

  TraceSet traces_;
  Intervals intervals_;
  Levels levels_;
  std::vector<Series> series_;  ///< By `Gauge::index`.
};

}  // namespace

void add_interval_levels(Registry& registry) { registry.add_mergeable<IntervalLevels>("interval_levels", ""); }

}  // namespace tracebraid::tools
