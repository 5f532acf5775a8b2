#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

/// The columns that stand before an event's own text, and the lines that are no events.
///
///     kernel        bash-477   (  477) [003] d..2.   106.793408: sched_switch: ...
///     trace-cmd -l  bash-477     3d..2.   106.793408: sched_switch: ...
///     perf script   bash   477/477 [003]   106.793408: sched:sched_switch: ...
///                   '------ origin -------''------ stamp ------''-- body --
namespace tracebraid::text {

/// Without times, only the whole file shows whether "worker 2 300 cycles:" has a period, or a name that ends in a
/// number.
enum class Dialect : std::uint8_t { ftrace, perf, untimed_perf, untimed_perf_with_periods };

constexpr bool is_perf(Dialect dialect) { return dialect != Dialect::ftrace; }
constexpr bool has_times(Dialect dialect) { return dialect <= Dialect::perf; }

/// Which buffer an event comes from. Tracefiles win ties in this order.
struct Stream {
  std::optional<unsigned> cpu;
  std::string_view prefix;  ///< What trace-cmd writes first: the instance or the file. Empty for the main buffer.

  auto operator<=>(const Stream&) const = default;
};

struct Origin {
  Stream stream;
  std::string_view comm;  ///< Empty if the tracer did not know it.
  std::optional<std::int32_t> tid;
  std::optional<std::int32_t> pid;
  std::size_t size_bytes = 0;  ///< How much of the line it takes.
};

enum class FlagForm : std::uint8_t {
  none,
  number,   ///< `trace-cmd report -l -R` writes "-0x9", and no count of preemption.
  letters,  ///< "d.h2".
};

struct Stamp {
  std::uint64_t time = 0;
  bool counts_ticks = false;  ///< Otherwise `time` is in nanoseconds.
  FlagForm flag_form = FlagForm::none;
  std::uint8_t flags = 0;  ///< This and the next as in the kernel's `struct trace_entry`.
  std::uint8_t preempt_count = 0;
  std::string_view body;
};

struct EventLine {
  Origin origin;
  Stamp stamp;
};

/// Nothing if the line is no event.
std::optional<EventLine> parse_event_line(std::string_view line, Dialect dialect);
/// Reads what follows an origin. Lines repeat few origins, so a caller can spare itself the search for them.
bool parse_stamp(std::string_view text, Dialect dialect, Stamp& stamp);

/// Whether the columns of a further event stand inside a body. That happens where a line was cut, end and all.
bool holds_another_line(std::string_view body, Dialect dialect);

/// A line about one CPU's buffer.
struct BufferLine {
  Stream stream;
  bool is_loss = true;
  std::optional<std::uint64_t> lost{};
};

/// "CPU:1 [LOST 77 EVENTS]", as the kernel says it; "CPU:1 [77 EVENTS DROPPED]" or "CPU:1 [SUBBUFFER START]", as
/// trace-cmd does.
std::optional<BufferLine> parse_buffer_line(std::string_view line);

/// The name in "host.dat: cpus=4", with which `trace-cmd report` starts for each of several files.
std::optional<std::string_view> parse_file_line(std::string_view line);

/// Whether the line is empty, a comment, a frame of a call chain, or one of trace-cmd's remarks.
bool is_filler(std::string_view line, Dialect dialect);

}  // namespace tracebraid::text
