#pragma once

#include <boost/core/noinit_adaptor.hpp>
#include <limits>
#include <tracebraid/internal/state_hook.hpp>
#include <tracebraid/kernel/state.hpp>
#include <variant>

#include "hooks/kernel/events/mappings.hpp"
#include "hooks/kernel/events/names.hpp"

/// What a kernel's events say, in the same words for every tracer. The scan writes these, and the rules read no more.
///
/// A *shared* row says something that other CPUs can notice, such as a switch, and so is merged. A *local* row has
/// entries and exits of calls, interrupts or traps. It concerns one CPU, and stays out of the merge.
namespace tracebraid::kernel {

/// A tid, a pid, a CPU or a descriptor.
using Id = std::int32_t;
/// For an `Id` that an event does not give.
inline constexpr Id no_id = std::numeric_limits<Id>::min();

/// A place in `Rows::text`.
struct TextPlace {
  std::uint32_t begin = ~std::uint32_t{0};
  std::uint32_t size = 0;

  [[nodiscard]] bool exists() const { return begin != TextPlace{}.begin; }
};

/// A thread, with as much as an event says about it.
struct Mention {
  const Name* comm = nullptr;
  Id tid = no_id;
  Id priority = no_id;  ///< As the kernel counts.
};

/// It says no more than any shared row does.
struct PositionRow {};

struct SwitchRow {
  Mention previous, next;
  Id previous_pid = no_id;
  Status status = Status::unknown;  ///< Of `previous`, from now on.
  bool is_dead_if_exited = false;   ///< The tracer has one code for death and for some sleep.
  /// Of perf's own records. One is written as `next` arrives, and so repeats a switch that was recorded as it began.
  bool is_arrival = false;
  bool is_previous_reaped = false;  ///< It has lost its tid, and is whichever thread the CPU ran.
};

struct WakeRow {
  Mention thread;
  Id cpu = no_id;  ///< On whose queue it is put, if the event knows that.
  WakeStep step = WakeStep::attempt;
  bool is_in_hard_interrupt = false;  ///< By the event's flags, which tell even if interrupts are not recorded.
  bool is_in_soft_interrupt = false;
};

struct MigrationRow {
  Id tid, from, to;
};

/// The running thread lends its priority to the owner of a lock.
struct BoostRow {};

/// Says how the next fork of a tid shares its parent's resources.
struct NewTaskRow {
  Id tid;
  std::int64_t clone_flags;
};

struct ForkRow {
  Mention parent, child;
  Id parent_pid, child_pid;
};

struct ExecRow {
  Mention caller;
  Id old_tid;
};

struct ExitRow {
  Mention thread;
};

struct RenameRow {
  Mention thread;
};

struct DumpedThreadRow {
  Mention thread;
  Id pid, parent_pid;
  std::int64_t table_address;  ///< Of its descriptors, or 0.
  Status status;
  bool is_kernel_thread;
};

struct DumpedFileRow {
  std::optional<std::int64_t> table_address;
  Id pid, descriptor;
  TextPlace path;
  bool closes_on_exec;
};

/// What a call does to a descriptor, where that is an event of its own.
struct FileRow {
  Id descriptor;
  TextPlace path;  ///< That it opens.
  bool only_uses;
};

struct RequestRow {
  std::int64_t device, sector;
  std::uint64_t sector_count;    ///< 0 for a flush or a command, and for what neither reads nor writes.
  std::optional<bool> is_write;  ///< Some completions do not say.
  bool is_completion;
};

struct SharedRow {
  /// To follow a new kind of event, add its row here. The compiler then asks `Tracker` for a rule.
  std::variant<PositionRow, SwitchRow, WakeRow, MigrationRow, BoostRow, NewTaskRow, ForkRow, ExecRow, ExitRow,
               RenameRow, DumpedThreadRow, DumpedFileRow, FileRow, RequestRow>
      what;
  std::uint32_t locals_before = 0;  ///< How many of the block's local events come before its event.
  Id own_tid = no_id;               ///< Whom the event names as its own thread. So do the local rows up to the next.
  std::uint16_t cpu = 0;            ///< If it `has_cpu`.
  bool has_cpu = false;             ///< The event names its CPU, since its tracefile does not.
  bool has_local = false;           ///< Its event is a local one too.
  bool shows_own_work = false;      ///< Its thread made the event by itself, not by meeting another in the scheduler.
  bool names_unrecorded_cpu = false;
  std::optional<bool> is_in_timer{};  ///< If a high-resolution timer has begun or ended since the previous shared row.
};

/// One or more *local events* of a block. Their times and values lie in `Rows`, by their numbers.
struct LocalRow {
  enum class Kind : std::uint8_t {
    /// Entries and exits in turn, with nothing between, of plain calls of one name and one first argument.
    calls,
    interrupt,  ///< An entry and its exit, with nothing between.
    call_entry,
    call_exit,
    interrupt_entry,
    interrupt_exit,
    trap_entry,
    trap_exit,
    nothing,
  };
  static constexpr std::uint32_t no_details = ~std::uint32_t{0};

  union {
    const CallKind* call;   ///< Null if the event does not say which.
    const Name* interrupt;  ///< Of an entry. Null if the trace has no event that would end it.
  };
  std::uint32_t end;        ///< The number after that of its last event.
  std::uint32_t details;    ///< A place in `Rows::details`.
  std::uint32_t arguments;  ///< Where its last entry's end in `Rows::arguments`.
  Kind kind;
  Family family;
  bool is_selected;  ///< Its exits pass the filter.
  bool has_value;    ///< Its exits have a result, or a number.
};

/// What does not fit in the local row of a call.
struct CallDetails {
  /// Of an entry, its first arguments in the kernel's order. Of an exit, its result and the two ends of a pipe.
  std::array<std::int64_t, 4> values{-1, -1, -1, -1};
  TextPlace path{};
};

/// A vector whose new elements are left as they are, since the scan writes each before anything reads it.
template <class T>
using Unfilled = std::vector<T, boost::noinit_adaptor<std::allocator<T>>>;

struct Rows final : BlockRows {
  std::vector<SharedRow> shared;  ///< One for each picked event. The first and the last enclose all local rows.
  std::vector<LocalRow> locals;
  /// Of each local event. The value is a call's first argument or its result, or an interrupt's number.
  Unfilled<Time> times;
  Unfilled<std::int32_t> values;
  std::vector<std::uint32_t> file_changes;  ///< The numbers of the local events that may change a descriptor.
  std::vector<CallDetails> details;
  /// For each entry, its arguments and then the address of their `ArgumentFields`.
  Unfilled<std::int64_t> arguments;
  std::string text;
  std::uint32_t seen_facts = 0;   ///< A bit for each `Fact`.
  bool shows_interrupts = false;  ///< Its events have flags, or it has interrupts.

  TextPlace keep(std::string_view added) {
    text += added;
    return {static_cast<std::uint32_t>(text.size() - added.size()), static_cast<std::uint32_t>(added.size())};
  }
  [[nodiscard]] std::string_view operator[](TextPlace place) const {
    return std::string_view{text}.substr(place.begin, place.size);
  }
};

/// One local event, as a rule takes it.
struct LocalEvent {
  const Rows& rows;
  const LocalRow& row;
  Time time;
  std::int32_t value;
  std::uint32_t later_events;  ///< In its row.

  /// For the entry of a call, if arguments are followed.
  void read_arguments(Arguments& arguments) const;
  [[nodiscard]] const CallDetails* details() const {
    return row.details == LocalRow::no_details ? nullptr : &rows.details[row.details];
  }
};

}  // namespace tracebraid::kernel
