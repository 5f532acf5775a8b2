#pragma once

#include "hooks/kernel/events/scan.hpp"
#include "hooks/kernel/state/bursts.hpp"
#include "hooks/kernel/state/lives.hpp"
#include "hooks/kernel/state/requests.hpp"
#include "hooks/kernel/state/scheduler.hpp"

namespace tracebraid::kernel {

/// One copy of the state, with the rules that change it. It hands each row to the rules of its subject.
///
/// The same rules serve a worker that reports a part of the stream and one that only advances over it.
class Tracker {
 public:
  /// `resume_from` may be null, and must otherwise outlive the tracker.
  Tracker(std::shared_ptr<Bindings> bindings, TimeRange range, Tallies& tallies, const Checkpoint* resume_from);
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;
  ~Tracker() = default;

  /// Call it once, before the first event. `needs_order` has the events of local rows merged.
  void prepare(Follow topics, bool needs_order, bool shows_arguments);
  [[nodiscard]] const Scanner& scanner() const { return *scanner_; }
  [[nodiscard]] bool is_in_order() const { return bursts_.is_in_order(); }
  [[nodiscard]] bool has_several_channels() const;
  /// Treats all CPUs that the pass does not read as lost.
  void expect_only_one_cpu();

  /// For any merged event, with its place in its block. `rows_of` gives that block's rows.
  void follow(const Event& event, std::uint32_t place, const auto& rows_of) {
    Bursts::Cursor& cursor = bursts_.cursor_of(event.tracefile_rank());
    if (cursor.next_pick == place) return follow_shared(event, cursor, *cursor.rows);
    if (cursor.rows == nullptr) {
      const auto& rows = static_cast<const Rows&>(rows_of(event));
      if (!rows.picked.empty() && rows.picked.front() == place) follow_shared(event, cursor, rows);
      return;
    }
    const Scanner::Role role = scanner_->role_of(event.type_index());
    if (!bursts_.is_in_order() || role < Scanner::Role::call_entry) return;
    if (cursor.is_eager && is_repeated(event, state.cpus[cursor.cpu])) return bursts_.skip_local_event(cursor);
    reporter.event = &event;
    bursts_.pass_local_event(cursor, reporter.is_on && is_heard_[static_cast<std::size_t>(role)]);
    reporter.event = nullptr;
  }
  /// In the stream's order: follows the events that wait, so that all of the state can be asked about.
  void catch_up() {
    if (bursts_.is_in_order()) bursts_.settle({});
  }
  /// The next events are followed without a word to anyone, or again with.
  void set_reporting(bool is_on);
  /// In the stream's order: the next events will lack those that have no shared row.
  void begin_bursts() { bursts_.set_in_order(false); }
  /// Follows the rows of those, up to an event, and expects all events again.
  void end_bursts_after(const Event& last) {
    bursts_.settle({last.time(), last.tracefile_rank() + 1});
    bursts_.set_in_order(true);
  }
  /// Follows all that the next event, at `time`, would leave waiting. Every worker must do so at the same events.
  void settle(Time time) { bursts_.settle({time, 0}); }
  void follow_gap(const Gap& gap);
  void follow_end(Time time);

  [[nodiscard]] Checkpoint checkpoint(Time time, std::shared_ptr<const Revivals> revivals) const;
  [[nodiscard]] const Bindings& bindings() const { return *bindings_; }
  /// The thread that an event of a kernel names as its own. It is made here if the event is the first to name it.
  const Thread& own_thread(const Event& event, Id tid);

  KernelState state;
  Reporter reporter;
  Files files;
  Threads threads;
  std::uint64_t local_events = 0;  ///< In all blocks that it has begun.

 private:
  struct RowFollower;

  void follow_shared(const Event& event, Bursts::Cursor& cursor, const Rows& rows);
  Cpu& cpu_numbered(std::uint32_t machine, std::optional<unsigned> number);
  bool is_repeated(const Event& event, Cpu& cpu) const;
  void name_thread(Cpu& cpu, const SharedRow& row, Time time);
  void end_doubted_slices(MachineState& machine, Time time);
  [[nodiscard]] bool is_last_slice_known(const Cpu& cpu, Time end);

  std::shared_ptr<Bindings> bindings_;
  Statuses statuses_;
  Slices slices_;
  Calls calls_;
  Interrupts interrupts_;
  Requests requests_;
  Lives lives_;
  Scheduler scheduler_;
  Bursts bursts_;
  std::optional<Scanner> scanner_;
  Time resumed_at_;
  /// By role: an event may complete a fact that someone listens to. The others can wait, also in the stream's order.
  std::array<bool, static_cast<std::size_t>(Scanner::Role::interrupt_or_trap) + 1> is_heard_{};
};

}  // namespace tracebraid::kernel
