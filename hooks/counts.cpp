#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <vector>

#include "hooks/add_hooks.hpp"

namespace tracebraid::hooks {
namespace {

class Counts final : public Hook {
 public:
  explicit Counts(Setup& setup) : traces_{setup.traces()}, by_type_(traces_.types().size()) {
    setup.subscribe("*").call_with_batches([this](const Batch batch) {
      const std::size_t place = batch[0].cpu().value_or(~0U) + 1U;
      if (place >= by_cpu_.size()) by_cpu_.resize(place + 1);
      by_cpu_[place] += static_cast<std::int64_t>(batch.size());
      Counters* const by_type = by_type_.data();
      std::size_t next = 0;
      for (; next + lanes <= batch.size(); next += lanes) {
#pragma GCC unroll 4
        for (std::size_t lane = 0; lane < lanes; ++lane) ++by_type[batch[next + lane].type_index()][lane];
      }
      for (; next < batch.size(); ++next) ++by_type[batch[next].type_index()][0];
    });
  }

  void merge(const Counts& other) {
    by_cpu_.resize(std::max(by_cpu_.size(), other.by_cpu_.size()));
    std::ranges::transform(other.by_cpu_, by_cpu_, by_cpu_.begin(), std::plus{});
    for (std::size_t type = 0; type < by_type_.size(); ++type) by_type_[type][0] += other.count_of(type);
  }

  void finish(Results& results) override {
    std::map<std::string, std::int64_t> by_name;
    for (const EventType* type : traces_.types()) {
      if (const std::int64_t count = count_of(type->index); count != 0) by_name[type->name] += count;
    }
    results.table("events_by_name", key<std::string>("name"), sum<std::int64_t>("count"))
        .title("Events")
        .add_rows(by_name);

    auto cpus = results.table("events_by_cpu", key<std::optional<std::size_t>>("cpu"), sum<std::int64_t>("count"));
    cpus.title("Events on each CPU").order_by({"cpu"}).prominence(Prominence::detail);
    for (std::size_t place = 0; place < by_cpu_.size(); ++place) {
      if (by_cpu_[place] != 0) cpus.add(place == 0 ? std::nullopt : std::optional{place - 1}, by_cpu_[place]);
    }
  }

 private:
  /// Each type has several counters, so that an increment need not wait for the one before it.
  static constexpr std::size_t lanes = 4;
  using Counters = std::array<std::int64_t, lanes>;

  [[nodiscard]] std::int64_t count_of(std::size_t type) const {
    return std::reduce(by_type_[type].begin(), by_type_[type].end());
  }

  TraceSet traces_;
  std::vector<Counters> by_type_;
  std::vector<std::int64_t> by_cpu_;  ///< The first stands for events without a CPU.
};

}  // namespace

void add_counts(Registry& registry) {
  registry.add_mergeable<Counts>("counts", "How many events there are of each name, and on each CPU");
}

}  // namespace tracebraid::hooks
