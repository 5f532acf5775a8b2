#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <tracebraid/hosts.hpp>
#include <vector>

#include "hooks/add_hooks.hpp"

namespace tracebraid::hooks {
namespace {

class Counts final : public Hook {
 public:
  explicit Counts(Setup& setup)
      : traces_{setup.traces()}, by_type_(traces_.types().size()), by_tracefile_(traces_.tracefiles().size()) {
    setup.subscribe("*").call_with_batches([this](const Batch batch) {
      by_tracefile_[batch[0].tracefile_rank()] += static_cast<std::int64_t>(batch.size());
      Counters* const by_type = by_type_.data();
      std::size_t next = 0;
      for (; next + copies <= batch.size(); next += copies) {
#pragma GCC unroll 4
        for (std::size_t copy = 0; copy < copies; ++copy) ++by_type[batch[next + copy].type_index()][copy];
      }
      for (; next < batch.size(); ++next) ++by_type[batch[next].type_index()][0];
    });
    setup.add_up(by_type_, by_tracefile_);
  }

  void finish(Results& results) override {
    std::map<std::pair<std::string, std::string>, std::int64_t> by_name;
    for (const EventType* type : traces_.types()) {
      const std::int64_t count = std::reduce(by_type_[type->index].begin(), by_type_[type->index].end());
      if (count != 0) by_name[{type->trace->host, type->name}] += count;
    }
    const auto host = local<std::string>("host");
    auto names = results.table("events_by_name", host, key<std::string>("name"), sum<std::int64_t>("count"));
    names.title("Events");
    for (const auto& [kind, count] : by_name) names.add(kind.first, kind.second, count);

    std::map<std::pair<std::string, std::optional<unsigned>>, std::int64_t> by_cpu;
    for (const Tracefile* tracefile : traces_.tracefiles()) {
      if (const std::int64_t count = by_tracefile_[tracefile->rank]; count != 0)
        by_cpu[{tracefile->trace->host, tracefile->cpu}] += count;
    }
    auto cpus = results.table("events_by_cpu", host, key<std::optional<unsigned>>("cpu"), sum<std::int64_t>("count"));
    cpus.title("Events on each CPU").order_by({"host", "cpu"}).prominence(Prominence::detail);
    for (const auto& [place, count] : by_cpu) cpus.add(place.first, place.second, count);

    drop_lone_host(traces_, results);
  }

 private:
  /// Each type has several counters, so that an increment need not wait for the one before it.
  static constexpr std::size_t copies = 4;
  using Counters = std::array<std::int64_t, copies>;

  TraceSet traces_;
  std::vector<Counters> by_type_;
  std::vector<std::int64_t> by_tracefile_;
};

}  // namespace

void add_counts(Registry& registry) {
  registry.add_mergeable<Counts>("counts", "How many events there are of each name, and on each CPU");
}

}  // namespace tracebraid::hooks
