#include "engine/pass/worker_pool.hpp"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <stdexcept>
#include <tracebraid/pass.hpp>

#include "engine/support/thread_sanitizer.hpp"

namespace tracebraid {
namespace {

class TaskPool final : public WorkerPool {
 public:
  explicit TaskPool(const std::function<void(WorkerPool&)>& work) : work_{&work} {}

  void spawn() override {
    hand_over(this);
    tasks_.run([this] {
      take_over(this);
      (*work_)(*this);
      hand_over(this);
    });
  }
  void lead() {
    (*work_)(*this);
    tasks_.wait();
    take_over(this);
  }

 private:
  const std::function<void(WorkerPool&)>* work_;
  tbb::task_group tasks_;
};

/// Spares a pass on one thread the cost of starting oneTBB.
class OnlyThread final : public WorkerPool {
 public:
  void spawn() override { throw std::logic_error{"a pool of one thread was asked for a second"}; }
};

}  // namespace

void WorkerPool::run(unsigned threads, const std::function<void(WorkerPool&)>& work) {
  // Isolated, so that a thread which waits here does not start on some enclosing loop's next trace.
  const auto lead = [&work] { tbb::this_task_arena::isolate([&work] { TaskPool{work}.lead(); }); };
  if (threads == 1) {
    OnlyThread pool;
    work(pool);
  } else if (static_cast<int>(threads) == tbb::this_task_arena::max_concurrency()) {
    lead();
  } else {
    const auto allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
    tbb::task_arena{static_cast<int>(std::min<std::size_t>(threads, allowed))}.execute(lead);
  }
}

ThreadAllowance::ThreadAllowance(unsigned threads)
    : control_{std::make_shared<tbb::global_control>(tbb::global_control::max_allowed_parallelism,
                                                     threads == 0 ? default_threads() : threads)} {}

unsigned default_threads() { return static_cast<unsigned>(tbb::this_task_arena::max_concurrency()); }

}  // namespace tracebraid
