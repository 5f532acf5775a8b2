#pragma once

#include <functional>
#include <map>
#include <span>
#include <tracebraid/hook.hpp>
#include <tracebraid/kernel/facts.hpp>
#include <vector>

namespace tracebraid::kernel {
class Tracker;
class Follower;
}  // namespace tracebraid::kernel

#pragma GCC visibility push(default)

namespace tracebraid::kernel {

/// What a hook needs the state to follow. Less is faster. Listening for a fact adds what that fact needs.
enum class Follow : std::uint8_t {
  nothing = 0,
  threads = 1,      ///< Who runs where, names, processes, priorities and statuses. All that follow include it.
  syscalls = 2,     ///< For `modes`.
  files = 4,        ///< For `open_files`, and the `source` and `destination` of a call.
  arguments = 8,    ///< For the `arguments` of a call.
  interrupts = 16,  ///< For `modes`, and for who woke a thread.
  requests = 32,    ///< For telling that a disk woke a thread.
  everything = 63,
};

constexpr Follow operator|(Follow one, Follow other) {
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the values are bits.
  return static_cast<Follow>(static_cast<unsigned>(one) | static_cast<unsigned>(other));
}

/// A function that is told of the facts of one kind. It takes one of these forms:
///
///  - `(const Fact&)` is the usual one. It gets calls and interrupts in bursts, each of one thread, so not in the
///    stream's order. The fact and its thread are exact. Asking the state from there throws `Error`.
///  - `(const AlikeCalls&)` is the same for calls, for a hook that would look up the same things for each of them.
///  - `(const Event&, const Fact&)` also gets the event that completed the fact. It comes in the stream's order, and
///    may ask the state.
template <class Fact>
struct FactListener {
  using Item = std::conditional_t<std::same_as<Fact, Syscall>, AlikeCalls, Fact>;
  using Burst = std::span<const Item>;

  template <std::invocable<const Event&, const Fact&> F>
  FactListener(F function) : with_event{std::move(function)} {}

  template <class F>
    requires(!std::invocable<F, const Event&, const Fact&> &&
             (std::invocable<F, const Fact&> || std::invocable<F, const Item&>))
  FactListener(F function)
      : with_burst{[function = std::move(function)](Burst burst) mutable {
          for (const Item& item : burst) {
            if constexpr (std::same_as<Item, AlikeCalls> && std::invocable<F, const Fact&>) {
              item.for_each(function);
            } else {
              function(item);
            }
          }
        }} {}

  std::function<void(const Event&, const Fact&)> with_event;
  std::function<void(const Burst&)> with_burst;
};

/// What each CPU and thread is doing. Any hook gets it with `setup.require<kernel::State>()`.
///
/// It runs at `Priority::state`: callbacks before that see the kernel as it was, and later ones as it is.
/// What a recording cannot show is unknown, and pairs that touch a loss are not reported.
class State {
 public:
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  /// `Setup::require` calls this.
  static State& required_by(const Setup& setup, Follow topics = Follow::everything);

  /// The current thread of the event's CPU; null where the trace cannot tell. It also serves user-space events.
  [[nodiscard]] const Thread* running(const Event& event) const;
  [[nodiscard]] const Thread* running(const Machine& machine, unsigned cpu) const;
  /// The thread that the event names in its context, and otherwise `running`.
  [[nodiscard]] const Thread* thread_of(const Event& event) const;
  /// The present holder of a tid, or null.
  [[nodiscard]] const Thread* thread(const Machine& machine, std::int64_t tid) const;
  /// Its holder at an earlier time, or null.
  [[nodiscard]] const Thread* thread_at(const Machine& machine, std::int64_t tid, Time time) const;
  /// The first thread of its process, which may be dead. Null if the trace does not tell.
  [[nodiscard]] const Thread* leader_of(const Thread& thread) const;
  /// A number that changes whenever the name or the process of any thread does.
  [[nodiscard]] std::uint64_t identity_changes() const;

  [[nodiscard]] Status status(const Thread& thread) const;
  // The next two are known only to a hook that has asked to follow more than threads.

  /// The thread's own mode first, then whatever interrupts it.
  [[nodiscard]] std::vector<Activity> modes(const Thread& thread) const;
  /// By descriptor.
  [[nodiscard]] std::map<std::int64_t, std::string> open_files(const Thread& thread) const;

  /// No less than the time that it has spent runnable since `begin`, and often just that.
  [[nodiscard]] Time recently_runnable(const Thread& thread, Time begin) const;

  [[nodiscard]] std::span<const Machine* const> machines() const;
  /// The machine on which a trace, of its kernel or of its programs, was recorded; null if no kernel trace tells.
  [[nodiscard]] const Machine* machine_of(const Trace& trace) const;
  /// Those with events, in rising order.
  [[nodiscard]] std::vector<unsigned> cpus(const Machine& machine) const;
  /// The present holder of each tid, by tid.
  [[nodiscard]] std::vector<const Thread*> threads(const Machine& machine) const;

  // These are for `finish`.

  /// The part of the machine's span that the pass covers.
  [[nodiscard]] TimeRange covered(const Machine& machine) const;
  /// How much of that lies in no slice of a CPU.
  [[nodiscard]] Time unknown_time(const Machine& machine, unsigned cpu) const;
  /// The waits and preemptions that go on at its end, as far as the recording can show that. Their `cpu` means nothing.
  [[nodiscard]] std::vector<Wait> unfinished_waits(const Machine& machine) const;
  /// Whether any event has stated this fact, or one could in what the pass leaves unread.
  [[nodiscard]] bool may_have(Fact fact) const;
  /// How often events in the pass's range contradicted the state, by kind.
  [[nodiscard]] std::map<std::string, std::uint64_t> anomalies(const Machine& machine) const;

  /// The events that state a fact, whichever tracer recorded them.
  Subscription subscribe(Setup& setup, Fact fact, Priority priority = Priority::after_state) const;

  // Each of these calls `function` after the event that completes a fact, if the pass's filter selects that event.
  // For `tid`, `pid` and `comm`, the filter looks at the fact's own thread; for a switch, at either of the two.

  void on_switch(Setup& setup, FactListener<Switch> function) const;
  void on_wakeup(Setup& setup, FactListener<Wakeup> function) const;
  void on_wait(Setup& setup, FactListener<Wait> function) const;
  void on_preemption(Setup& setup, FactListener<Wait> function) const;
  void on_syscall(Setup& setup, FactListener<Syscall> function) const;
  void on_interrupt(Setup& setup, FactListener<Interrupt> function) const;
  void on_block_request(Setup& setup, FactListener<BlockRequest> function) const;

  // A gap or the end of the pass can end these too, so they come with no event, and may begin before the pass's range.
  // The filter selects them if it holds for their thread and CPU alone.

  void on_slice(Setup& setup, std::function<void(const Slice&)> function) const;
  void on_mode_times(Setup& setup, std::function<void(const ModeTimes&)> function) const;
  void on_activity(Setup& setup, std::function<void(const ActivityPeriod&)> function) const;
  void on_status(Setup& setup, std::function<void(const StatusPeriod&)> function) const;

  // What the pass's filter makes of a fact about `subject`.

  [[nodiscard]] bool is_selected(const Event& event, const Thread* subject) const;
  [[nodiscard]] bool is_selected(std::optional<unsigned> cpu, const Thread* subject) const;
  [[nodiscard]] bool has_selection() const;

  /// A second look at a part of the trace. `listen` subscribes as an ordered hook's constructor would, to a state that
  /// stands as this one did. It sees no filter, and may see more than `range`. Its threads last only for the replay.
  struct Replay {
    TimeRange range;
    std::function<void(OrderedSetup&, const State&)> listen;
    const Machine* machine = nullptr;  ///< With `cpu`: to read only that CPU, which is far cheaper.
    std::optional<unsigned> cpu{};
    /// False is faster, for listeners that need each CPU's facts in order, but not one CPU's against another's.
    bool needs_order = true;
  };
  /// Makes replays short. Call it before the pass starts, with what the replays will need beyond what it does.
  void keep_checkpoints(Follow topics = Follow::threads) const;
  /// Runs replays side by side. Call it in `finish`.
  void replay(std::vector<Replay> replays) const;

 private:
  friend class Follower;
  explicit State(Follower& follower) : follower_{&follower} {}

  [[nodiscard]] Tracker& tracker() const;
  /// The same, for a question that a listener to bursts must not ask.
  [[nodiscard]] Tracker& asked() const;

  Follower* follower_;
};

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
