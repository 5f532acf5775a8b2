#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tracebraid/event.hpp>
#include <tracebraid/results.hpp>
#include <typeinfo>
#include <vector>

namespace tracebraid {

class OrderedSetup;

/// The order of callbacks on one event. Any value from 0 to 99 may be used.
enum class Priority : std::uint8_t { first = 0, before_state = 20, state = 25, after_state = 50, last = 99 };

/// An analysis. It is built for one pass and never copied or moved, so its callbacks may capture `this`.
class Hook {
 public:
  Hook() = default;
  Hook(const Hook&) = delete;
  Hook& operator=(const Hook&) = delete;
  virtual ~Hook();

  /// Called when all hooks are built, before the first event.
  virtual void start() {}
  /// Called after the last event, and after `finish` of the hooks that this one requires.
  virtual void finish(Results& results) = 0;
};

/// What a filter makes of the events of one type.
struct Verdict {
  bool possible = true;                    ///< False rejects them all.
  std::function<bool(const Event&)> test;  ///< Empty accepts them all.
  bool needs_order = false;                ///< The test reads ordered hooks' state, as it was before the event.
};

namespace detail {

class HookContext;

/// Inside a `catch`: throws the exception again as an `Error` that names the hook, and the event if there is one.
[[noreturn]] void blame(const std::string& hook, const Event* event = nullptr);

template <class Action>
auto as_hook(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (...) {
    blame(name);
  }
}

/// Not a character type, which the compiler would have to take for an alias of all that a callback writes.
enum class Takes : bool { no, yes };

/// Events to give to one callback: the one at `next`, and those after it for as long as `takes` holds for their routes.
/// Calls in a row are thus inlined in one loop. After it, `next` is the first event not taken, or the one that threw.
struct Run {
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
    // The events, and the blocks that hold their fields, were written a while ago and mostly by another core.
    if (index < prefetch_below) {
      __builtin_prefetch(events + index + (3 * lookahead));
      const std::uint8_t* const fields = events[index + lookahead].place.fields;
      __builtin_prefetch(fields);
      __builtin_prefetch(fields + 23);
      __builtin_prefetch(&events[index + lookahead].place.block->rank);
    }
    return events[index];
  }
};

/// The events of one block. What a callback does not use of them is never computed.
struct BlockEvents {
  const BlockView* block = nullptr;
  const Record* records = nullptr;

  [[nodiscard]] std::uint32_t route(std::size_t index) const { return records[index].route; }
  Event operator[](std::size_t index) const {
    return {Place::of(*block, records[index], static_cast<std::uint32_t>(index))};
  }
};

}  // namespace detail

/// Consecutive events of one block, and so of one tracefile and CPU. It is never empty.
class Batch {
 public:
  Batch(detail::BlockEvents events, std::size_t begin, std::size_t end)
      : events_{events}, begin_{begin}, size_{end - begin} {}

  [[nodiscard]] std::size_t size() const { return size_; }
  Event operator[](std::size_t index) const { return events_[begin_ + index]; }

 private:
  detail::BlockEvents events_;
  std::size_t begin_;
  std::size_t size_;
};

namespace detail {

template <class F, class Events>
[[gnu::always_inline]] inline void call_run(F& function, const Events events, Run& run) {
  std::size_t next = run.next;
  const std::size_t end = run.end;
  const Takes* const takes = run.takes;
  try {
    do {
      function(events[next]);
      ++next;
    } while (next != end && (takes == nullptr || takes[events.route(next)] == Takes::yes));
  } catch (...) {
    run.next = next;
    throw;
  }
  run.next = next;
}

// `__restrict` lets the compiler keep a small callback's state in registers.
template <class F>
void call_on_merged(void* function, const Event* __restrict events, std::size_t prefetch_below, Run& run) {
  call_run(*static_cast<F*>(function), MergedEvents{events, prefetch_below}, run);
}

template <class F>
void call_on_block(void* function, const BlockView& block, const Record* __restrict records, Run& run) {
  call_run(*static_cast<F*>(function), BlockEvents{&block, records}, run);
}

template <class F>
void call_with_batch(void* function, const BlockView& block, const Record* records, Run& run) {
  const BlockEvents events{&block, records};
  std::size_t end = run.takes == nullptr ? run.end : run.next + 1;
  while (end != run.end && run.takes[events.route(end)] == Takes::yes) ++end;
  (*static_cast<F*>(function))(Batch{events, run.next, end});
  run.next = end;
}

template <class F>
void call_with_batch_of_one(void* function, const Event* events, std::size_t /*prefetch_below*/, Run& run) {
  const Place& place = events[run.next].place;
  (*static_cast<F*>(function))(
      Batch{{place.block, place.block->first_record}, place.index, place.index + std::size_t{1}});
  ++run.next;
}

struct Callback {
  std::shared_ptr<void> function;
  void (*on_merged)(void* function, const Event* events, std::size_t prefetch_below, Run& run) = nullptr;
  void (*on_block)(void* function, const BlockView& block, const Record* records, Run& run) = nullptr;
};

}  // namespace detail

/// Some event types that a hook wants. It serves only in the hook's constructor.
class Subscription {
 public:
  [[nodiscard]] std::span<const EventType* const> types() const { return types_; }

  template <class T>
  [[nodiscard]] Field<T> field(std::string_view path) const {
    return Field<T>{types_, path};
  }

  /// Delivers these events even where a filter or a begin time hides them from others, as tracking state requires.
  Subscription& unfiltered() {
    unfiltered_ = true;
    return *this;
  }

  template <std::invocable<const Event&> F>
  void call(F function) const {
    add({std::make_shared<F>(std::move(function)), detail::call_on_merged<F>, detail::call_on_block<F>});
  }
  /// For a mergeable hook whose work on each event is so small that what it does once for a CPU would count.
  template <std::invocable<const Batch&> F>
  void call_with_batches(F function) const {
    add({std::make_shared<F>(std::move(function)), detail::call_with_batch_of_one<F>, detail::call_with_batch<F>});
  }

 private:
  friend class Setup;
  friend class OrderedSetup;
  Subscription(detail::HookContext& context, std::vector<const EventType*> types)
      : context_{&context}, types_{std::move(types)} {}
  void add(detail::Callback callback) const;

  detail::HookContext* context_;
  std::vector<const EventType*> types_;
  Priority priority_ = Priority::after_state;
  bool unfiltered_ = false;
};

/// What a mergeable hook's constructor is given. It serves only there.
class Setup {
 public:
  explicit Setup(detail::HookContext& context) : context_{&context} {}

  [[nodiscard]] const TraceSet& traces() const;
  /// The pass's time range.
  [[nodiscard]] TimeRange range() const;

  /// The types whose names match a shell pattern. Throws `Error`, with the near matches, if none does.
  Subscription subscribe(std::string_view glob);
  /// Exactly these types, which may be none.
  Subscription subscribe(std::vector<const EventType*> types);

  /// An ordered hook gets each gap before the first event at or after its beginning.
  /// Of a mergeable hook, one instance gets them all.
  void on_gap(std::function<void(const Gap&)> function);

  /// The value of `--option HOOK.NAME=VALUE`. `T` is an integer, `bool`, `double`, `Time` or `std::string`.
  template <class T>
  T option(std::string_view name, const T& fallback, std::string_view help = {}) {
    if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      using Limits = std::numeric_limits<T>;
      constexpr auto most = std::min<std::uint64_t>(Limits::max(), std::numeric_limits<std::int64_t>::max());
      return static_cast<T>(integer_option(name, static_cast<std::int64_t>(fallback), help, Limits::min(), most));
    } else if constexpr (std::convertible_to<T, std::string>) {
      static_assert(std::same_as<T, std::string>, "ask for option<std::string>");
      return text_option(name, fallback, help);
    } else {
      return typed_option(name, fallback, help);
    }
  }

 protected:
  [[nodiscard]] detail::HookContext& context() const { return *context_; }

 private:
  std::string text_option(std::string_view name, const std::string& fallback, std::string_view help);
  std::int64_t integer_option(std::string_view name, std::int64_t fallback, std::string_view help, std::int64_t least,
                              std::int64_t most);
  bool typed_option(std::string_view name, bool fallback, std::string_view help);
  double typed_option(std::string_view name, double fallback, std::string_view help);
  Time typed_option(std::string_view name, Time fallback, std::string_view help);

  detail::HookContext* context_;
};

/// What an ordered hook's constructor is given. Its callbacks never overlap, but they move between threads.
class OrderedSetup : public Setup {
 public:
  using Setup::Setup;

  Subscription subscribe(std::string_view glob, Priority priority = Priority::after_state);
  Subscription subscribe(std::vector<const EventType*> types, Priority priority = Priority::after_state);

  /// The pass's one instance of another ordered hook. It is built first and destroyed last.
  template <std::derived_from<Hook> H>
  H& require() {
    const auto make = [](OrderedSetup& setup) -> std::unique_ptr<Hook> { return std::make_unique<H>(setup); };
    return static_cast<H&>(require(typeid(H), make));
  }

  /// A function that ends the pass after the current event.
  /// Asking for it makes mergeable hooks run in order too, so that they stop at the same event.
  std::function<void()> stopper();

  /// A function that takes work off the ordered stage. The jobs given to it run one at a time and in order, while the
  /// callbacks go on, so they must share nothing with those that changes. All have run before the first `finish`.
  std::function<void(std::function<void()>)> sideline();

  /// Wraps a function that another hook is to call, so that a failure in it names this hook and not the caller.
  template <class Function>
  [[nodiscard]] auto own(Function function) const {
    return [function = std::move(function), hook = name()](const auto&... arguments) mutable {
      return detail::as_hook(hook, [&] { return function(arguments...); });
    };
  }

  /// Narrows what all hooks see. `judge` is asked once about each event type.
  void filter(const std::function<Verdict(const EventType&)>& judge);

 private:
  [[nodiscard]] const std::string& name() const;
  Hook& require(const std::type_info& type, std::unique_ptr<Hook> (*make)(OrderedSetup&));
};

/// A hook that needs no order. Each worker has an instance, which gets whole blocks from any tracefile.
/// `merge` must be associative and commutative; `finish` runs once, on the merged instance.
template <class H>
concept Mergeable = std::derived_from<H, Hook> && std::constructible_from<H, Setup&> &&
                    requires(H& into, const H& from) { into.merge(from); };

}  // namespace tracebraid
