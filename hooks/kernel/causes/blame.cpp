#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>
#include <map>
#include <tracebraid/kernel/blame.hpp>

namespace tracebraid::kernel {
namespace {

/// The idle threads of a replay are not those of the pass, and have no tid to be found by.
const Thread& idle_thread() {
  static const Thread idle{.pid = {}, .parent = {}, .comm = "idle", .priority = {}};
  return idle;
}

/// The part of a wait that was spent on one CPU's queue.
struct Queued {
  unsigned cpu = 0;
  Time begin{}, end{};
};

std::vector<Queued> parts_of(const Wait& wait) {
  if (wait.queues.empty()) return {{wait.cpu, wait.begin, wait.end}};
  std::vector<Queued> parts;
  for (const RunQueue& queue : wait.queues) {
    const Time since = parts.empty() ? wait.begin : std::max(parts.back().begin, std::min(queue.since, wait.end));
    if (!parts.empty()) parts.back().end = since;
    parts.push_back({queue.cpu, since, wait.end});
  }
  return parts;
}

/// How long a thread did each thing.
using ActivityShares = std::vector<std::pair<Activity, Time>>;

void add_share(ActivityShares& shares, Activity activity, Time time) {
  auto found = std::ranges::find(shares, activity, &ActivityShares::value_type::first);
  if (found == shares.end()) found = shares.insert(found, {activity, Time{}});
  found->second += time;
}

struct Holder {
  Time held{};
  ActivityShares shares;
};
using Holders = absl::flat_hash_map<const Thread*, Holder>;

/// Collects what one CPU did while a thread was on its queue.
class Witness {
 public:
  Witness(const State& pass_state, const Machine& machine, Queued part)
      : queued{part}, state_{&pass_state}, machine_{&machine} {}

  void listen(OrderedSetup& setup, const State& state) {
    state.on_activity(setup, [this](const ActivityPeriod& period) {
      if (!concerns(period)) return;
      if (std::exchange(open_slice_, period.slice_begin) != period.slice_begin) open_.clear();
      add_share(open_, period.activity, std::min(period.end, queued.end) - std::max(period.begin, queued.begin));
    });
    state.on_slice(setup, [this](const Slice& slice) {
      if (concerns(slice)) add(slice);
    });
  }

  Queued queued;
  std::vector<Blame::Held> slices;
  Holders holders;

 private:
  [[nodiscard]] bool concerns(const auto& part) const {
    return part.end > queued.begin && part.begin < queued.end && part.begin < part.end && part.cpu == queued.cpu &&
           part.thread->machine == machine_;
  }

  void add(const Slice& slice) {
    const Thread* const thread =
        slice.thread->tid == 0 ? &idle_thread() : state_->thread_at(*machine_, slice.thread->tid, slice.begin);
    if (thread == nullptr) return;
    const Blame::Held& one =
        slices.emplace_back(Blame::Held{thread, std::max(slice.begin, queued.begin), std::min(slice.end, queued.end)});
    Holder& holder = holders[thread];
    holder.held += one.end - one.begin;
    if (open_slice_ != slice.begin) open_.clear();
    for (const auto& [activity, time] : open_) add_share(holder.shares, activity, time);
    open_.clear();
  }

  const State* state_;
  const Machine* machine_;
  Time open_slice_ = earliest;
  ActivityShares open_;  ///< Of the slice that has not ended. They count only if it proves whole.
};

unsigned longest_queue(const Wait& wait, const std::deque<Witness>& witnesses) {
  std::map<unsigned, Time> by_cpu;
  for (const Witness& witness : witnesses) by_cpu[witness.queued.cpu] += witness.queued.end - witness.queued.begin;
  const auto longest = std::ranges::max_element(by_cpu, {}, [](const auto& entry) { return entry.second; });
  return longest != by_cpu.end() ? longest->first : wait.cpu;
}

/// Returns false if time of unknown activity could decide what the main holder did.
bool conclude(const Wait& wait, const std::deque<Witness>& witnesses, Blame& blame) {
  blame = {};
  blame.cpu = longest_queue(wait, witnesses);
  Holders holders;
  for (const Witness& witness : witnesses) {
    blame.slices.insert(blame.slices.end(), witness.slices.begin(), witness.slices.end());
    for (const auto& [thread, holder] : witness.holders) {
      holders[thread].held += holder.held;
      for (const auto& [activity, time] : holder.shares) add_share(holders[thread].shares, activity, time);
    }
  }
  const auto rank = [](const auto& entry) {
    return std::tuple{-entry.second.held, entry.first->tid, entry.first->index};
  };
  const auto main = std::ranges::min_element(holders, {}, rank);
  if (main == holders.end() || 2 * main->second.held < wait.end - wait.begin) return true;
  blame.thread = main->first;
  blame.held = main->second.held;

  Time most_known{};
  Time unknown{};
  for (const auto& [activity, time] : main->second.shares) {
    Time& kept = activity.mode == Mode::unknown ? unknown : most_known;
    kept = std::max(kept, time);
    if (2 * time > blame.held) blame.activity = activity;
  }
  return 2 * most_known > blame.held || 2 * (most_known + unknown) <= blame.held;
}

/// Returns the waits that it could not decide.
std::vector<std::size_t> examine(const State& state, std::span<const Wait> waits, std::span<const std::size_t> chosen,
                                 bool only_their_cpus, std::span<Blame> blames) {
  std::vector<std::deque<Witness>> witnesses(waits.size());
  std::vector<State::Replay> replays;
  for (const std::size_t index : chosen) {
    const Machine* const machine = waits[index].thread->machine;
    const std::vector<unsigned> recorded = state.cpus(*machine);
    for (const Queued& part : parts_of(waits[index])) {
      if (part.begin >= part.end) continue;
      Witness& witness = witnesses[index].emplace_back(state, *machine, part);
      if (!std::ranges::binary_search(recorded, part.cpu)) continue;
      replays.push_back({{part.begin, part.end},
                         std::bind_front(&Witness::listen, &witness),
                         machine,
                         only_their_cpus ? std::optional{part.cpu} : std::nullopt,
                         false});
    }
  }
  state.replay(std::move(replays));
  std::vector<std::size_t> undecided;
  for (const std::size_t index : chosen) {
    if (!conclude(waits[index], witnesses[index], blames[index])) undecided.push_back(index);
  }
  return undecided;
}

}  // namespace

void prepare_blame(const State& state) { state.keep_checkpoints(Follow::syscalls | Follow::interrupts); }

// A CPU's own events tell who held it. What a holder was doing when it came in, only the CPU that it came from may
// tell. That seldom decides anything, so all CPUs are replayed only for the waits where it could.
std::vector<Blame> find_blame(const State& state, std::span<const Wait> waits) {
  std::vector<Blame> blames(waits.size());
  std::vector<std::size_t> all(waits.size());
  for (std::size_t index = 0; index < all.size(); ++index) all[index] = index;
  const auto undecided = examine(state, waits, all, true, blames);
  if (state.may_have(Fact::syscall_entry) || state.may_have(Fact::dumped_thread))
    examine(state, waits, undecided, false, blames);
  return blames;
}

}  // namespace tracebraid::kernel
