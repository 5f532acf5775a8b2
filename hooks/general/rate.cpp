#include <tracebraid/intervals.hpp>
#include <vector>

#include "hooks/add_hooks.hpp"

namespace tracebraid::hooks {
namespace {

class Rate {
 public:
  using Totals = std::vector<std::uint64_t>;  ///< By interval.

  explicit Rate(const Setup& setup) : intervals_{setup} {}

  void subscribe(Setup& setup, Totals& counts) const {
    counts.resize(intervals_.count());
    setup.subscribe("*").call([&counts, finder = IntervalFinder{intervals_}](const Event& event) mutable {
      ++counts[finder.index_of(event.time())];
    });
  }

  void finish(const Totals& counts, Results& results) const {
    auto table = results.table("event_rate", local<Time>("begin_ns").in(Unit::timestamp), local<Time>("length_ns"),
                               local<std::uint64_t>("events"));
    table.title("Events over time").order_by({"begin_ns"}).prominence(Prominence::data);
    for (std::size_t index = 0; index < counts.size() && results.summary.events != 0; ++index) {
      table.add(intervals_.begin_of(index), intervals_.end_of(index) - intervals_.begin_of(index), counts[index]);
    }
  }

 private:
  Intervals intervals_;
};

}  // namespace

void add_rate(Registry& registry) {
  registry.add_mergeable<Rate>("rate", "How many events there are in each interval of time");
}

}  // namespace tracebraid::hooks
