#pragma once

#include <deque>
#include <exception>
#include <mutex>
#include <tracebraid/internal/measuring.hpp>
#include <vector>

#include "engine/pass/block_pool.hpp"
#include "engine/pass/block_schedule.hpp"
#include "engine/pass/block_stage.hpp"
#include "engine/pass/gap_queue.hpp"
#include "engine/pass/open_files.hpp"
#include "engine/pass/window_stages.hpp"
#include "engine/pass/worker_pool.hpp"

namespace tracebraid {

/// Shares a pass's jobs among threads. docs/architecture.md has a picture of them.
///
/// A free thread takes the job that is furthest downstream, so data is used while it is in the cache and memory stays
/// bounded. One lock guards the bookkeeping; it is taken once for each job, and never held during one.
///
/// Windows are numbered, and are handed to replicas in that order. So every free replica of the state stands at or
/// before the next window to deliver, and can advance to it. A window is given back when it has been dispatched and
/// every replica has passed it.
class Pipeline {
 public:
  /// The arguments must outlive it.
  Pipeline(const Plan& plan, const PassHooks& hooks, WindowStages& window_stages, Arena& arena);

  /// Returns what the decoding stage counted. Rethrows the first failure in the stream's order.
  Summary run(PassProfile& profile);

 private:
  enum class Job : std::uint8_t { none, decode, cut, merge, deliver, catch_up, dispatch };
  enum class Stage : std::uint8_t { merging, merged, delivering, complete };
  using Lock = std::unique_lock<std::mutex>;

  struct InFlight {
    std::unique_ptr<MergedWindow> merged;
    unsigned worker = 0;  ///< Whose cache holds its buffers.
    Stage stage = Stage::merging;
  };
  struct Replica {
    std::uint64_t position = 0;  ///< The number of the first window that its state does not reflect.
    bool busy = false;
  };

  void work(WorkerPool& pool);
  [[nodiscard]] Job next_job();
  [[nodiscard]] bool is_at(std::uint64_t number, Stage stage) const;
  [[nodiscard]] InFlight& window(std::uint64_t number) { return in_flight_[number - first_number_]; }
  /// A free replica that keeps the oldest window from being given back.
  [[nodiscard]] std::optional<std::size_t> lagging_replica() const;
  [[nodiscard]] std::vector<const MergedWindow*> windows_between(std::uint64_t first, std::uint64_t end);
  void give_back_windows(Lock& lock);

  /// Unlocks, does `job`, and locks again. Before that it calls for help if there is more to do.
  template <class Action>
  Time unlocked(Lock& lock, WorkerPool& pool, const Action& job);
  void decode(Lock& lock, WorkerPool& pool, unsigned worker);
  void cut(Lock& lock, WorkerPool& pool);
  void merge(Lock& lock, WorkerPool& pool, unsigned worker);
  void deliver(Lock& lock, WorkerPool& pool, unsigned worker);
  void catch_up(Lock& lock, WorkerPool& pool);
  void dispatch(Lock& lock, WorkerPool& pool);

  const TraceSet* traces_;
  const Pass* pass_;
  BlockStage block_stage_;
  WindowStages* window_stages_;
  unsigned threads_;
  Arena* arena_;
  BlockPool blocks_{*arena_};
  OpenFiles files_;
  std::deque<WindowMerger> window_mergers_;

  // For the thread that cuts.
  BlockMerger merger_;
  GapQueue gaps_;

  std::mutex mutex_;
  BlockSchedule schedule_;
  BlockSchedule::Demand demand_;
  std::deque<Window> unmerged_;
  std::deque<InFlight> in_flight_;
  FreeList<MergedWindow> free_windows_;
  std::uint64_t first_number_ = 0;  ///< Of the first window in flight.
  std::uint64_t next_to_deliver_ = 0;
  std::uint64_t next_to_dispatch_ = 0;
  std::vector<Replica> replicas_;
  std::vector<unsigned> idle_workers_;
  unsigned working_ = 1;
  bool cutting_ = false;
  bool is_all_cut_ = false;
  bool dispatching_ = false;
  bool delivery_failed_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::exception_ptr later_failure_;  ///< It counts only if all windows before it succeed.
  Summary summary_;
  PassProfile profile_;
  std::uint64_t windows_advanced_ = 0;
};

}  // namespace tracebraid
