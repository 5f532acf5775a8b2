#pragma once

#include <tracebraid/kernel/state.hpp>

#pragma GCC visibility push(default)

/// How the hook that applies a pass's selection reaches the kernel's facts. This is not part of the API.
namespace tracebraid::kernel {

/// Which facts a filter lets through. Either test may be empty, and then accepts all.
struct FactFilter {
  std::function<bool(const Event&, const Thread*)> with_event;
  std::function<bool(std::optional<unsigned> cpu, const Thread*)> without_event;
  bool is_on_threads_alone = false;  ///< `without_event` then decides on all facts, and `with_event` is empty.
};

void filter_facts(const State& state, FactFilter filter);

/// For `Verdict::changes`: a number that changes with `State::identity_changes`, and whenever `thread_of` comes to give
/// another thread for a CPU's events of this type. Null if that can differ from one event to the next.
const std::uint64_t* thread_changes(const State& state, const EventType& type);

}  // namespace tracebraid::kernel

#pragma GCC visibility pop
