#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <tracebraid/kernel/causes.hpp>

namespace tracebraid::kernel {

using ThreadIndex = std::uint32_t;  ///< A `Thread::index`, which is the same in a pass and in its replays.
inline constexpr ThreadIndex no_thread = ~ThreadIndex{};

/// What `Step::detail` is made of. Few steps are ever shown, so it becomes text only then.
struct StepDetail {
  const Name* call = nullptr;
  const Name* file = nullptr;
  const Name* interrupt = nullptr;
  const Name* blocked_in = nullptr;  ///< The kernel's function, from `sched_blocked_reason`.
  std::uint64_t futex = 0;
  std::optional<std::uint32_t> device{};
  std::optional<unsigned> cpu{};  ///< Of a runnable thread's queue.

  [[nodiscard]] std::string text() const;

  bool operator==(const StepDetail&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const StepDetail& detail) {
    return Hash::combine(std::move(hash), detail.call, detail.interrupt, detail.file, detail.futex);
  }
};

/// A series of records that do not overlap.
enum class Timeline : std::uint64_t {};
constexpr Timeline statuses_of(ThreadIndex thread) { return Timeline{thread}; }
constexpr Timeline interrupts_of(ThreadIndex thread) { return Timeline{(1ULL << 62U) | thread}; }
inline Timeline holders_of(const Machine& machine, unsigned cpu) {
  return Timeline{(2ULL << 62U) | (std::uint64_t{machine.index} << 32U) | cpu};
}

/// What the threads did in some time. It keeps nothing of a replay's own, so it outlasts the replay.
class History {
 public:
  /// A thread's status, an interrupt that took its time, or a thread's slice on a CPU.
  struct Record {
    Time begin{}, end{};
    StepActivity activity = StepActivity::unknown;
    bool is_cut_short = false;      ///< The pass ended before it did, so more of the trace may tell more.
    ThreadIndex other = no_thread;  ///< Who ended a sleep, or held the CPU.
    Time other_acted_at{};          ///< When that thread woke the sleeper, or sent the packet that did.
    std::optional<int> priority{};  ///< Of the runnable thread, or of the holder.
    StepDetail detail{};
    Time asleep_since = latest;  ///< Of a sleep whose switch was seen. Unlike `begin`, it is never cut.
  };
  struct Member {
    Thread thread;
    ThreadIndex creator = no_thread;
  };

  /// Adds the parts of a record that its timeline lacks. Of nested interrupts the inner ends first, and so it wins.
  void add(Timeline timeline, Record record);
  /// Drops the records that end by then.
  void forget_until(Time time);
  /// Those that end after `time`, in order.
  [[nodiscard]] std::span<const Record> after(Timeline timeline, Time time) const;

  /// Copies a thread, and those of its forebears that a path from `since` on could lead through.
  ThreadIndex remember(const Thread& thread, const State& state, Time since);
  /// Null if it was not remembered.
  [[nodiscard]] const Member* member(ThreadIndex thread) const;
  [[nodiscard]] std::size_t thread_count() const { return members_.size(); }

 private:
  absl::flat_hash_map<Timeline, std::vector<Record>> timelines_;
  absl::node_hash_map<ThreadIndex, Member> members_;
};

/// Finds the pass's own object for a thread that a history has copied. That one has the thread's last name.
class LastingThreads {
 public:
  explicit LastingThreads(const State& state) : state_{&state} {}

  const Thread* of(const Thread& seen);

  /// Those for which the pass has no object: the idle threads, and those that it ended before it met.
  std::shared_ptr<std::deque<Thread>> own = std::make_shared<std::deque<Thread>>();

 private:
  const State* state_;
  absl::flat_hash_map<ThreadIndex, const Thread*> found_;
};

}  // namespace tracebraid::kernel
