#include <map>
#include <tracebraid/hosts.hpp>
#include <tracebraid/levels.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::hooks {
namespace {

class Power final : public Hook {
 public:
  explicit Power(Setup& setup)
      : traces_{setup.traces()},
        levels_{setup, {Gauge::Kind::frequency, Gauge::Kind::idle}, std::bind_front(&Power::add, this)} {}

  // Only the first instance gets levels.
  void merge(const Power& /*other*/) {}

  void finish(Results& results) override {
    levels_.finish(results);
    const auto host = local<std::string>("host");
    const auto cpu = key<unsigned>("cpu");
    auto frequencies = results.table("cpu_frequency", host, cpu, key<std::uint32_t>("khz"), sum<Time>("total_ns"));
    frequencies.title("Time at each frequency")
        .order_by({"-total_ns", "cpu", "khz"})
        .needs(levels_.has(Gauge::Kind::frequency), "cpu_frequency");
    auto idle = results.table("cpu_idle", host, cpu, key<std::uint32_t>("state"), sum<std::uint64_t>("count"),
                              sum<Time>("total_ns"));
    idle.title("Time in each idle state")
        .order_by({"-total_ns", "cpu", "state"})
        .needs(levels_.has(Gauge::Kind::idle), "cpu_idle");

    for (const auto& [gauge, stays] : by_gauge_) {
      for (const auto& [value, stay] : stays) {
        if (gauge->kind == Gauge::Kind::idle) {
          idle.add(gauge->trace->host, gauge->cpu, value, stay.count, stay.total);
        } else {
          frequencies.add(gauge->trace->host, gauge->cpu, value, stay.total);
        }
      }
    }
    drop_lone_host(traces_, results);
  }

 private:
  struct Stays {
    std::uint64_t count = 0;
    Time total{};
  };

  void add(const Level& level) {
    if (level.value == Gauge::not_idle) return;
    Stays& stays = by_gauge_[level.gauge][static_cast<std::uint32_t>(level.value)];
    // A stay counts where it begins, so that the counts of adjoining ranges add up.
    stays.count += static_cast<std::uint64_t>(!level.is_carried_in);
    stays.total += level.end - level.begin;
  }

  TraceSet traces_;
  Levels levels_;
  std::map<const Gauge*, std::map<std::uint32_t, Stays>> by_gauge_;
};

}  // namespace

void add_power(Registry& registry) {
  registry.add_mergeable<Power>("power", "How long each CPU spent at each frequency, and in each idle state");
}

}  // namespace tracebraid::hooks
