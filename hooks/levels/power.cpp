#include <map>
#include <tracebraid/hosts.hpp>
#include <tracebraid/levels.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::hooks {
namespace {

class Power {
 public:
  struct AtValue {
    std::uint64_t count = 0;
    Time total{};
  };
  struct Totals {
    InOrder<Levels> levels;
    std::map<const Gauge*, std::map<std::uint32_t, AtValue>> by_gauge;
  };

  explicit Power(const Setup& setup) : traces_{setup.traces()} {}

  static void subscribe(Setup& setup, Totals& totals) {
    totals.levels.emplace(setup, std::vector{Gauge::Kind::frequency, Gauge::Kind::idle},
                          [&totals](const Level& level) { add(level, totals); });
  }

  void finish(Totals& totals, Results& results) const {
    totals.levels->finish(results);
    const auto host = local<std::string>("host");
    const auto cpu = key<unsigned>("cpu");
    auto frequencies = results.table("cpu_frequency", host, cpu, key<std::uint32_t>("khz"), sum<Time>("total_ns"));
    frequencies.title("Time at each frequency")
        .order_by({"-total_ns", "cpu", "khz"})
        .needs(totals.levels->has(Gauge::Kind::frequency), "cpu_frequency");
    auto idle = results.table("cpu_idle", host, cpu, key<std::uint32_t>("state"), sum<std::uint64_t>("count"),
                              sum<Time>("total_ns"));
    idle.title("Time in each idle state")
        .order_by({"-total_ns", "cpu", "state"})
        .needs(totals.levels->has(Gauge::Kind::idle), "cpu_idle");

    for (const auto& [gauge, values] : totals.by_gauge) {
      for (const auto& [value, at] : values) {
        if (gauge->kind == Gauge::Kind::idle) {
          idle.add(gauge->trace->host, gauge->cpu, value, at.count, at.total);
        } else {
          frequencies.add(gauge->trace->host, gauge->cpu, value, at.total);
        }
      }
    }
    drop_lone_host(traces_, results);
  }

 private:
  static void add(const Level& level, Totals& totals) {
    if (level.value == Gauge::not_idle) return;
    AtValue& at = totals.by_gauge[level.gauge][static_cast<std::uint32_t>(level.value)];
    // A level counts where it begins, so that the counts of adjoining ranges add up.
    at.count += static_cast<std::uint64_t>(!level.is_carried_in);
    at.total += level.end - level.begin;
  }

  TraceSet traces_;
};

}  // namespace

void add_power(Registry& registry) {
  registry.add_mergeable<Power>("power", "How long each CPU spent at each frequency, and in each idle state");
}

}  // namespace tracebraid::hooks
