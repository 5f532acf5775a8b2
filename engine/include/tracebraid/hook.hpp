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
#include <tracebraid/results.hpp>
#include <typeinfo>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

class OrderedSetup;
struct Pass;
class StateHook;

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

  /// For a `StateHook` that scans: of these events, only those that its scan picks need to reach the merge.
  /// The callback also gets any that other hooks keep there.
  Subscription& only_picked() {
    only_picked_ = true;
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
  Subscription(detail::HookContext& context, std::vector<const EventType*> types)
      : context_{&context}, types_{std::move(types)} {}
  void add(detail::Callback callback) const;

  detail::HookContext* context_;
  std::vector<const EventType*> types_;
  Priority priority_ = Priority::after_state;
  bool unfiltered_ = false;
  bool only_picked_ = false;
};

/// What a mergeable hook's constructor is given. It serves only there.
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

  /// This worker's instance of a hook that follows state, such as `kernel::State`. `wishes` say what it should follow.
  template <std::derived_from<StateHook> H>
  H& require(const auto&... wishes) {
    H& hook = find_or_make<H, Setup>();
    if constexpr (requires { hook.follow_for(*this, wishes...); }) {
      hook.follow_for(*this, wishes...);
    } else {
      hook.follow(wishes...);
    }
    return hook;
  }

  /// Has these members of all instances added up before `finish`, so that the hook needs no `merge`. See `add_up`.
  template <class... T>
  void add_up(T&... members) {
    (add_member(&members,
                [](void* into, const void* from) {
                  tracebraid::add_up(*static_cast<T*>(into), *static_cast<const T*>(from));
                }),
     ...);
  }

  /// Bytes that callbacks append to, on any core, and that `consume` gets in the order of the stream, some time later.
  /// Only the first instance's `consume` is called, beside that instance's callbacks: it must share nothing with them.
  /// Without `consume`, the bytes go to the pass's `Renderer`.
  /// Each instance's `flush` is called just before its bytes are taken, for a hook that holds some back.
  std::string& ordered_output(std::function<void(std::string_view)> consume = {}, std::function<void()> flush = {});

  /// One object for all hooks and instances of the pass, made by the first that asks.
  template <class T>
  std::shared_ptr<T> shared(const std::function<std::shared_ptr<T>()>& make) {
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
  void check_names(const std::function<void()>& check);

  /// Narrows what all hooks see. `judge` is asked once about each event type. Unless a test `needs_order`, it runs on
  /// many threads at once, and must change nothing. An ordered hook's tests always run in order.
  void filter(const std::function<Verdict(const EventType&)>& judge);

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
  template <class H, class Given>
  H& find_or_make() {
    // Generic, because `OrderedSetup` is not complete yet.
    const auto make = [](auto& setup) -> std::unique_ptr<Hook> {
      return std::make_unique<H>(static_cast<Given&>(setup));
    };
    return static_cast<H&>(find_or_make(typeid(H), make));
  }

 private:
  Hook& find_or_make(const std::type_info& type, std::unique_ptr<Hook> (*make)(OrderedSetup&));
  void add_member(void* member, void (*add)(void* into, const void* from));
  std::shared_ptr<const void> exchange_handover(const std::type_info& type,
                                                std::function<std::shared_ptr<const void>()> give);
  std::shared_ptr<void>& shared_object(const std::type_info& type);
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

  /// The pass's one instance of another ordered hook, or of one that follows state. It is built first and destroyed
  /// last.
  template <std::derived_from<Hook> H>
  H& require(const auto&... wishes) {
    if constexpr (std::derived_from<H, StateHook>) {
      return Setup::require<H>(wishes...);
    } else {
      static_assert(sizeof...(wishes) == 0, "only a hook that follows state takes wishes");
      return find_or_make<H, OrderedSetup>();
    }
  }

  /// A function that ends the pass after the current event.
  /// Asking for it makes mergeable hooks run in order too, so that they stop at the same event.
  std::function<void()> stopper();

  // These are for `StateHook::connect`.

  /// Whether this instance of the state serves ordered hooks, rather than one worker's.
  [[nodiscard]] bool serves_ordered_hooks() const;
  /// Whether a hook has asked for events, gaps or ordered output.
  [[nodiscard]] bool uses_stream(std::string_view hook) const;
};

/// A hook that needs no order. Each worker has an instance, which gets some of the events: whole blocks from any
/// tracefile or, if it requires state, parts of the merged stream. The instances are joined by `Setup::add_up`, or by a
/// `merge(const H&)` that is associative and commutative. `finish` runs once, on the joined instance.
template <class H, class... Arguments>
concept Mergeable = std::derived_from<H, Hook> && std::constructible_from<H, Setup&, const Arguments&...>;

}  // namespace tracebraid

#pragma GCC visibility pop
