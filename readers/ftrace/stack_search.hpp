#pragma once

#include <cstdint>
#include <optional>
#include <tracebraid/time.hpp>

namespace tracebraid::ftrace {

/// Picks an event's stack out of the entries that follow it on its CPU.
///
/// ftrace writes the stack as the next entry of the same context. An interrupt may come between the two, with events
/// and stacks of its own.
class StackSearch {
 public:
  struct Entry {
    Time time;
    std::optional<std::int64_t> tid;
    std::uint64_t flags;  ///< `common_flags`.
  };
  enum class Verdict : std::uint8_t { found, absent, further };

  explicit StackSearch(const Entry& event) : event_{event} {}

  /// Whether so late an entry can still be the stack. A trigger also writes stacks for events that are not recorded.
  [[nodiscard]] bool may_reach(Time time) const { return time - event_.time <= std::chrono::milliseconds{1}; }

  Verdict judge(const Entry& next, bool is_stack) {
    constexpr std::uint64_t context_flags = 0x58;
    constexpr unsigned most_between = 64;
    if (!may_reach(next.time) || next.tid != event_.tid || ++passed_ > most_between) return Verdict::absent;
    if (((next.flags ^ event_.flags) & context_flags) != 0) return Verdict::further;
    return is_stack ? Verdict::found : Verdict::absent;
  }

 private:
  Entry event_;
  unsigned passed_ = 0;
};

}  // namespace tracebraid::ftrace
