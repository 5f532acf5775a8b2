#include "tools/report/interval_hooks.hpp"

#include <fmt/core.h>

#include <map>
#include <tracebraid/intervals.hpp>
#include <tracebraid/kernel/collect.hpp>

namespace tracebraid::tools {
namespace {

/// The amounts of one interval, each with whose it is.
template <class Owner>
using Amounts = std::vector<std::pair<std::int64_t, Owner>>;

/// Equal amounts stay in their order, which is the same for any number of workers.
template <class Owner>
void write_greatest(Results& results, std::string_view table_name, std::string_view column,
                    std::vector<Amounts<Owner>> by_interval, const auto& name_of) {
  auto table = results.table(table_name, local<std::size_t>("interval"), local<std::string>("name"),
                             local<std::int64_t>(column));
  table.order_by({"interval", "-" + std::string{column}});
  for (std::size_t index = 0; index < by_interval.size(); ++index) {
    Amounts<Owner>& amounts = by_interval[index];
    std::ranges::stable_sort(amounts, std::greater{}, &std::pair<std::int64_t, Owner>::first);
    for (const auto& [amount, owner] : std::span{amounts}.first(std::min(amounts.size(), most_per_interval)))
      table.add(index, name_of(owner), amount);
  }
}

class IntervalEvents final : public Hook {
 public:
  explicit IntervalEvents(Setup& setup) : traces_{setup.traces()}, intervals_{setup}, counts_(traces_.types().size()) {
    setup.subscribe("*").call([this](const Event& event) {
      // Neighbours nearly always share an interval, which saves a division.
      if (!current_.contains(event.time())) [[unlikely]] {
        index_ = intervals_.index_of(event.time());
        current_ = {intervals_.begin_of(index_), intervals_.end_of(index_) - Time{1}};
      }
      std::vector<std::int64_t>& counts = counts_[event.type_index()];
      if (counts.empty()) [[unlikely]] {
        counts.resize(intervals_.count());
      }
      ++counts[index_];
    });
    setup.add_up(counts_);
  }

  void finish(Results& results) override {
    std::map<std::string_view, std::vector<std::int64_t>> by_name;
    std::vector<std::int64_t> totals(intervals_.count());
    for (const EventType* type : traces_.types()) {
      if (counts_[type->index].empty()) continue;
      add_up(by_name[type->name], counts_[type->index]);
      add_up(totals, counts_[type->index]);
    }
    auto table =
        results.table("interval_totals", local<Time>("begin_ns"), local<Time>("end_ns"), local<std::int64_t>("count"));
    std::vector<Amounts<std::string_view>> by_interval(totals.size());
    for (std::size_t index = 0; index < totals.size(); ++index) {
      table.add(intervals_.begin_of(index), intervals_.end_of(index), totals[index]);
      for (const auto& [name, counts] : by_name) {
        if (counts[index] != 0) by_interval[index].emplace_back(counts[index], name);
      }
    }
    write_greatest(results, "interval_events", "count", std::move(by_interval),
                   [](std::string_view name) { return std::string{name}; });
  }

 private:
  TraceSet traces_;
  Intervals intervals_;
  std::vector<std::vector<std::int64_t>> counts_;  ///< By type and interval. Most types never occur, and have none.
  TimeRange current_{latest, earliest};
  std::size_t index_ = 0;
};

/// A thread's time in each interval. Its slices come in order, so nearly all go to the interval of the one before.
struct ThreadTimes {
  std::vector<std::pair<std::size_t, Time>> parts;  ///< An interval can have several.

  void add(std::size_t index, Time time) {
    if (parts.empty() || parts.back().first != index) parts.emplace_back(index, Time{});
    parts.back().second += time;
  }
  void merge(const ThreadTimes& other) { parts.insert(parts.end(), other.parts.begin(), other.parts.end()); }
};

class IntervalThreads final : public Hook {
 public:
  explicit IntervalThreads(Setup& setup)
      : state_{&setup.require<kernel::State>(kernel::Follow::threads)}, intervals_{setup} {
    state_->on_slice(setup, [this](const kernel::Slice& slice) {
      if (slice.thread->tid == 0) return;
      intervals_.divide({slice.begin, slice.end},
                        [&](std::size_t index, Time overlap) { times_[slice.thread].add(index, overlap); });
    });
    setup.add_up(times_);
  }

  void finish(Results& results) override {
    std::vector<Amounts<const kernel::Thread*>> by_interval(intervals_.count());
    for (const auto& [thread, times] : times_.entries()) {
      for (const auto& [index, time] : times.parts) {
        Amounts<const kernel::Thread*>& amounts = by_interval[index];
        if (amounts.empty() || amounts.back().second != thread) amounts.emplace_back(0, thread);
        amounts.back().first += time.count();
      }
    }
    write_greatest(results, "interval_threads", "cpu_ns", std::move(by_interval), [this](const kernel::Thread* thread) {
      return fmt::format("{} ({}){}", thread->comm, thread->tid, kernel::on_host(*state_, *thread->machine));
    });
  }

 private:
  const kernel::State* state_;
  Intervals intervals_;
  kernel::PerThread<ThreadTimes> times_;
};

}  // namespace

void add_interval_hooks(Registry& registry) {
  registry.add_mergeable<IntervalEvents>("interval_events", "The commonest events of each interval");
  registry.add_mergeable<IntervalThreads>("interval_threads", "The busiest threads of each interval");
}

}  // namespace tracebraid::tools
