#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <tracebraid/hosts.hpp>
#include <vector>

#include "hooks/add_hooks.hpp"

namespace tracebraid::hooks {
namespace {

class Counts {
 public:
  /// Each type has several counters, so that an increment need not wait for the one before it.
  static constexpr std::size_t copies = 4;
  using Counters = std::array<std::int64_t, copies>;
  struct Totals {
    std::vector<Counters> by_type;
    std::vector<std::int64_t> by_tracefile;
  };

  explicit Counts(const Setup& setup) : traces_{setup.traces()} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.by_type.resize(traces_.types().size());
    totals.by_tracefile.resize(traces_.tracefiles().size());
    setup.subscribe("*").call_with_batches([&totals](const Batch batch) {
      totals.by_tracefile[batch[0].tracefile_rank()] += static_cast<std::int64_t>(batch.size());
      Counters* const by_type = totals.by_type.data();
      std::size_t next = 0;
      for (; next + copies <= batch.size(); next += copies) {
#pragma GCC unroll 4
        for (std::size_t copy = 0; copy < copies; ++copy) ++by_type[batch[next + copy].type_index()][copy];
      }
      for (; next < batch.size(); ++next) ++by_type[batch[next].type_index()][0];
    });
  }

  void finish(const Totals& totals, Results& results) const {
    std::map<std::pair<std::string, std::string>, std::int64_t> by_name;
    for (const EventType* type : traces_.types()) {
      const std::int64_t count = std::reduce(totals.by_type[type->index].begin(), totals.by_type[type->index].end());
      if (count != 0) by_name[{type->trace->host, type->name}] += count;
    }
    const auto host = local<std::string>("host");
    auto names = results.table("events_by_name", host, key<std::string>("name"), sum<std::int64_t>("count"));
    names.title("Events");
    for (const auto& [kind, count] : by_name) names.add(kind.first, kind.second, count);

    std::map<std::pair<std::string, std::optional<unsigned>>, std::int64_t> by_cpu;
    for (const Tracefile* tracefile : traces_.tracefiles()) {
      if (const std::int64_t count = totals.by_tracefile[tracefile->rank]; count != 0)
        by_cpu[{tracefile->trace->host, tracefile->cpu}] += count;
    }
    auto cpus = results.table("events_by_cpu", host, key<std::optional<unsigned>>("cpu"), sum<std::int64_t>("count"));
    cpus.title("Events on each CPU").order_by({"host", "cpu"}).prominence(Prominence::detail);
    for (const auto& [place, count] : by_cpu) cpus.add(place.first, place.second, count);

    drop_lone_host(traces_, results);
  }

 private:
  TraceSet traces_;
};

}  // namespace

void add_counts(Registry& registry) {
  registry.add_mergeable<Counts>("counts", "How many events there are of each name, and on each CPU");
}

}  // namespace tracebraid::hooks
