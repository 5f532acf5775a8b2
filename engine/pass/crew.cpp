#include "engine/pass/crew.hpp"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <tracebraid/pass.hpp>

namespace tracebraid {
namespace {

class TaskCrew final : public Crew {
 public:
  explicit TaskCrew(const std::function<void(Crew&)>& work) : work_{&work} {}

  void recruit() override {
    tasks_.run([this] { (*work_)(*this); });
  }
  void lead() {
    (*work_)(*this);
    tasks_.wait();
  }

 private:
  const std::function<void(Crew&)>* work_;
  tbb::task_group tasks_;
};

}  // namespace

void Crew::run(unsigned threads, const std::function<void(Crew&)>& work) {
  // Isolated, so that a thread which waits here does not start on some enclosing loop's next trace.
  const auto lead = [&work] { tbb::this_task_arena::isolate([&work] { TaskCrew{work}.lead(); }); };
  if (static_cast<int>(threads) == tbb::this_task_arena::max_concurrency()) {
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
