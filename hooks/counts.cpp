#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include "hooks/add_hooks.hpp"

namespace tracebraid::hooks {
namespace {

class Counts final : public Hook {
 public:
  explicit Counts(Setup& setup) : traces_{setup.traces()}, by_type_(traces_.types().size()) {
    setup.subscribe("*").call([this, by_type = by_type_.data()](const Event& event) {
      ++by_type[event.type_index()];
      const std::size_t place = (lanes * (event.cpu().value_or(~0U) + 1U)) + (event.type_index() % lanes);
      if (place >= by_cpu_.size()) [[unlikely]] {
        by_cpu_.resize(place + lanes - (place % lanes));
      }
      ++by_cpu_[place];
    });
  }

  void merge(const Counts& other) {
    by_cpu_.resize(std::max(by_cpu_.size(), other.by_cpu_.size()));
    std::ranges::transform(other.by_cpu_, by_cpu_, by_cpu_.begin(), std::plus{});
    std::ranges::transform(other.by_type_, by_type_, by_type_.begin(), std::plus{});
  }

  void finish(Results& results) override {
    std::map<std::string, std::int64_t> by_name;
    for (const EventType* type : traces_.types()) {
      if (by_type_[type->index] != 0) by_name[type->name] += by_type_[type->index];
    }
    results.table("events_by_name", key<std::string>("name"), sum<std::int64_t>("count"))
        .title("Events")
        .add_rows(by_name);

    auto cpus = results.table("events_by_cpu", key<std::optional<std::size_t>>("cpu"), sum<std::int64_t>("count"));
    cpus.title("Events on each CPU").order_by({"cpu"}).prominence(Prominence::detail);
    for (std::size_t place = 0; place < by_cpu_.size() / lanes; ++place) {
      const std::int64_t count = std::reduce(&by_cpu_[place * lanes], &by_cpu_[place * lanes] + lanes);
      if (count != 0) cpus.add(place == 0 ? std::nullopt : std::optional{place - 1}, count);
    }
  }

 private:
  /// Each CPU has several counters, so that an increment need not wait for the one before it.
  static constexpr std::size_t lanes = 8;

  TraceSet traces_;
  std::vector<std::int64_t> by_type_;
  std::vector<std::int64_t> by_cpu_;  ///< The first CPU stands for events without a CPU.
};

}  // namespace

void add_counts(Registry& registry) {
  registry.add_mergeable<Counts>("counts", "How many events there are of each name, and on each CPU");
}

}  // namespace tracebraid::hooks
