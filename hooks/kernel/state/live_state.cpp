#include "hooks/kernel/state/state_parts.hpp"

// How the state goes on from one interval of a live source to the next.

namespace tracebraid::kernel {

void State::Parts::take_over_earlier_interval() {
  if (!live->received) return;
  const auto [entry, is_new] = shared->taken_over.try_emplace(live->received.get());
  auto& [earlier, start] = entry->second;
  if (auto taken = is_new ? take_over(*live->received, shared->bindings, live->interval.kept_since) : std::nullopt) {
    earlier = std::move(*taken);
    Checkpoint last = earlier.checkpoints.back();
    // Blame and paths look back, and may name a thread that has died since.
    last.threads = earlier.threads;
    last.revivals = std::make_shared<const Revivals>(earlier.revivals);
    start = std::make_shared<const Checkpoint>(std::move(last));
  }
  if (!start) return;
  live->earlier = &earlier;
  resume.from = start;
}

void State::Parts::prepare_handover(Time next_begin) {
  std::vector<Checkpoint>& checkpoints = live->to_give.checkpoints;
  if (live->earlier != nullptr) {
    checkpoints = live->earlier->checkpoints;
    live->to_give.parameter_names = live->earlier->parameter_names;
  } else {
    Tallies nothing_seen;
    nothing_seen.machines.resize(tallies.machines.size());
    const Time begin = pass->resume.value_or(earliest);
    checkpoints.push_back({begin, initial_state(*shared->bindings), {}, shared->bindings, nullptr, nothing_seen});
  }
  // Each costs a copy of the state in every interval. Without replays, they only say which dead threads to keep.
  const Time spacing = live->interval.keep / (keeps_checkpoints ? 8 : 2);
  if (checkpoints.size() > 1 && checkpoints.back().time - checkpoints[checkpoints.size() - 2].time < spacing)
    checkpoints.pop_back();
  checkpoints.push_back(tracker->checkpoint(next_begin, nullptr));
  live->to_give.threads = tracker->threads.registry.all();
  live->to_give.revivals = all_revivals();
}

}  // namespace tracebraid::kernel
