#include <tracebraid/kernel/collect.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

class ThreadStates {
 public:
  using ByStatus = std::array<Time, static_cast<std::size_t>(Status::dead) + 1>;
  using Totals = PerThread<ByStatus>;

  explicit ThreadStates(const Setup& setup) : state_{&setup.require<State>(Follow::threads)} {}

  void subscribe(Setup& setup, Totals& totals) const {
    state_->on_status(setup, [&totals, range = setup.range()](const StatusPeriod& period) {
      const Time length = std::min(period.end, range.end) - std::max(period.begin, range.begin);
      // A range cannot know of the threads that come later, so counting this time would keep ranges from adding up.
      if (length > Time{} && !period.is_before_first_sight)
        totals[period.thread][static_cast<std::size_t>(period.status)] += length;
    });
  }

  void finish(const Totals& totals, Results& results) const {
    auto table = results.table("thread_states", host_column(), tid_column(), comm_column(), sum<Time>("running_ns"),
                               sum<Time>("runnable_ns"), sum<Time>("sleeping_ns"), sum<Time>("blocked_ns"),
                               sum<Time>("unknown_ns"));
    // Without wake events, nothing tells where a sleep ends and the wait for a CPU begins.
    table.title("Time of each thread, by state")
        .order_by({"-running_ns", "tid"})
        .needs(state_->may_have(Fact::context_switch) && state_->may_have(Fact::wakeup), wait_events);
    for (const auto& [thread, times] : totals.entries()) {
      const auto in = [&times](Status status) { return times[static_cast<std::size_t>(status)]; };
      table.add(thread->machine->host, thread->tid, thread->comm, in(Status::running), in(Status::runnable),
                in(Status::sleeping), in(Status::blocked), in(Status::unknown));
    }
    drop_lone_host(*state_, results);
  }

 private:
  const State* state_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_threads(Registry& registry) {
  registry.add_mergeable<kernel::ThreadStates>("threads", "Each thread's time: running, runnable, sleeping or blocked");
}
