#include "hooks/kernel/state/follower.hpp"

// How the state goes on from one interval of a live source to the next.

namespace tracebraid::kernel {

void Follower::take_over_earlier_interval() {
  if (!live_->received) return;
  const auto [entry, is_new] = shared_->taken_over.try_emplace(live_->received.get());
  auto& [earlier, start] = entry->second;
  if (auto taken = is_new ? take_over(*live_->received, shared_->bindings, live_->interval.kept_since) : std::nullopt) {
    earlier = std::move(*taken);
    Checkpoint last = earlier.checkpoints.back();
    // Blame and paths look back, and may name a thread that has died since.
    last.threads = earlier.threads;
    last.revivals = std::make_shared<const Revivals>(earlier.revivals);
    start = std::make_shared<const Checkpoint>(std::move(last));
  }
  if (!start) return;
  live_->earlier = &earlier;
  resume_.from = start;
}

void Follower::prepare_handover(Time next_begin) {
  std::vector<Checkpoint>& checkpoints = live_->to_give.checkpoints;
  if (live_->earlier != nullptr) {
    checkpoints = live_->earlier->checkpoints;
    live_->to_give.parameter_names = live_->earlier->parameter_names;
  } else {
    Tallies nothing_seen;
    nothing_seen.machines.resize(tallies.machines.size());
    const Time begin = pass_->resume.value_or(earliest);
    checkpoints.push_back({begin, initial_state(*shared_->bindings), {}, shared_->bindings, nullptr, nothing_seen});
  }
  // Each costs a copy of the state in every interval. Without replays, they only say which dead threads to keep.
  const Time spacing = live_->interval.keep / (keeps_checkpoints_ ? 8 : 2);
  if (checkpoints.size() > 1 && checkpoints.back().time - checkpoints[checkpoints.size() - 2].time < spacing)
    checkpoints.pop_back();
  checkpoints.push_back(tracker_->checkpoint(next_begin, nullptr));
  live_->to_give.threads = tracker_->threads.registry.all();
  live_->to_give.revivals = all_revivals();
}

}  // namespace tracebraid::kernel
