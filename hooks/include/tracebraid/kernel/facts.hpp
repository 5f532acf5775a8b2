#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tracebraid/trace.hpp>

/// What a kernel does, in the same words for every tracer. Pointers in these last as long as the pass.
namespace tracebraid::kernel {

/// The kinds of event that the state tracker understands.
enum class Fact : std::uint8_t {
  context_switch,
  wakeup,
  new_task,  ///< Says how the next fork will share its parent's resources.
  fork,
  exec,
  exit,
  rename,
  syscall_entry,
  syscall_exit,
  interrupt_entry,
  interrupt_exit,
  trap_entry,
  trap_exit,
  block_issue,
  block_complete,
  file_open,
  file_close,
  file_use,
  dumped_thread,
  dumped_file,
  dumped_syscall,
  dumped_interrupt,
  packet_sent,
  packet_received,
};

enum class Status : std::uint8_t { unknown, running, runnable, sleeping, blocked, dead };
enum class Mode : std::uint8_t { unknown, user, syscall, trap, interrupt, soft_interrupt, kernel_thread, idle };
inline constexpr std::size_t mode_count = 8;

std::string_view to_string(Status status);
std::string_view to_string(Mode mode);

/// The name of a system call, an interrupt or a file. `index` is small and dense, so it can index a vector.
struct Name {
  std::string text;
  std::uint32_t index = 0;
};

/// The kernel that one trace recorded.
struct Machine {
  std::string host;  ///< Unique among the machines of a pass.
  const Trace* trace = nullptr;
  std::uint32_t index = 0;
  TimeRange span;  ///< From its first event to its last.
};

/// One thread, from its fork on. A tid that is used again is another `Thread`. Each CPU has an idle one, with tid 0.
struct Thread {
  const Machine* machine = nullptr;
  std::uint32_t index = 0;  ///< Small and dense, and unique in the pass.

  std::int64_t tid = 0;
  std::optional<std::int64_t> pid;     ///< Of its process.
  std::optional<std::int64_t> parent;  ///< Its parent's pid.
  std::string comm;                    ///< Its latest name.
};

/// What a thread is doing: a mode, and the name of the system call or interrupt if it is in one.
struct Activity {
  Mode mode = Mode::unknown;
  const Name* name = nullptr;

  bool operator==(const Activity&) const = default;
};

struct Switch {
  unsigned cpu = 0;
  const Thread* previous = nullptr;
  const Thread* next = nullptr;
  Status previous_status = Status::unknown;
  /// Since when `next` had wanted the CPU back, if it was preempted and no loss hides part of that time.
  std::optional<Time> preempted_since;
};

struct Wakeup {
  const Thread* thread = nullptr;
  bool starts_wait = false;  ///< False if the thread is running, or was already woken.
};

/// From a wake-up to the switch that runs the thread.
struct Wait {
  const Thread* thread = nullptr;
  unsigned cpu = 0;
  Time begin{}, end{};
  const Thread* waker = nullptr;  ///< Null if an interrupt woke it, or if nobody knows.
  const Name* waking_interrupt = nullptr;
};

struct Syscall {
  const Thread* thread = nullptr;
  const Name* name = nullptr;
  Time begin{}, end{};
  std::int64_t result = 0;
  /// For a call that moves bytes: the file that it reads, and the one that it writes.
  const Name* source = nullptr;
  const Name* destination = nullptr;

  [[nodiscard]] bool failed() const { return result < 0 && result >= -4095; }
};

struct Interrupt {
  const Machine* machine = nullptr;
  unsigned cpu = 0;
  bool is_soft = false;
  std::int64_t number = 0;
  const Name* name = nullptr;
  Time begin{}, end{};
};

struct BlockRequest {
  const Machine* machine = nullptr;
  std::uint64_t device = 0;  ///< major << 20 | minor
  bool is_write = false;
  Time begin{}, end{};
};

/// The time that one thread held a CPU, between two switches. Time in no slice is unknown.
struct Slice {
  const Thread* thread = nullptr;
  unsigned cpu = 0;
  Time begin{}, end{};
  std::array<Time, mode_count> by_mode{};  ///< Only what lies in the pass's time range.
  Status status = Status::unknown;         ///< The thread's, as the slice ends.
};

/// A part of a slice in which the thread did one thing.
struct Stretch {
  const Thread* thread = nullptr;
  unsigned cpu = 0;
  Time begin{}, end{};
  Activity activity;
};

}  // namespace tracebraid::kernel
