#pragma once

#include <memory>
#include <string>
#include <tracebraid/batch.hpp>

#pragma GCC visibility push(default)

/// How the engine calls hooks. This is not part of the API.
namespace tracebraid::detail {

class HookContext;

/// Inside a `catch`: throws the exception again as a `HookError` that names the hook, and the event if there is one.
[[noreturn]] void rethrow_for_hook(const std::string& hook, const Event* event = nullptr);

template <class Action>
auto as_hook(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (...) {
    rethrow_for_hook(name);
  }
}

/// Not a character type, which the compiler would have to take for an alias of all that a callback writes.
enum class Takes : bool { no, yes };

/// Events to give to one callback: the one at `next`, and those after it for as long as `takes` holds for their routes.
/// Calls in a row are thus inlined in one loop. After it, `next` is the first event not taken, or the one that threw.
struct Streak {
  std::size_t next = 0;
  std::size_t end = 0;
  const Takes* takes = nullptr;  ///< Null if it holds for all.
};

/// Events in the order of the stream.
struct MergedEvents {
  static constexpr std::size_t lookahead = 32;

  const Event* events = nullptr;
  std::size_t prefetch_below = 0;  ///< At most `lookahead` short of their count.

  [[nodiscard]] std::uint32_t route(std::size_t index) const { return events[index].place.route; }
  const Event& operator[](std::size_t index) const {
    // The blocks that hold the fields were written a while ago, and often by another core.
    if (index < prefetch_below) __builtin_prefetch(events[index + lookahead].place.fields + 8);
    return events[index];
  }
};

template <class F, class Events>
[[gnu::always_inline]] inline void call_streak(F& function, const Events events, Streak& streak) {
  std::size_t next = streak.next;
  const std::size_t end = streak.end;
  const Takes* const takes = streak.takes;
  try {
    do {
      function(events[next]);
      ++next;
    } while (next != end && (takes == nullptr || takes[events.route(next)] == Takes::yes));
  } catch (...) {
    streak.next = next;
    throw;
  }
  streak.next = next;
}

// `__restrict` lets the compiler keep a small callback's state in registers.
template <class F>
void call_on_merged(void* function, const Event* __restrict events, std::size_t prefetch_below, Streak& streak) {
  call_streak(*static_cast<F*>(function), MergedEvents{events, prefetch_below}, streak);
}

template <class F>
void call_on_block(void* function, const BlockView& block, const Record* __restrict records, Streak& streak) {
  call_streak(*static_cast<F*>(function), BlockEvents{&block, records}, streak);
}

template <class F>
void call_with_batch(void* function, const BlockView& block, const Record* records, Streak& streak) {
  const BlockEvents events{&block, records};
  std::size_t end = streak.takes == nullptr ? streak.end : streak.next + 1;
  while (end != streak.end && streak.takes[events.route(end)] == Takes::yes) ++end;
  (*static_cast<F*>(function))(Batch{events, streak.next, end});
  streak.next = end;
}

template <class F>
void call_with_batch_of_one(void* function, const Event* events, std::size_t /*prefetch_below*/, Streak& streak) {
  const Place& place = events[streak.next].place;
  (*static_cast<F*>(function))(
      Batch{{place.block, place.block->first_record}, place.index, place.index + std::size_t{1}});
  ++streak.next;
}

struct Callback {
  std::shared_ptr<void> function;
  void (*on_merged)(void* function, const Event* events, std::size_t prefetch_below, Streak& streak) = nullptr;
  void (*on_block)(void* function, const BlockView& block, const Record* records, Streak& streak) = nullptr;
};

}  // namespace tracebraid::detail

#pragma GCC visibility pop
