#pragma once

#include "hooks/kernel/state/calls.hpp"
#include "hooks/kernel/state/interrupts.hpp"

namespace tracebraid::kernel {

/// Follows each CPU's local rows, as late as it may, so that it can take many at a time.
///
/// A CPU's rows must be followed before its own next shared row. Until then they can wait, because they touch only
/// that CPU and its thread. There are three exceptions:
///
///  - A shared row of another CPU, or a loss, touches that thread or its descriptors. The tracker then calls `settle`.
///  - A row changes a table of descriptors that other threads use too.
///  - Events are missing, so that the CPU's thread may be on another CPU as well.
///
/// Rows of the last two kinds *cross* CPUs. Each is followed at its place in the stream: after the earlier rows of the
/// CPUs that it concerns, and before all their later ones.
///
/// When to follow a row depends only on the rows and the state, never on who listens. So all workers cut the bursts
/// alike, and each fact is reported by exactly one.
///
/// If some hook needs the stream's order, the events of local rows are merged too. A worker that reports then follows
/// each call that someone listens to as its exit comes. One that advances goes by bursts all the same.
class Bursts {
 public:
  /// A place in the stream.
  struct Moment {
    Time time = Time::max();
    std::uint32_t rank = 0;

    auto operator<=>(const Moment&) const = default;
  };

  /// How far a tracefile has been followed.
  struct Cursor {
    const Rows* rows = nullptr;  ///< Of its open block. Null between two.
    std::uint32_t rank = 0;
    std::uint32_t cpu = none;
    std::uint32_t main = none;  ///< As in `Bindings::Source`.
    bool is_eager = false;      ///< Its CPU has several channels, so none of its events can wait.
    TaskId own = none;          ///< As in `Cpu`, for the events of this tracefile.
    Id own_tid = no_id;

    std::uint32_t next_shared = 0;
    std::uint32_t next_pick = none;  ///< The place of that row's event.
    std::uint32_t next_local = 0;
    std::uint32_t row = 0;           ///< A place in `Rows::locals`, no later than that of the next local event.
    std::uint32_t limit = 0;         ///< The local events from here on must wait for a merged one.
    std::uint32_t crossing = none;   ///< The next local event that crosses CPUs.
    std::uint32_t next_change = 0;   ///< A place in `Rows::file_changes`.
    Time none_before = Time::min();  ///< No event that waits is earlier. It saves `settle` a look at the rows.
    Moment crosses_at{};             ///< Of that event, if it lies before `limit`.
  };

  Bursts(KernelState& state, Calls& calls, Interrupts& interrupts, Reporter& reporter, const Bindings& bindings);

  /// Whether the events of local rows are merged.
  void set_in_order(bool is_in_order);
  [[nodiscard]] bool is_in_order() const { return is_in_order_; }

  Cursor& cursor_of(std::uint32_t rank) { return cursors_[rank]; }
  void open(Cursor& cursor, const Rows& rows);
  /// Follows all that must come before a cursor's next shared row.
  void reach_shared_row(Cursor& cursor, Moment now);
  /// Follows the local row of the same event, if it has one and it `counts`, and goes on to the next shared row.
  void pass_shared_row(Cursor& cursor, bool counts);
  /// For a merged event that has no shared row. It is followed now if it `is_due`, and otherwise in a later burst.
  void pass_local_event(Cursor& cursor, bool is_due) {
    if (cursor.limit++ == cursor.crossing) return cross(cursor);
    if (is_due || cursor.is_eager) follow_rows(cursor, cursor.limit);
  }
  /// The same for one that another channel has recorded too.
  void skip_local_event(Cursor& cursor);
  /// Follows all rows of all CPUs before a moment. Call `reconsider` once the state has been changed.
  void settle(Moment now);
  /// Finds anew which rows cross CPUs.
  void reconsider();
  /// The same, where only this CPU has changed.
  void reconsider(const Cpu& cpu);

 private:
  void follow_crossings(Moment now);
  void cross(Cursor& cursor);
  void find_crossing(Cursor& cursor);
  [[nodiscard]] bool is_irregular(const Cursor& cursor) const;
  void follow_before(Cursor& cursor, Moment now);
  void follow_until(Cursor& cursor, std::uint32_t end) {
    if (cursor.next_local < end) follow_rows(cursor, end);
  }
  void follow_rows(Cursor& cursor, std::uint32_t end);
  /// `times` has those of some pairs, from `entry` on. Returns how many events it has taken, which may be none.
  std::size_t follow_pairs(const Site& site, const LocalEvent& entry, std::span<const Time> times,
                           const std::int32_t* values);
  void follow_event(const Site& site, const LocalEvent& event, bool is_entry);

  KernelState* state_;
  Calls* calls_;
  Interrupts* interrupts_;
  Reporter* reporter_;
  bool is_in_order_ = false;
  std::vector<Cursor> cursors_;  ///< By rank.
  std::vector<Cursor*> open_;
  Moment next_crossing_;  ///< No later than that of any cursor.
};

}  // namespace tracebraid::kernel
