#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <tracebraid/hook.hpp>
#include <tracebraid/kernel/facts.hpp>
#include <vector>

namespace tracebraid::kernel {

class Tracker;
struct World;

namespace detail {

/// What the current event completed, if anything.
struct Completed {
  std::optional<Switch> context_switch;
  std::optional<Wakeup> wakeup;
  std::optional<Wait> wait;
  const Syscall* syscall = nullptr;
  std::optional<Interrupt> interrupt;
  std::optional<BlockRequest> block_request;
};

}  // namespace detail

/// Follows what each CPU and thread is doing. Get it with `setup.require<kernel::State>()`.
///
/// It runs at `Priority::state`: callbacks before that see the kernel as it was, and later ones as it is.
/// What lost events hide is unknown, and pairs that touch a loss are not reported.
class State final : public Hook {
 public:
  explicit State(OrderedSetup& setup, const std::shared_ptr<const World>& resume_from = nullptr);
  ~State() override;

  /// The current thread of the event's CPU; null where the trace cannot tell. It also serves user-space events.
  [[nodiscard]] const Thread* running(const Event& event) const;
  [[nodiscard]] const Thread* running(const Machine& machine, unsigned cpu) const;
  /// The thread that the event names in its context, and otherwise `running`.
  [[nodiscard]] const Thread* thread_of(const Event& event) const;
  /// The present holder of a tid, or null.
  [[nodiscard]] const Thread* thread(const Machine& machine, std::int64_t tid) const;

  [[nodiscard]] Status status(const Thread& thread) const;
  /// The thread's own mode first, then whatever interrupts it.
  [[nodiscard]] std::vector<Activity> modes(const Thread& thread) const;
  /// By descriptor.
  [[nodiscard]] std::map<std::int64_t, std::string> open_files(const Thread& thread) const;

  [[nodiscard]] std::span<const Machine* const> machines() const;
  /// The machine on which a trace, of its kernel or of its programs, was recorded; null if no kernel trace tells.
  [[nodiscard]] const Machine* machine_of(const Trace& trace) const;
  /// Those with events, in rising order.
  [[nodiscard]] std::vector<unsigned> cpus(const Machine& machine) const;
  /// The present holder of each tid, by tid.
  [[nodiscard]] std::vector<const Thread*> threads(const Machine& machine) const;
  /// When each wait that is still open began, in rising order.
  [[nodiscard]] std::vector<Time> open_waits(const Machine& machine) const;
  /// The part of the machine's span that the pass covers. It is final once the pass has ended.
  [[nodiscard]] TimeRange covered(const Machine& machine) const;
  /// Whether any event has stated this fact so far, or one could in what the pass leaves unread.
  [[nodiscard]] bool may_have(Fact fact) const;

  /// The events that state a fact, whichever tracer recorded them.
  Subscription subscribe(OrderedSetup& setup, Fact fact, Priority priority = Priority::after_state) const;

  // Each of these calls `function(const Event&, const T&)` after the event that completes a `T`.

  template <std::invocable<const Event&, const Switch&> F>
  void on_switch(OrderedSetup& setup, F function) const {
    on(setup, Fact::context_switch, completed_.context_switch, std::move(function));
  }
  template <std::invocable<const Event&, const Wakeup&> F>
  void on_wakeup(OrderedSetup& setup, F function) const {
    on(setup, Fact::wakeup, completed_.wakeup, std::move(function));
  }
  template <std::invocable<const Event&, const Wait&> F>
  void on_wait(OrderedSetup& setup, F function) const {
    on(setup, Fact::context_switch, completed_.wait, std::move(function));
  }
  template <std::invocable<const Event&, const Syscall&> F>
  void on_syscall(OrderedSetup& setup, F function) const {
    on(setup, Fact::syscall_exit, completed_.syscall, std::move(function));
  }
  template <std::invocable<const Event&, const Interrupt&> F>
  void on_interrupt(OrderedSetup& setup, F function) const {
    on(setup, Fact::interrupt_exit, completed_.interrupt, std::move(function));
  }
  template <std::invocable<const Event&, const BlockRequest&> F>
  void on_block_request(OrderedSetup& setup, F function) const {
    on(setup, Fact::block_complete, completed_.block_request, std::move(function));
  }

  /// The calls that `on_syscall` would give, some time later and many at once, which costs far less.
  /// `function` runs on the sideline, while the state moves on: of a thread it may read `tid`, `index` and `machine`.
  void on_syscalls(OrderedSetup& setup, std::function<void(std::span<const Syscall>)> function) const;

  // A gap or the end of the pass can end these too, so they come with no event, and no filter hides them.

  void on_slice(OrderedSetup& setup, std::function<void(const Slice&)> function) const;
  /// Only while some thread waits for a CPU. Stretches are many, so `function` returns how long the next must be to be
  /// worth a call; it may still get shorter ones.
  void on_stretch(OrderedSetup& setup, std::function<Time(const Stretch&)> function) const;

  /// A copy of all that is known, taken before the first event at `time`, for `resume_from`. See `Checkpoints`.
  [[nodiscard]] std::shared_ptr<const World> save(Time time) const;

  void finish(Results& results) override;

 private:
  template <class Latest, class F>
  void on(OrderedSetup& setup, Fact fact, const Latest& latest_one, F function) const {
    subscribe(setup, fact).call([&latest_one, function](const Event& event) mutable {
      if (latest_one) function(event, *latest_one);
    });
  }

  detail::Completed completed_;
  std::unique_ptr<Tracker> tracker_;
};

}  // namespace tracebraid::kernel
