#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <tracebraid/kernel/state.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid::kernel {

/// What the time of a step went to.
enum class StepActivity : std::uint8_t { running, runnable, disk, timer, network, interrupt, unknown };
std::string_view to_string(StepActivity activity);

/// A time in which one thread did, or waited for, one thing.
struct Step {
  Time begin{}, end{};
  const Thread* thread = nullptr;
  StepActivity activity = StepActivity::unknown;
  std::string detail{};  ///< Where the trace tells: the call with its file, the disk, the interrupt, or the CPU.
  const Thread* blame = nullptr;  ///< Who held the CPU for which a runnable thread waited.
  std::optional<int> blame_priority{};
  std::size_t link = 0;  ///< Its thread's place in `CriticalPath::links`.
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

  std::vector<Step> steps;  ///< They cover the range exactly, in order.
  std::vector<Link> links;
  std::shared_ptr<std::deque<Thread>> own_threads;  ///< Those that the pass ended before it met.

  /// The longest first.
  [[nodiscard]] std::vector<Cause> causes() const;
  /// The first cause in words: "client waited for backend, which noisy kept off CPU 2 for 50.0 ms".
  [[nodiscard]] std::string explanation() const;
};

struct PathQuestion {
  const Thread* thread;
  TimeRange range;
};

/// Call it in the constructor of a hook that will ask for critical paths.
void prepare_critical_paths(const State& state);
/// One for each question, found by replaying only what it needs. Call it in `finish`.
std::vector<CriticalPath> critical_paths(const State& state, std::span<const PathQuestion> questions);

/// Adds a table of the steps of paths. If there may be several, each row starts with its question's thread and time.
Table& add_path_table(Results& results, std::string_view name, std::span<const CriticalPath> paths,
                      bool may_be_several);

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
