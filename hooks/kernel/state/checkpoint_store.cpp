#include "hooks/kernel/state/checkpoint_store.hpp"

#include <algorithm>
#include <tracebraid/internal/run_each.hpp>

#include "hooks/kernel/state/follower.hpp"

namespace tracebraid::kernel {
namespace {

class Listening final : public Hook {
 public:
  Listening(OrderedSetup& setup, std::span<const State::Replay> replays) {
    const State& state = setup.require<State>(Follow::threads);
    for (const State::Replay& replay : replays) replay.listen(setup, state);
  }
  void finish(Results& /*results*/) override {}
};

/// Empty if the events of that CPU cannot be told from others without reading them.
std::vector<const Tracefile*> tracefiles_of(const Machine& machine, unsigned cpu) {
  std::vector<const Tracefile*> own;
  for (const Tracefile& tracefile : machine.trace->tracefiles) {
    if (!tracefile.cpu && !tracefile.is_state_dump && !tracefile.channel.starts_with("control/")) return {};
    if (tracefile.cpu == cpu) own.push_back(&tracefile);
  }
  return own;
}

/// When the block began that holds a time, in the first of some tracefiles. A replay decodes all of that block.
Time block_start(std::span<const Tracefile* const> tracefiles, Time time) {
  if (tracefiles.empty()) return time;
  const auto& blocks = tracefiles.front()->blocks;
  const auto after =
      std::ranges::partition_point(blocks, [time](const BlockInfo& block) { return block.start <= time; });
  return after == blocks.begin() ? time : std::prev(after)->start;
}

}  // namespace

CheckpointStore::CheckpointStore(const TraceSet& traces, bool is_live) : is_live_{is_live} {
  // Half of the marks divide the time evenly, and half the blocks, for traces whose events come in bursts.
  constexpr std::int64_t count = 64;
  const Time begin = traces.begin_time();
  for (std::int64_t mark = 1; mark < count; ++mark)
    marks_.push_back(begin + ((traces.end_time() - begin) / count * mark));
  std::vector<Time> starts;
  for (const Tracefile* tracefile : traces.tracefiles())
    std::ranges::transform(tracefile->blocks, std::back_inserter(starts), &BlockInfo::start);
  std::ranges::sort(starts);
  for (std::int64_t mark = 1; mark < count && !starts.empty(); ++mark)
    marks_.push_back(starts[std::ssize(starts) * mark / count]);
  std::ranges::sort(marks_);
}

void CheckpointStore::add(Checkpoint checkpoint) {
  auto shared = std::make_shared<const Checkpoint>(std::move(checkpoint));
  const std::scoped_lock lock{mutex_};
  saved_.emplace(shared->time, shared);
}

std::size_t CheckpointStore::size() const {
  const std::scoped_lock lock{mutex_};
  return saved_.size();
}

std::shared_ptr<const Checkpoint> CheckpointStore::before(Time time) const {
  const std::scoped_lock lock{mutex_};
  const auto after = saved_.upper_bound(time);
  if (after != saved_.begin()) return std::prev(after)->second;
  return is_live_ && !saved_.empty() ? after->second : nullptr;
}

bool CheckpointSchedule::is_due_before(std::span<const Event> part, const CheckpointStore& store,
                                       const KernelState& state, std::uint64_t local_events) {
  // Copying the state should cost far less than following the events since the last copy.
  constexpr std::uint64_t events_for_each_task = 64;
  const Time time = part.front().time();
  const auto marks = store.marks();
  // A replay starts at a time, so no event of that time may have been seen yet.
  const bool is_due = next_mark_ < marks.size() && time >= marks[next_mark_] && time > greatest_ &&
                      events_ + local_events - earlier_local_events_ >= events_for_each_task * state.tasks.size();
  if (is_due) {
    next_mark_ = static_cast<std::size_t>(std::ranges::upper_bound(marks, time) - marks.begin());
    events_ = 0;
    earlier_local_events_ = local_events;
  }
  events_ += part.size();
  greatest_ = std::max(greatest_, part.back().time());
  return is_due;
}

void resume(const Resume& how, Registry& registry, Pass& pass) {
  if (!how.from) return;
  if (how.from->time > earliest) pass.resume = how.from->time;
  registry.add_mergeable<Follower>("kernel-state", "The kernel's state, from a checkpoint on", how);
}

void run_replays(const TraceSet& traces, const CheckpointStore& store, std::vector<State::Replay> replays,
                 const Pass& pass) {
  const auto source = [](const State::Replay& replay) {
    return std::pair{replay.cpu ? replay.machine->index : 0, replay.cpu};
  };
  std::ranges::stable_sort(replays, {},
                           [&](const State::Replay& replay) { return std::pair{source(replay), replay.range.begin}; });

  std::vector<std::pair<Registry, Pass>> passes;
  for (auto first = replays.begin(); first != replays.end();) {
    auto& [registry, own] = passes.emplace_back();
    if (first->cpu) own.tracefiles = tracefiles_of(*first->machine, *first->cpu);
    // One pass serves all replays that would read some of the same blocks.
    Time end = first->range.end;
    auto last = std::next(first);
    for (; last != replays.end() && source(*last) == source(*first); ++last) {
      const auto checkpoint = store.before(last->range.begin);
      if (checkpoint && block_start(own.tracefiles, checkpoint->time) > end) break;
      end = std::max(end, last->range.end);
    }
    own.hooks = {"replay"};
    own.begin = first->range.begin;
    own.end = end;
    own.stop = pass.stop;
    const bool needs_order = std::any_of(first, last, std::mem_fn(&State::Replay::needs_order));
    resume({store.before(first->range.begin), !own.tracefiles.empty(), needs_order}, registry, own);
    registry.add_ordered<Listening>("replay", "", std::span<const State::Replay>{first, last});
    first = last;
  }
  detail::run_each(traces, passes, pass.threads);
}

}  // namespace tracebraid::kernel
