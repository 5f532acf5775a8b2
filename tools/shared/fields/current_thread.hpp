#pragma once

#include <optional>
#include <string_view>
#include <tracebraid/kernel/state.hpp>

namespace tracebraid::tools {

struct ThreadIdentity {
  std::int64_t tid = 0;
  std::optional<std::int64_t> pid;
  std::optional<std::string_view> comm;
};

/// Tells whose event it is. Ask it at `Priority::before_state`, so that a switch belongs to the thread that leaves.
class CurrentThread {
 public:
  explicit CurrentThread(const Setup& setup)
      : state_{&setup.require<kernel::State>(kernel::Follow::threads)},
        tid_{setup.traces().types(), "$ctx.vtid"},
        pid_{setup.traces().types(), "$ctx.vpid"},
        comm_{setup.traces().types(), "$ctx.procname"} {}

  [[nodiscard]] const kernel::State& state() const { return *state_; }

  /// Nothing where the trace cannot tell. The name lasts until the callback returns.
  [[nodiscard]] std::optional<ThreadIdentity> of(const Event& event) const {
    if (const kernel::Thread* const thread = state_->thread_of(event))
      return ThreadIdentity{thread->tid, thread->pid, thread->comm};
    // Without a kernel trace, a program's events may still say who wrote them.
    const auto tid = event[tid_];
    return tid ? std::optional{ThreadIdentity{*tid, event[pid_], event[comm_]}} : std::nullopt;
  }

 private:
  const kernel::State* state_;
  Field<std::optional<std::int64_t>> tid_, pid_;
  Field<std::optional<std::string_view>> comm_;
};

}  // namespace tracebraid::tools
