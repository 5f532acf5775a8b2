#include "engine/pass/pipeline.hpp"

#include <cassert>
#include <numeric>
#include <tracebraid/error.hpp>

namespace tracebraid {
namespace {

using Stopwatch = std::chrono::steady_clock;

/// A failure is raised when its turn comes, so that the same one is reported for any number of threads.
template <class Action>
std::exception_ptr failure_of(const Action& action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

/// Where scans pick few events, one window holds on to many blocks. Decoding must go on while each replica is at one.
std::uint64_t least_allowance_bytes(const Plan& plan) {
  constexpr std::size_t on_their_way = 3;
  const bool waits_for_windows = plan.threads > 1 && plan.has_scans;
  return waits_for_windows ? (plan.replicas + on_their_way) * BlockMerger::usual_bytes_between_cuts : 0;
}

}  // namespace

Pipeline::Pipeline(const Plan& plan, const PassHooks& hooks, WindowStages& window_stages, Arena& arena)
    : traces_{&hooks.traces()},
      pass_{&hooks.pass()},
      block_stage_{plan, hooks},
      window_stages_{&window_stages},
      threads_{plan.threads},
      arena_{&arena},
      files_{plan.blocks},
      merger_{*traces_, plan.blocks, pass_->resume.value_or(earliest)},
      gaps_{*traces_, plan.tracefiles, plan.follows_gaps, {plan.gaps_begin, plan.range.end}},
      schedule_{*traces_, plan.blocks, threads_, least_allowance_bytes(plan)},
      demand_{merger_.wanted()},
      replicas_(plan.replicas),
      idle_workers_(threads_) {
  std::iota(idle_workers_.rbegin(), idle_workers_.rend(), 0);
  while (window_mergers_.size() < threads_) window_mergers_.emplace_back(arena_);
}

Summary Pipeline::run(PassProfile& profile) {
  WorkerPool::run(threads_, [this](WorkerPool& pool) { work(pool); });
  const Lock lock{mutex_};
  if (failure_) std::rethrow_exception(failure_);
  if (later_failure_ && !ended_) std::rethrow_exception(later_failure_);
  if (!ended_ && (!is_all_cut_ || !unmerged_.empty() || !in_flight_.empty()))
    throw Error{"the pass ended before all events were delivered; this is a fault in Tracebraid"};

  profile.decode += profile_.decode;
  profile.cut += profile_.cut;
  profile.merge += profile_.merge;
  // With one replica for several threads, deliveries cannot overlap.
  (replicas_.size() == 1 && threads_ > 1 ? profile.dispatch : profile.deliver) += profile_.deliver;
  profile.dispatch += profile_.dispatch;
  // Each replica advances over the windows that the others get. With many replicas, that is nearly all windows.
  if (windows_advanced_ != 0)
    profile.advance +=
        profile_.advance * static_cast<std::int64_t>(first_number_) / static_cast<std::int64_t>(windows_advanced_);
  summary_.steps_back += merger_.steps_back();
  return summary_;
}

void Pipeline::work(WorkerPool& pool) {
  Lock lock{mutex_};
  const unsigned worker = idle_workers_.back();
  idle_workers_.pop_back();
  try {
    for (Job job = next_job(); job != Job::none; job = next_job()) {
      if (pass_->stop.stop_requested()) throw Error{"the pass was interrupted"};
      if (job == Job::decode) decode(lock, pool, worker);
      if (job == Job::cut) cut(lock, pool);
      if (job == Job::merge) merge(lock, pool, worker);
      if (job == Job::deliver) deliver(lock, pool, worker);
      if (job == Job::catch_up) catch_up(lock, pool);
      if (job == Job::dispatch) dispatch(lock, pool);
      give_back_windows(lock);
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    if (!failure_) failure_ = std::current_exception();
    ended_ = true;
  }
  idle_workers_.push_back(worker);
  --working_;
}

bool Pipeline::is_at(std::uint64_t number, Stage stage) const {
  return number - first_number_ < in_flight_.size() && in_flight_[number - first_number_].stage == stage;
}

std::optional<std::size_t> Pipeline::lagging_replica() const {
  if (first_number_ == next_to_dispatch_) return std::nullopt;
  const auto found = std::ranges::find_if(
      replicas_, [this](const Replica& replica) { return !replica.busy && replica.position == first_number_; });
  return found == replicas_.end() ? std::nullopt : std::optional{static_cast<std::size_t>(found - replicas_.begin())};
}

Pipeline::Job Pipeline::next_job() {
  if (ended_) return Job::none;
  if (!dispatching_ && is_at(next_to_dispatch_, Stage::complete)) return Job::dispatch;
  if (delivery_failed_) return Job::none;
  if (is_at(next_to_deliver_, Stage::merged) && !std::ranges::all_of(replicas_, &Replica::busy)) return Job::deliver;

  const bool may_cut = !cutting_ && !is_all_cut_ && !later_failure_ && unmerged_.size() < threads_;
  if (may_cut && (!demand_.wanted || schedule_.has_arrived(*demand_.wanted))) return Job::cut;
  // A replica falls behind for as long as its worker decodes a block, which takes as long as some windows do.
  const std::size_t most_in_flight = ((replicas_.size() > 1 ? 6 : 2) * std::size_t{threads_}) + 2;
  const bool is_full = in_flight_.size() >= most_in_flight;
  if (!unmerged_.empty() && !is_full) return Job::merge;
  if (is_full && lagging_replica()) return Job::catch_up;
  if (!later_failure_ && schedule_.next(demand_)) return Job::decode;
  return lagging_replica() ? Job::catch_up : Job::none;
}

template <class Action>
Time Pipeline::unlocked(Lock& lock, WorkerPool& pool, const Action& job) {
  const bool spawns = working_ < threads_ && next_job() != Job::none;
  working_ += static_cast<unsigned>(spawns);
  lock.unlock();
  if (spawns) pool.spawn();
  const auto began = Stopwatch::now();
  job();
  const auto took = Stopwatch::now() - began;
  lock.lock();
  return took;
}

void Pipeline::decode(Lock& lock, WorkerPool& pool, unsigned worker) {
  const BlockTurn turn = schedule_.next(demand_).value_or(BlockTurn{});
  BlockSchedule::Arrival& arrival = schedule_.begin(turn);
  profile_.decode += unlocked(lock, pool, [&] {
    arrival.failure = failure_of([&] {
      const Tracefile& tracefile = *traces_->tracefiles()[turn.rank];
      auto block = blocks_.take(tracefile.blocks[turn.number].size_bytes, worker);
      block->open_file = files_.of(tracefile, turn.number);
      block->load(*traces_, tracefile, turn.number);
      arrival.decoded = Decoded::of(*block);
      arrival.summary = block_stage_.run(*block, arrival.decoded.gaps, worker);
      block->set_marks();
      if (!block->records.empty()) arrival.decoded.block = std::move(block);
    });
  });
  arrival.complete = true;
}

void Pipeline::cut(Lock& lock, WorkerPool& pool) {
  std::optional<BlockSchedule::Arrival> arrival;
  if (demand_.wanted) {
    arrival = schedule_.take(*demand_.wanted);
    later_failure_ = arrival->failure;
    if (later_failure_) return;
    summary_.add(arrival->summary);
  }
  const double progress = schedule_.progress();
  std::deque<Window> windows;
  cutting_ = true;
  profile_.cut += unlocked(lock, pool, [&] {
    if (arrival) {
      merger_.admit(std::move(arrival->decoded), windows);
    } else {
      // One last window without events, for the gaps that none follows.
      windows.push_back({std::make_shared<ReadyEvents>(), nullptr, nullptr, {}});
    }
    for (Window& next : windows) gaps_.exchange(next);
    if (arrival && pass_->progress) pass_->progress(progress);
  });
  cutting_ = false;
  is_all_cut_ = !arrival;
  demand_ = {merger_.wanted(), merger_.held_bytes()};
  for (Window& next : windows) {
    schedule_.retire(next.retired_bytes);
    unmerged_.push_back(std::move(next));
  }
}

void Pipeline::merge(Lock& lock, WorkerPool& pool, unsigned worker) {
  InFlight& flight = in_flight_.emplace_back(InFlight{free_windows_.take(worker, *arena_), worker});
  MergedWindow& merged = *flight.merged;
  merged.window = std::move(unmerged_.front());
  unmerged_.pop_front();
  profile_.merge += unlocked(lock, pool, [&] {
    merged.failure = failure_of([&] {
      merged.merge(window_mergers_[worker]);
      if (replicas_.size() > 1) window_stages_->replica(worker % replicas_.size()).thin(merged);
    });
  });
  // No replica gets past a window that failed, so the dispatcher comes to it next.
  flight.stage = replicas_.empty() || merged.failure ? Stage::complete : Stage::merged;
}

std::vector<const MergedWindow*> Pipeline::windows_between(std::uint64_t first, std::uint64_t end) {
  assert(first >= first_number_ && first <= end);
  std::vector<const MergedWindow*> windows;
  for (std::uint64_t number = first; number < end; ++number) windows.push_back(window(number).merged.get());
  windows_advanced_ += windows.size();
  return windows;
}

void Pipeline::deliver(Lock& lock, WorkerPool& pool, unsigned worker) {
  // A worker's own replica is the one that lies in its cache.
  const auto free = std::ranges::find(replicas_, false, &Replica::busy);
  const bool has_own = worker < replicas_.size() && !replicas_[worker].busy;
  const std::size_t index = has_own ? worker : static_cast<std::size_t>(free - replicas_.begin());
  const std::uint64_t number = next_to_deliver_++;
  const auto behind = windows_between(replicas_[index].position, number);
  InFlight& flight = window(number);
  flight.stage = Stage::delivering;
  replicas_[index].busy = true;
  Time advancing{};
  const Time took = unlocked(lock, pool, [&] {
    flight.merged->failure = failure_of([&] {
      const auto began = Stopwatch::now();
      for (const MergedWindow* earlier : behind) window_stages_->replica(index).advance(*earlier);
      advancing = Stopwatch::now() - began;
      window_stages_->replica(index).deliver(*flight.merged);
      window_stages_->replica(index).put_output_in(*flight.merged);
    });
  });
  profile_.advance += advancing;
  profile_.deliver += took - advancing;
  replicas_[index] = {number + 1, false};
  flight.stage = Stage::complete;
  delivery_failed_ |= flight.merged->failure != nullptr;
}

void Pipeline::catch_up(Lock& lock, WorkerPool& pool) {
  const std::size_t index = lagging_replica().value_or(0);
  const std::uint64_t end = next_to_dispatch_;
  const auto behind = windows_between(replicas_[index].position, end);
  replicas_[index].busy = true;
  profile_.advance += unlocked(lock, pool, [&] {
    for (const MergedWindow* earlier : behind) window_stages_->replica(index).advance(*earlier);
  });
  replicas_[index] = {end, false};
}

void Pipeline::dispatch(Lock& lock, WorkerPool& pool) {
  MergedWindow& merged = *window(next_to_dispatch_).merged;
  if (merged.failure) std::rethrow_exception(merged.failure);
  dispatching_ = true;
  bool goes_on = true;
  profile_.dispatch += unlocked(lock, pool, [&] { goes_on = window_stages_->dispatch(merged); });
  dispatching_ = false;
  ended_ |= !goes_on;
  ++next_to_dispatch_;
}

void Pipeline::give_back_windows(Lock& lock) {
  const auto has_passed = [this](const Replica& replica) { return replica.position > first_number_; };
  std::vector<Window> spent;
  while (first_number_ < next_to_dispatch_ && std::ranges::all_of(replicas_, has_passed)) {
    InFlight& oldest = in_flight_.front();
    spent.push_back(std::exchange(oldest.merged->window, {}));
    free_windows_.put(oldest.worker, std::move(oldest.merged));
    in_flight_.pop_front();
    ++first_number_;
  }
  if (spent.empty()) return;
  // Letting go of a window lets go of its blocks, which may be thousands.
  std::uint64_t bytes = 0;
  for (const Window& one : spent) bytes += one.retired_bytes;
  lock.unlock();
  spent.clear();
  lock.lock();
  schedule_.release(bytes);
}

}  // namespace tracebraid
