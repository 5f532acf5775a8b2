#pragma once

#include "hooks/kernel/causes/history.hpp"

namespace tracebraid::kernel {

/// All that a step says but when it was, and how the path came to its thread.
struct StepKind {
  const Thread* thread = nullptr;
  StepActivity activity = StepActivity::unknown;
  StepDetail detail{};
  const Thread* blame = nullptr;
  std::optional<int> priority{};
  std::optional<int> blame_priority{};

  bool operator==(const StepKind&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const StepKind& kind) {
    return Hash::combine(std::move(hash), kind.thread, kind.activity, kind.detail, kind.blame);
  }
};

struct FoundStep {
  Time begin{}, end{};
  StepKind kind;
  std::size_t link = 0;
  bool is_after_history = false;  ///< Nothing more is known of the path's own thread, which may have ended.
  Time asleep_since = latest;     ///< As in the history's record.
};

/// A path, as far as it is still to be found.
struct OpenPath {
  const Thread* thread = nullptr;
  TimeRange range;
  std::size_t owner = 0;  ///< Tells the sink whose steps these are.

  [[nodiscard]] bool is_done() const { return range.begin >= range.end; }
};

/// Takes the steps of paths as they are found: those of one path in order, and each once.
class StepSink {
 public:
  StepSink() = default;
  StepSink(const StepSink&) = delete;
  StepSink& operator=(const StepSink&) = delete;
  virtual ~StepSink() = default;

  virtual void add(std::size_t owner, const FoundStep& step) = 0;
  /// The link for a thread that the thread of the link `waiter` waits for. A path's own thread has link 0.
  virtual std::size_t link_to(std::size_t /*owner*/, const Thread& /*thread*/, std::size_t /*waiter*/) { return 0; }
};

/// The rules of a critical path: it cuts a range into steps, by what a history holds.
class PathWalker {
 public:
  /// What may yet change a history's answers.
  enum class Pending : std::uint8_t {
    nothing,
    later_events,  ///< Records that are cut short go on in the rest of the trace.
    records,       ///< The pass is going on, so a timeline is known only as far as its last record.
  };

  PathWalker(const History& history, Pending pending, LastingThreads& threads, StepSink& sink)
      : history_{&history}, pending_{pending}, threads_{&threads}, sink_{&sink} {}

  /// Moves the path's beginning on to `until`, or to the first time at which the history cannot tell yet.
  void walk(OpenPath& path, Time until = latest);

 private:
  /// A time in which the path is that of one thread.
  struct Piece {
    const Thread* thread;
    Time begin, end;
    std::size_t link;
    Time acts_at;  ///< When it wakes its waiter. It cannot be asleep then.
    std::size_t depth;
  };

  // Those that return a bool return false where they had to stop.
  bool take_step();
  bool add_wait(Piece part, const History::Record& wait);
  void add_run(Piece part);
  void hand_over(const Piece& part, ThreadIndex to, Time acts_at);
  void add(const Piece& part, StepKind kind, bool is_after_history = false, Time asleep_since = latest);

  const History* history_;
  Pending pending_;
  LastingThreads* threads_;
  StepSink* sink_;
  OpenPath* path_ = nullptr;
  std::vector<Piece> pieces_;  ///< A stack of its own, since a chain of sleepers can be as long as there are threads.
};

}  // namespace tracebraid::kernel
