#pragma once

#include <functional>
#include <span>
#include <string>
#include <tracebraid/hook.hpp>
#include <vector>

#pragma GCC visibility push(default)

/// What the engine asks of a hook that follows state. It changes from one release to the next.
namespace tracebraid {

/// What a `StateHook` has made of one block. It lasts for as long as any of the block's events is on its way.
struct BlockRows {
  virtual ~BlockRows() = default;

  /// The events that must reach the merge, by their places in the block, in rising order. The engine then drops others
  /// from the block, and renumbers these to match `StateHook::place_of`.
  std::vector<std::uint32_t> picked;
};

/// A block that has just been decoded, and so is in the cache.
struct DecodedBlock {
  Batch events;
  std::span<const Gap> gaps;  ///< Those that only decoding showed.
  bool steps_back = false;    ///< Some event is earlier than the one before it.
};

/// A hook that follows some state of the traced system for other hooks, on all cores.
///
/// The merged stream is cut into parts, and each worker has an instance of the hook. A part is *delivered* to one
/// instance: it gets each event, and so do the hooks that require it. All others only *advance* over that part, which
/// is far cheaper, since few events leave a mark on the state at a part's end. Both must arrive at the same state.
///
/// A derived class is built from a `Setup&`, and has a `follow(wishes...)` that `Setup::require` calls.
class StateHook : public Hook {
 public:
  /// Subscribes to what the hooks that require this one turned out to need. It is called when all are built.
  virtual void connect(OrderedSetup& setup) = 0;

  /// Reads a block into rows, if the hook has subscribed with `only_picked`. `rows` is null, or what an earlier call
  /// made of another block. It runs on many threads at once, so it must not look at the state.
  virtual void scan(const DecodedBlock& /*block*/, std::unique_ptr<BlockRows>& /*rows*/) const {}
  /// Appends to `kept` those of a part's events that `advance` needs, if it uses them. It may run beside the other
  /// calls, so it must not look at the state. In a hook that scans, it may also run beside itself.
  virtual void thin(std::span<const Event> /*events*/, std::vector<Event>& /*kept*/) {}
  /// Brings the state to the end of a part that is delivered to another instance, and tells no listener.
  virtual void advance(std::span<const Event> events, std::span<const Event> kept) = 0;
  /// Announces the part that this instance is about to get.
  virtual void before_delivery(std::span<const Event> events) = 0;

  /// Gaps lie between parts, and every instance gets each. `reports` holds for just one of them.
  virtual void follow_gap(const Gap& gap, bool reports) = 0;
  /// The stream has ended at `time`. This comes before the instances are merged; `reports` holds for the first.
  virtual void follow_end(Time time, bool reports) = 0;

  /// For `explain`: a sentence on what makes it slower than it could be, if anything.
  [[nodiscard]] virtual std::string why_slow() const { return {}; }

 protected:
  /// Of these events, only those that `scan` picks need to reach the merge. The callback also gets any that other hooks
  /// keep there.
  static Subscription only_picked(Subscription events) {
    events.only_picked_ = true;
    return events;
  }
  /// Whether this instance serves ordered hooks, rather than one worker's.
  [[nodiscard]] static bool serves_ordered_hooks(const Setup& setup);
  /// Whether a hook has asked for events, gaps or ordered output.
  [[nodiscard]] static bool uses_stream(const Setup& setup, std::string_view hook);

  /// What `scan` made of an event's block.
  [[nodiscard]] const BlockRows& rows_of(const Event& event) const { return *event.place.block->rows[rows_slot_]; }
  [[nodiscard]] static std::uint32_t place_of(const Event& event) { return event.place.index; }

 private:
  friend class BlockScans;
  std::size_t rows_slot_ = 0;
};

/// The functions to which one hook hands its facts. If one throws, the error names the hook that added it.
template <class... Arguments>
class Listeners {
 public:
  using Function = std::function<void(const Arguments&...)>;

  void add(const Setup& setup, Function function) { all_.push_back({std::move(function), setup.hook_name()}); }
  [[nodiscard]] bool empty() const { return all_.empty(); }

  /// `event` is the one that completed the fact, or null.
  void tell(const Event* event, const Arguments&... arguments) const {
    for (const Listener& listener : all_) {
      try {
        listener.function(arguments...);
      } catch (...) {
        detail::rethrow_for_hook(listener.hook, event);
      }
    }
  }

 private:
  struct Listener {
    Function function;
    std::string hook;
  };

  std::vector<Listener> all_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
