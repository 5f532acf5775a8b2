#pragma once

#include <array>
#include <string>
#include <tracebraid/kernel/collect.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid::kernel {

/// A real-time thread's sleep, during which a less urgent thread kept the one that ended it from a CPU.
struct Inversion {
  const Thread* thread = nullptr;
  TimeRange sleep;
  const Thread* owner = nullptr;  ///< Who ended the sleep.
  const Thread* blame = nullptr;  ///< Who ran longest in the owner's place.
  Time blame_time{};
  bool is_on_futex = false;  ///< Otherwise the recording does not name the call that the thread slept in.

  /// Whether it should lead a summary. Most sleeps that may not be on a lock are waits for work.
  [[nodiscard]] bool is_notable() const { return is_on_futex || blame_time >= std::chrono::milliseconds{1}; }
};

/// When there were sleeps that could be inversions: what an `InversionSearch` adds to a hook's totals.
struct InversionSuspects {
  /// The sleeps that end in one interval of the trace's time.
  struct Sleeps {
    Least<Time> first_begin, first_end;
    Greatest<Time> last_end, longest;
  };
  static constexpr std::size_t interval_count = 32;

  std::array<Sleeps, interval_count> in_calls, outside_calls;
  PerThread<std::uint64_t> sleepers;
};

/// Finds the worst inversions, for a mergeable hook, which keeps it as a member.
///
/// The pass only notes the suspects. Replaying their times measures each of them.
class InversionSearch {
 public:
  explicit InversionSearch(const Setup& setup);

  void subscribe(Setup& setup, InversionSuspects& suspects) const;
  /// For `finish`. They rank by `blame_time`, and those in which that is under a tenth of the sleep are left out.
  [[nodiscard]] std::vector<Inversion> worst(const InversionSuspects& suspects, std::size_t count) const;

 private:
  void note(const Wakeup& wakeup, Time time, InversionSuspects& suspects) const;

  const State* state_;
  Time first_time_, interval_length_;
};

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
