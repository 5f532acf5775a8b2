#include <tracebraid/kernel/collect.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

class Snapshot {
 public:
  explicit Snapshot(const Setup& setup)
      : state_{&setup.require<State>(Follow::syscalls | Follow::interrupts)}, end_{setup.range().end} {}

  void finish(Results& results) const {
    using Number = std::optional<std::int64_t>;
    using Text = std::optional<std::string>;
    const auto mode = local<std::string>("mode");
    const auto inside = local<std::string>("in");
    auto cpus = results.table("cpus", host_column(), local<unsigned>("cpu"), local<Number>("tid"), local<Text>("comm"),
                              mode, inside);
    cpus.title("CPUs").order_by({"host", "cpu"});
    auto threads =
        results.table("threads", host_column(), tid_column(), local<std::string>("comm"), local<std::string>("status"),
                      local<Number>("pid"), local<Number>("ppid"), local<Number>("prio"), mode, inside);
    threads.title("Threads").order_by({"host", "tid"});

    for (const Machine* machine : state_->machines()) {
      // After its last event, nothing is known of a machine.
      const bool is_over = end_ != latest && end_ > machine->span.end;
      for (const unsigned cpu : state_->cpus(*machine)) {
        const Thread* const thread = is_over ? nullptr : state_->running(*machine, cpu);
        if (!state_->is_selected(cpu, thread)) continue;
        const auto [doing, name] = activity(thread);
        cpus.add(machine->host, cpu, thread != nullptr ? Number{thread->tid} : std::nullopt,
                 thread != nullptr ? Text{thread->comm} : std::nullopt, doing, name);
      }
      for (const Thread* thread : state_->threads(*machine)) {
        const Status status = state_->status(*thread);
        if (status == Status::dead || !state_->is_selected(std::nullopt, thread)) continue;
        const auto [doing, name] = activity(is_over ? nullptr : thread);
        threads.add(machine->host, thread->tid, thread->comm,
                    std::string{to_string(is_over ? Status::unknown : status)}, thread->pid, thread->parent,
                    thread->priority, doing, name);
      }
    }
    all_need(results, !state_->machines().empty(), "a kernel trace with sched_switch");
    drop_lone_host(*state_, results);
  }

 private:
  [[nodiscard]] std::pair<std::string, std::string> activity(const Thread* thread) const {
    const Activity top = thread != nullptr ? state_->modes(*thread).back() : Activity{};
    return {std::string{to_string(top.mode)}, top.name != nullptr ? top.name->text : ""};
  }

  const State* state_;
  Time end_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_state(Registry& registry) {
  registry.add_mergeable<kernel::Snapshot>("state", "What each CPU and each living thread is doing when the pass ends");
}
