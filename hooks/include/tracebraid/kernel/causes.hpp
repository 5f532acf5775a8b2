#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <tracebraid/kernel/state.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid::kernel {

/// What the time of a step went to. `interrupt` is a sleep that an interrupt ended, and `interrupted` the time that
/// an interrupt took from a running thread.
enum class StepActivity : std::uint8_t { running, runnable, disk, timer, network, interrupt, unknown, interrupted };
std::string_view to_string(StepActivity activity);

/// A time in which one thread did, or waited for, one thing.
struct Step {
  Time begin{}, end{};
  const Thread* thread = nullptr;
  StepActivity activity = StepActivity::unknown;
  std::string detail{};  ///< Where the trace tells: the call with its file, the disk, the interrupt, or the CPU.
  const Thread* blame = nullptr;  ///< Who held the CPU for which a runnable thread waited.
  std::optional<int> blame_priority{};
  std::size_t link = 0;           ///< Its thread's place in `CriticalPath::links`.
  std::optional<int> priority{};  ///< Of a runnable thread, as its wait ended.
  std::optional<unsigned> cpu{};  ///< On whose queue a runnable thread waited.
  std::uint64_t count = 1;        ///< Above 1, it stands for that many short steps, and describes their largest cause.
  std::optional<Time> asleep_since{};  ///< When a sleeping thread left its CPU, which may be before the path begins.
  /// After `add_stacks`, as `outer;inner`: where a sleeping thread left its CPU, or a running one's hottest stack.
  std::string stack{};
};

/// A call stack in which some of a path's time went.
struct StackTime {
  std::size_t total = 0;  ///< The place in `CriticalPath::totals` of the steps that it is a part of.
  std::string stack;      ///< As `outer;inner`.
  std::string function;   ///< What a sentence calls that place. Empty if the stack has no names.
  Time time{};            ///< Of a running thread, it is an estimate: the stack's share of the samples.
};

/// Steps that are alike in all but their time, added up.
struct Cause {
  const Step* longest;
  Time total;
};

/// Why a thread took as long as it did. While it slept until another thread woke it, the path is that thread's.
struct CriticalPath {
  /// How the path came to a thread. The first is the thread that was asked about.
  struct Link {
    const Thread* thread;
    std::size_t waiter;  ///< The link of the thread that waited for this one.
  };

  /// Steps that are alike in all but their time, priorities included.
  struct Total {
    Step longest;
    Time time;
  };

  /// They cover the range exactly, in order, or up to the thread's end. Short ones may have been merged.
  std::vector<Step> steps;
  std::vector<Total> totals;  ///< Of the steps before any were merged, so they are exact.
  std::vector<Link> links;
  std::shared_ptr<std::deque<Thread>> own_threads;  ///< Those that the pass ended before it met.
  bool has_stacks = false;                          ///< `add_stacks` was called, and the recording has some.
  std::vector<StackTime> stack_times;

  /// The longest first. They are exact, even where steps were merged.
  [[nodiscard]] std::vector<Cause> causes() const;
  /// The first cause in words: "client waited for backend, which noisy kept off CPU 2 for 50.0 ms".
  [[nodiscard]] std::string explanation() const;
};

struct PathQuestion {
  const Thread* thread;
  TimeRange range;
  std::size_t most_steps = 2000;  ///< A path with more has its short steps merged, until it fits.
};

/// Call it before the pass starts, in a hook that will ask for critical paths.
void prepare_critical_paths(const State& state);
/// One for each question, found by replaying only what it needs. Call it in `finish`.
std::vector<CriticalPath> critical_paths(const State& state, std::span<const PathQuestion> questions);

/// Gives a path's steps their call stacks, if the recording has any, by one more replay. `results` gets the notes on
/// what their names lack. Call it in `finish`.
void add_stacks(const State& state, CriticalPath& path, Results& results);

/// Adds a table of the steps of paths. If there may be several, each row starts with its question's thread and time.
Table& add_path_table(Results& results, std::string_view name, std::span<const CriticalPath> paths,
                      bool may_be_several);

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
