#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <tracebraid/kernel/state.hpp>
#include <vector>

/// What the kernel analyses share in building their tables.
namespace tracebraid::kernel {

/// A value for each thread or name that has had one, found by its dense index.
template <class Owner, class Value>
class Per {
 public:
  Value& operator[](const Owner* owner) {
    return owner->index < place_count_ && places_[owner->index] != nullptr ? *places_[owner->index] : add(owner);
  }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }

 private:
  [[gnu::noinline]] Value& add(const Owner* owner) {
    place_count_ = std::max(place_count_, owner->index + 1);
    places_.resize(place_count_);
    return *(places_[owner->index] = &entries_.emplace_back(owner, Value{}).second);
  }

  std::uint32_t place_count_ = 0;
  std::vector<Value*> places_;
  std::deque<std::pair<const Owner*, Value>> entries_;
};

/// The longest few of something with a `begin`, an `end` and a `thread`. Ties go to the earlier, then the lower tid.
template <class Case>
class Longest {
 public:
  explicit Longest(std::size_t count) : count_{count} {}

  template <class Pair>
  [[nodiscard]] bool admits(const Pair& pair) const {
    if (pair.end - pair.begin < least_) [[likely]] {
      return false;
    }
    return cases_.size() < count_ || (count_ != 0 && rank(pair) < rank(cases_.back()));
  }
  void add(Case one) {
    const auto place = std::ranges::upper_bound(cases_, rank(one), {}, [](const Case& other) { return rank(other); });
    cases_.insert(place, std::move(one));
    if (cases_.size() > count_) cases_.pop_back();
    if (cases_.size() == count_) least_ = cases_.back().end - cases_.back().begin;
  }
  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  /// What it takes to be admitted.
  [[nodiscard]] Time least() const { return least_; }
  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  static auto rank(const auto& pair) { return std::tuple{pair.begin - pair.end, pair.begin, pair.thread->tid}; }

  std::size_t count_;
  Time least_{};
  std::vector<Case> cases_;
};

inline std::uint64_t length_ns(const auto& pair) { return static_cast<std::uint64_t>((pair.end - pair.begin).count()); }

/// The first column of every kernel table. It is local, so that the rows of a fleet add up.
inline Column<std::string> host_column() { return local<std::string>("host"); }
inline Column<std::int64_t> tid_column() { return local<std::int64_t>("tid"); }
inline Column<std::string> comm_column() { return key<std::string>("comm"); }

/// A table whose last columns describe one histogram of durations.
template <class... T>
class LatencyTable {
 public:
  LatencyTable(Results& results, std::string_view name, const Column<T>&... leading)
      : writer_{results.table(name, host_column(), leading..., sum<std::uint64_t>("count"),
                              minimum<std::uint64_t>("min_ns"), maximum<std::uint64_t>("max_ns"),
                              sum<std::uint64_t>("total_ns"), distribution("latency_ns"))} {}

  auto* operator->() { return &writer_; }
  void add(const Machine& machine, const T&... leading, const Histogram& durations) {
    writer_.add(machine.host, leading..., durations.count(), durations.min(), durations.max(), durations.total(),
                durations);
  }

 private:
  TableWriter<std::string, T..., std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t, Histogram> writer_;
};

/// The last step of each `finish`: with one machine, no row needs to say which.
inline void drop_lone_host(const State& state, Results& results) {
  if (state.machines().size() > 1) return;
  for (Table& table : results.tables) table.remove_column("host");
}

/// "control-loop (184)".
inline std::string label_of(const Thread& thread) {
  return thread.comm.empty() ? "thread " + std::to_string(thread.tid)
                             : thread.comm + " (" + std::to_string(thread.tid) + ")";
}

inline constexpr std::string_view switch_events = "sched_switch";
inline constexpr std::string_view syscall_events = "system call entries and exits, with sched_switch or a tid context";

}  // namespace tracebraid::kernel
