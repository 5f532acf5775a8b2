#pragma once

#include <optional>
#include <span>
#include <tracebraid/kernel/facts.hpp>
#include <vector>

namespace tracebraid::kernel {

/// What held one CPU lately: enough to explain any wait that is still open.
///
/// A wait can stay open for the whole trace, so old entries are not kept one by one. Those between the beginnings of
/// two open waits lie in the same waits, and are added up for each thread and activity.
class History {
 public:
  struct Entry {
    const Thread* thread = nullptr;
    Activity activity;
    Time begin{}, end{};
    Time held{};  ///< Less than `end - begin` if this is a sum.
  };

  void add(const Thread* thread, Activity activity, Time begin, Time end) {
    entries_.emplace_back(thread, activity, begin, end, end - begin);
  }
  [[nodiscard]] bool is_due() const { return entries_.size() >= due_at_; }
  /// `open_waits` are their beginnings, in rising order.
  void compact(std::span<const Time> open_waits);

  /// The entries that reach past `time`, cut to begin there, oldest first.
  [[nodiscard]] std::vector<Entry> since(Time time) const;
  /// The thread and activity that held the CPU longest in all, with that time.
  static std::optional<Entry> longest(std::vector<Entry> entries);

 private:
  static constexpr std::size_t kept_whole = 512;
  /// Small, so that the histories of hundreds of CPUs stay in the cache.
  static constexpr std::size_t least_due = 32;

  void add_up_old(std::span<const Time> open_waits);

  std::vector<Entry> entries_;
  std::size_t due_at_ = least_due;
};

}  // namespace tracebraid::kernel
