#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tracebraid/time.hpp>
#include <tracebraid/types.hpp>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

class Decoder;
class Event;
class StackSource;
struct Tracefile;

/// A time in which a tracefile's record has holes. `end` is not part of it.
struct Gap {
  enum class Kind : std::uint8_t {
    lost,        ///< The tracer dropped events or whole blocks.
    damaged,     ///< Part of a file cannot be read.
    unrecorded,  ///< The tracefile starts later, or stops sooner, than its trace.
  };

  Kind kind = Kind::lost;
  Time begin = earliest;
  Time end = latest;
  std::optional<unsigned> cpu{};
  std::optional<std::uint64_t> lost{};   ///< How many events, if the tracer counted them.
  const Tracefile* tracefile = nullptr;  ///< Null for damage outside any tracefile.
  std::string file{};
  std::uint64_t offset_bytes = 0;
  std::string cause{};
  bool spares_events = false;  ///< Damage to a header alone. Any events that it cost have gaps of their own.

  [[nodiscard]] bool damaged() const { return kind == Kind::damaged; }
};

/// Where a block lies. A block decodes without its neighbours.
struct BlockInfo {
  std::uint32_t file = 0;  ///< An index into `Tracefile::files`.
  std::uint64_t offset_bytes = 0;
  std::uint64_t size_bytes = 0;  ///< Without padding.
  Time start = latest;           ///< The time of its first event, or an earlier one.
  Time end = earliest;           ///< What its header says, which is only a hint.
  std::uint64_t token = 0;       ///< For the reader's own use.
  std::string damage{};          ///< Why these bytes are no block; empty for a real one.
};

/// One stream of events, most often one CPU's. It can span several files, or share one.
struct Tracefile {
  struct Owner {
    std::uint64_t tid = 0;
    std::uint64_t pgid = 0;
    std::uint64_t creation_time = 0;
  };

  std::string name;
  std::string channel;  ///< Shared by the tracefiles that record the same events on other CPUs.
  std::optional<unsigned> cpu;
  std::optional<Owner> owner;  ///< The thread that wrote a user-space file.
  std::vector<std::filesystem::path> files;
  std::vector<BlockInfo> blocks;  ///< Those that hold events or damage.
  std::vector<Gap> losses;        ///< Those that block headers declare.
  TimeRange recorded;             ///< When it was being written, if the format tells.
  Time slack{};                   ///< How far the format lets an event stray outside its block's times.
  bool is_state_dump = false;     ///< It holds only a listing of what existed when tracing began.

  std::uint32_t rank = 0;  ///< Its place in `TraceSet::tracefiles()`. The lower wins a tie in time.
  const Trace* trace = nullptr;
};

struct Clock {
  std::string name;
  std::uint64_t frequency_hz = 1'000'000'000;
  bool exists = true;  ///< Without a clock, every event is at time 0.
  bool from_epoch = false;
  /// The file does not say how long a tick is, so each `Time` is a count of ticks. `OpenOptions` can tell it.
  bool counts_ticks = false;
  std::string identity;  ///< Clocks that do not count from the epoch are comparable only if this is equal.
};

/// Moves a trace's times: `time + offset + drift * (time - pivot)`.
struct ClockCorrection {
  Time offset{};
  double drift = 0;
  Time pivot{};

  [[nodiscard]] Time operator()(Time time) const;
};

/// What a file's header says that the recording leaves out by design. The events may show more.
struct Coverage {
  bool some_cpus = false;     ///< Not every CPU was recorded.
  bool some_threads = false;  ///< Only chosen threads were recorded.
  bool sampled = false;       ///< Only some hits of a tracepoint were recorded.
  /// The file does not say whether old events were overwritten, so a CPU that is quiet at first may be unrecorded.
  bool cpus_may_start_late = false;
};

/// The names of the recorded machine's addresses. It is safe to share between threads.
class SymbolTable {
 public:
  struct Symbol {
    std::string_view name;    ///< It lasts as long as the table.
    std::string_view module;  ///< Empty for the kernel itself.
    std::uint64_t offset_bytes = 0;
  };

  virtual ~SymbolTable() = default;

  /// The kernel's symbol that holds the address, if there is one. The first call reads the table, and may throw
  /// `Error`.
  [[nodiscard]] virtual std::optional<Symbol> find(std::uint64_t address) const = 0;
  /// The same for an address in an event, which may also be one of its process, if the trace tells what that mapped.
  [[nodiscard]] virtual std::optional<Symbol> find_for(const Event& /*event*/, std::uint64_t address) const {
    return find(address);
  }
};

/// One recording by one tracer.
struct Trace {
  std::filesystem::path path;
  std::string format;
  std::string host;
  std::string architecture;  ///< Of the recorded machine, as `uname -m` spells it. Empty if unknown.
  bool user_space = false;
  bool programs_are_32_bit = false;  ///< On a 64-bit kernel, so that they use other call numbers.
  Coverage coverage;
  /// Sentences for the user, each of which names what the recording lacks and how to record it.
  std::vector<std::string> notes;
  Clock clock;
  std::optional<ClockCorrection> correction;
  /// Set for the latest part of a live source: from the source's first event to where all its tracefiles are complete.
  /// It stands in for the span of the events. More event types and tracefiles may follow.
  std::optional<TimeRange> live_span;
  std::vector<std::pair<std::string, std::string>> environment;
  /// Names that the tracer saved beside the events, by thread id.
  std::vector<std::pair<std::int64_t, std::string>> thread_names;
  /// The process of each thread, where the tracer saved it beside the events.
  std::vector<std::pair<std::int64_t, std::int64_t>> thread_processes;
  std::shared_ptr<const SymbolTable> symbols;  ///< Null if the file holds none.
  std::shared_ptr<const StackSource> stacks;   ///< Null if no event can have a call stack.
  std::vector<EventType> types;
  std::vector<Tracefile> tracefiles;  ///< In the order in which they win ties.
  std::vector<Gap> damage;            ///< What is wrong outside the tracefiles.
  std::shared_ptr<const Decoder> decoder;
  std::shared_ptr<const void> storage;  ///< Keeps temporary files alive.
  /// Temporary paths, each with the path that the user knows it by.
  std::vector<std::pair<std::string, std::string>> aliases;

  std::uint32_t index = 0;  ///< Its place in `TraceSet::traces()`.

  /// Empty if the environment has no such entry.
  [[nodiscard]] std::string_view property(std::string_view key) const;
  /// A path or a message, with temporary paths replaced by their aliases.
  [[nodiscard]] std::string shown(std::string text) const;
};

/// Traces that are read as one stream. Immutable, cheap to copy, and safe to share between threads.
class TraceSet {
 public:
  /// `unreadable` describes traces that were found beside these but could not be opened.
  explicit TraceSet(std::vector<Trace> traces = {}, std::vector<Gap> unreadable = {});

  [[nodiscard]] std::span<const Trace> traces() const;
  [[nodiscard]] std::span<const Tracefile* const> tracefiles() const;
  [[nodiscard]] std::span<const EventType* const> types() const;
  /// The types whose names match a shell pattern, as `types_named` finds them.
  [[nodiscard]] std::vector<const EventType*> types_matching(std::string_view glob) const;
  /// Those whose name passes a test, or whose `short_name` does. A program's events are found by their short names
  /// only if nothing else is, since "sched_switch" should not also mean some program's event of that name.
  [[nodiscard]] std::vector<const EventType*> types_named(const std::function<bool(std::string_view)>& test) const;
  /// Whether they come from a live source, so that an event or a field which they lack may yet appear.
  [[nodiscard]] bool is_live() const;
  /// Damage outside any tracefile.
  [[nodiscard]] std::span<const Gap> damage() const;

  /// The least and the greatest event time, if there are events. The first call decodes the blocks at both ends.
  [[nodiscard]] std::optional<TimeRange> span(const Trace& trace) const;
  [[nodiscard]] std::optional<TimeRange> span() const;
  /// The ends of `span()`, or 0 without events.
  [[nodiscard]] Time begin_time() const;
  [[nodiscard]] Time end_time() const;

 private:
  struct Contents;
  std::shared_ptr<Contents> contents_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
