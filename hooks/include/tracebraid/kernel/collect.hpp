#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <tracebraid/hosts.hpp>
#include <tracebraid/kernel/state.hpp>
#include <vector>

#pragma GCC visibility push(default)

/// What analyses of a kernel collect their facts in. Each of these can be part of a hook's totals.
namespace tracebraid::kernel {

/// A value for each thread or name that has had one, found by its dense index. Values never move.
template <class Owner, class Value>
class Per {
 public:
  using Entry = std::pair<const Owner*, Value>;

  Value& operator[](const Owner* owner) {
    Entry* const entry = owner->index < places_.size() ? places_[owner->index] : nullptr;
    return entry != nullptr ? entry->second : add(owner);
  }

  void merge(const Per& other) {
    for (const auto& [owner, value] : other.entries_) add_up((*this)[owner], value);
  }

  /// Threads from the oldest on, and names by their text: an order that is the same for any number of workers.
  [[nodiscard]] std::vector<std::pair<const Owner*, const Value&>> entries() const {
    std::vector<const Entry*> used;
    std::ranges::copy_if(places_, std::back_inserter(used), [](const Entry* entry) { return entry != nullptr; });
    if constexpr (std::same_as<Owner, Name>)
      std::ranges::sort(used, {}, [](const Entry* entry) { return std::string_view{entry->first->text}; });
    std::vector<std::pair<const Owner*, const Value&>> sorted;
    for (const Entry* entry : used) sorted.emplace_back(entry->first, entry->second);
    return sorted;
  }

 private:
  [[gnu::noinline]] Value& add(const Owner* owner) {
    if (owner->index >= places_.size()) places_.resize(owner->index + 1);
    return (places_[owner->index] = &entries_.emplace_back(owner, Value{}))->second;
  }

  std::vector<Entry*> places_;
  std::deque<Entry> entries_;
};

template <class Value>
using PerThread = Per<Thread, Value>;
template <class Value>
using PerName = Per<Name, Value>;

/// The longest few of something with a `begin`, an `end` and a `thread`. Ties go to the earlier, then the lower tid.
template <class Case>
class Longest {
 public:
  Longest() : Longest{1} {}
  explicit Longest(std::size_t count) : count_{count}, least_{count == 0 ? Time::max() : Time{}} {}

  [[nodiscard]] bool would_take(Time length) const { return length >= least_; }
  void add(const Case& one) {
    if (would_take(one.end - one.begin)) [[unlikely]] {
      insert(one);
    }
  }
  void merge(const Longest& other) {
    for (const Case& one : other.cases_) add(one);
  }

  /// The longest first.
  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  /// On a coarse clock, one thread can have several cases at one time. Which are kept must not depend on the workers.
  static auto rank(const Case& one) {
    const std::tuple common{one.begin - one.end, one.begin, one.thread->tid, one.thread->index};
    if constexpr (std::derived_from<Case, Syscall>) {
      return std::tuple{common, std::string_view{one.name->text}, one.result};
    } else if constexpr (requires { one.cpu; }) {
      return std::tuple{common, one.cpu};
    } else {
      return common;
    }
  }

  [[gnu::noinline]] void insert(const Case& one) {
    // On a coarse clock, very many cases tie with the last, and lose to it.
    if (cases_.size() == count_ && one.end - one.begin == least_ && one.begin > cases_.back().begin) return;
    cases_.insert(std::ranges::upper_bound(cases_, rank(one), {}, rank), one);
    if (cases_.size() > count_) cases_.pop_back();
    if (cases_.size() == count_) least_ = cases_.back().end - cases_.back().begin;
  }

  std::size_t count_;
  Time least_;  ///< What it takes to get on the list.
  std::vector<Case> cases_;
};

/// The first column of every kernel table. It is local, so that the rows of a fleet add up.
inline Column<std::string> host_column() { return local<std::string>("host"); }
inline Column<std::int64_t> tid_column() { return local<std::int64_t>("tid"); }
inline Column<std::string> comm_column() { return key<std::string>("comm"); }

/// A table whose first column is the host, and whose last ones describe one histogram of durations.
template <class... T>
class LatencyTable {
 public:
  LatencyTable(Results& results, std::string_view name, const Column<T>&... leading)
      : writer_{results.table(name, host_column(), leading..., sum<std::uint64_t>("count"),
                              minimum<std::uint64_t>("min_ns"), maximum<std::uint64_t>("max_ns"),
                              sum<std::uint64_t>("total_ns"), distribution("latency_ns"))} {}

  auto* operator->() { return &writer_; }
  void add(const std::string& host, const T&... leading, const Histogram& durations) {
    writer_.add(host, leading..., durations.count(), durations.min(), durations.max(), durations.total(), durations);
  }

 private:
  TableWriter<std::string, T..., std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t, Histogram> writer_;
};

/// Gives the latest table one more column, with a value for each of its rows.
template <class T>
void append_column(Results& results, const Column<T>& column, const std::vector<T>& values) {
  Table& table = results.tables.back();
  table.columns.push_back(column.info);
  for (std::size_t row = 0; row < table.rows.size(); ++row) table.rows[row].push_back(to_cell(values.at(row)));
}

/// Leaves out all tables that `results` has so far, unless `recorded`. The output then says to record `events`.
inline void all_need(Results& results, bool recorded, std::string_view events) {
  for (Table& table : results.tables) TableWriter<>{table}.needs(recorded, events);
}

inline constexpr std::string_view switch_events = "sched_switch";
inline constexpr std::string_view wait_events = "sched_switch and sched_waking";
inline constexpr std::string_view syscall_events = "system call entries and exits, with sched_switch or a tid context";

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
