#include <algorithm>
#include <tracebraid/hosts.hpp>
#include <tracebraid/levels.hpp>
#include <vector>

#include "hooks/add_hooks.hpp"

namespace tracebraid::hooks {
namespace {

class Counters {
 public:
  struct Figures {
    const Gauge* gauge = nullptr;
    std::uint64_t count = 0;
    double least = 0, greatest = 0, last = 0;
    long double integral = 0;  ///< Of the value over nanoseconds.
    Time total{};

    [[nodiscard]] double mean() const {
      if (total == Time{}) return last;
      return std::clamp(static_cast<double>(integral / static_cast<long double>(total.count())), least, greatest);
    }
  };

  struct Totals {
    InOrder<Levels> levels;
    InOrder<std::vector<Figures>> by_gauge;  ///< In order, sums of reals are always the same.
  };

  explicit Counters(const Setup& setup) : traces_{setup.traces()} {}

  static void subscribe(Setup& setup, Totals& totals) {
    totals.levels.emplace(setup, std::vector{Gauge::Kind::counter},
                          [&totals](const Level& level) { add(level, *totals.by_gauge); });
  }

  void finish(Totals& totals, Results& results) const {
    totals.levels->finish(results);
    auto table = results.table("counters", local<std::string>("host"), key<std::string>("name"),
                               local<std::optional<std::int64_t>>("pid"), sum<std::uint64_t>("count"),
                               minimum<double>("min"), maximum<double>("max"), local<double>("mean"));
    table.title("Counters")
        .order_by({"-count", "name"})
        .needs(totals.levels->has(Gauge::Kind::counter), "marker lines C|pid|name|value, or Perfetto's counter tracks");
    for (const Figures& one : *totals.by_gauge) {
      if (one.gauge != nullptr)
        table.add(one.gauge->trace->host, one.gauge->name, one.gauge->pid, one.count, one.least, one.greatest,
                  one.mean());
    }
    drop_lone_host(traces_, results);
  }

 private:
  static void add(const Level& level, std::vector<Figures>& by_gauge) {
    if (level.gauge->index >= by_gauge.size()) by_gauge.resize(level.gauge->index + 1);
    Figures& one = by_gauge[level.gauge->index];
    if (one.gauge == nullptr) one = {.gauge = level.gauge, .least = level.value, .greatest = level.value};
    one.count += static_cast<std::uint64_t>(!level.is_carried_in);
    one.least = std::min(one.least, level.value);
    one.greatest = std::max(one.greatest, level.value);
    one.last = level.value;
    one.integral += level.value * static_cast<long double>((level.end - level.begin).count());
    one.total += level.end - level.begin;
  }

  TraceSet traces_;
};

}  // namespace

void add_counters(Registry& registry) {
  registry.add_mergeable<Counters>("counters", "Each counter's least and greatest value, and its mean over time");
}

}  // namespace tracebraid::hooks
