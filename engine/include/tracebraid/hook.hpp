#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tracebraid/add_up.hpp>
#include <tracebraid/internal/dispatch.hpp>
#include <tracebraid/internal/ordered_output.hpp>
#include <tracebraid/results.hpp>
#include <typeinfo>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

class OrderedSetup;
struct Pass;
class Setup;
class StateHook;

/// The order of callbacks on one event. Any value from 0 to 99 may be used.
enum class Priority : std::uint8_t { first = 0, before_state = 20, state = 25, after_state = 50, last = 99 };

/// An analysis that subscribes in its constructor, as ordered ones do. It is built for one pass and never copied or
/// moved, so its callbacks may capture `this`.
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
  bool needs_order = false;                ///< The test reads state, as it was before the event.
  /// For a test that is the same for all types that point to this number. While the number stays as it is, the test
  /// gives one answer for all their events in a block, and so is not asked again.
  const std::uint64_t* changes = nullptr;
};

/// Where a pass stands among those that follow one live source, each over the next interval.
struct LiveInterval {
  bool goes_on = false;        ///< Another pass follows, so what is open at this one's end may yet end.
  Time keep{};                 ///< How much of the past the source was asked to keep.
  Time kept_since = earliest;  ///< Earlier events can no longer be read.
};

/// Some event types that a hook wants. It serves only as long as the setup does.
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
  friend class StateHook;
  Subscription(detail::HookContext& context, std::vector<const EventType*> types)
      : context_{&context}, types_{std::move(types)} {}
  void add(detail::Callback callback) const;

  detail::HookContext* context_;
  std::vector<const EventType*> types_;
  Priority priority_ = Priority::after_state;
  bool unfiltered_ = false;
  bool only_picked_ = false;
};

/// State that a hook can require, and that a `StateHook` follows for it.
template <class S>
concept FollowedState = requires(const Setup& setup) { S::required_by(setup); };

/// How a hook joins a pass. It serves only in the call that is given it. A constant one can ask, but not subscribe.
class Setup {
 public:
  explicit Setup(detail::HookContext& context) : context_{&context} {}

  [[nodiscard]] const TraceSet& traces() const;
  /// The pass's time range.
  [[nodiscard]] TimeRange range() const;
  /// What was asked of the pass.
  [[nodiscard]] const Pass& pass() const;
  /// The name of the hook that is being built.
  [[nodiscard]] const std::string& hook_name() const;

  /// The types whose names match a shell pattern. Throws `Error`, with the near matches, if none does.
  Subscription subscribe(std::string_view glob);
  /// Exactly these types, which may be none.
  Subscription subscribe(std::vector<const EventType*> types);

  /// The same, with a place among the callbacks on one event. It matters only to a hook that requires state.
  Subscription subscribe(std::string_view glob, Priority priority);
  Subscription subscribe(std::vector<const EventType*> types, Priority priority);

  /// An ordered hook gets each gap before the first event at or after its beginning.
  /// Of a mergeable hook, one instance gets each.
  void on_gap(std::function<void(const Gap&)> function);

  /// This worker's view of some state, such as `kernel::State`. `wishes` say what it should follow.
  template <class S>
  S& require(const auto&... wishes) const {
    if constexpr (std::derived_from<S, StateHook>) {
      S& hook = find_or_make<S, Setup>();
      hook.follow(wishes...);
      return hook;
    } else {
      static_assert(FollowedState<S>, "only an ordered hook can require another hook");
      return S::required_by(*this, wishes...);
    }
  }

  /// Makes an object for this worker's callbacks, such as a cache or a writer. It lasts as long as they do.
  template <class T>
  T& keep(auto&&... arguments) {
    auto object = std::make_shared<T>(std::forward<decltype(arguments)>(arguments)...);
    keep_alive(object);
    return *object;
  }

  /// For a mergeable `Hook`: has these members of all instances added up before `finish`. See `add_up`.
  template <class... T>
  void add_up(T&... members) {
    (add_member(&members,
                [](void* into, const void* from) {
                  tracebraid::add_up(*static_cast<T*>(into), *static_cast<const T*>(from));
                }),
     ...);
  }

  /// A container that callbacks add to, on any core, and that `consume` gets in the order of the stream, a chunk at a
  /// time. Events in it stay valid until then. A chunk needs `empty()` and `clear()`, and must be cheap to swap.
  /// Only the first instance's `consume` is called, beside that instance's callbacks: it must share nothing with them.
  /// Each instance's `flush` is called just before its chunk is taken, for a hook that holds something back.
  template <class Chunk = std::string>
  Chunk& ordered_output(std::type_identity_t<std::function<void(Chunk&)>> consume, std::function<void()> flush = {}) {
    auto output = std::make_unique<detail::OutputOf<Chunk>>(std::move(consume));
    Chunk& chunk = output->own;
    add_output(std::move(output), std::move(flush));
    return chunk;
  }

  /// One object for all hooks and instances of the pass, made by the first that asks.
  template <class T>
  std::shared_ptr<T> shared(const std::function<std::shared_ptr<T>()>& make) const {
    std::shared_ptr<void>& object = shared_object(typeid(T));
    if (!object) object = make();
    return std::static_pointer_cast<T>(object);
  }

  /// Null unless the pass is one interval of a live source.
  [[nodiscard]] const LiveInterval* live_interval() const;
  /// For what must outlast an interval of a live source, such as the pairs that are open. Returns what the hook gave
  /// where this pass takes up the stream, or null. The first instance's `give` is called after `finish`.
  /// What it gives must not point into the traces, since each interval has its own.
  template <class T>
  std::shared_ptr<const T> hand_over(std::function<T()> give) {
    return std::static_pointer_cast<const T>(exchange_handover(
        typeid(T), [give = std::move(give)] { return std::shared_ptr<const void>{std::make_shared<T>(give())}; }));
  }
  /// Calls `check`, which throws `Error` if the traces lack an event or a field that the user named. A live source may
  /// yet bring it, so there the error becomes a note.
  void check_names(const std::function<void()>& check) const;

  /// Narrows what all hooks see. `judge` is asked once about each event type. Unless a test `needs_order`, it runs on
  /// many threads at once, and must change nothing. An ordered hook's tests always run in order.
  void filter(const std::function<Verdict(const EventType&)>& judge);

  /// The value of `--option HOOK.NAME=VALUE`. `T` is an integer, `bool`, `double`, `Time` or `std::string`.
  template <class T>
  T option(std::string_view name, const T& fallback, std::string_view help = {}) const {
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
  template <class H, class Given>
  H& find_or_make() const {
    // Generic, because `OrderedSetup` is not complete yet.
    const auto make = [](auto& setup) -> std::unique_ptr<Hook> {
      return std::make_unique<H>(static_cast<Given&>(setup));
    };
    return static_cast<H&>(find_or_make(typeid(H), make));
  }

 private:
  friend class StateHook;

  Hook& find_or_make(const std::type_info& type, std::unique_ptr<Hook> (*make)(OrderedSetup&)) const;
  void add_member(void* member, void (*add)(void* into, const void* from));
  void add_output(std::unique_ptr<detail::Output> output, std::function<void()> flush);
  void keep_alive(std::shared_ptr<void> object);
  std::shared_ptr<const void> exchange_handover(const std::type_info& type,
                                                std::function<std::shared_ptr<const void>()> give);
  [[nodiscard]] std::shared_ptr<void>& shared_object(const std::type_info& type) const;
  [[nodiscard]] std::string text_option(std::string_view name, const std::string& fallback,
                                        std::string_view help) const;
  [[nodiscard]] std::int64_t integer_option(std::string_view name, std::int64_t fallback, std::string_view help,
                                            std::int64_t least, std::int64_t most) const;
  [[nodiscard]] bool typed_option(std::string_view name, bool fallback, std::string_view help) const;
  [[nodiscard]] double typed_option(std::string_view name, double fallback, std::string_view help) const;
  [[nodiscard]] Time typed_option(std::string_view name, Time fallback, std::string_view help) const;

  detail::HookContext* context_;
};

/// What an ordered hook's constructor is given. Its callbacks never overlap, but they move between threads.
class OrderedSetup : public Setup {
 public:
  using Setup::Setup;

  /// The pass's one instance of another ordered hook, or of one that follows state. It is built first and destroyed
  /// last.
  template <class H>
  H& require(const auto&... wishes) const {
    if constexpr (FollowedState<H> || std::derived_from<H, StateHook>) {
      return Setup::require<H>(wishes...);
    } else {
      static_assert(sizeof...(wishes) == 0, "only a hook that follows state takes wishes");
      return find_or_make<H, OrderedSetup>();
    }
  }

  /// A function that ends the pass after the current event.
  /// Asking for it makes mergeable hooks run in order too, so that they stop at the same event.
  std::function<void()> stopper();
};

}  // namespace tracebraid

#pragma GCC visibility pop
