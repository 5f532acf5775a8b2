#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <map>
#include <tracebraid/kernel/causes.hpp>
#include <tracebraid/kernel/inversions.hpp>

namespace tracebraid::kernel {
namespace {

/// Condition variables wait on futexes too. A long wait for work, with a short delay in it, is no inversion.
bool is_large_part(Time delay, Time sleep) { return delay > Time{} && delay >= sleep / 10; }

/// Where the architecture is unknown, calls go by their numbers.
bool is_named(const Name* call) {
  return call != nullptr && call->is_real && call->text.find_first_not_of("0123456789") != std::string::npos;
}

/// The kernel's thread that stops a CPU has the highest priority, and sleeps only until it has work.
bool is_stopper(const Thread& thread) { return thread.comm.starts_with("migration/"); }

/// Whether a thread has ended a real-time thread's sleep, and that was on a futex or in no call that we can name.
bool may_end_inversion(const Wakeup& wakeup) {
  const auto priority = wakeup.thread->priority;
  return wakeup.asleep_since && wakeup.waker != nullptr && priority && *priority <= least_urgent_real_time_priority &&
         (wakeup.futex != 0 || (!is_named(wakeup.call) && !is_stopper(*wakeup.thread)));
}

/// An inversion as `Longest` ranks it: `end` is as long after `begin` as the owner was kept.
struct RankedInversion {
  const Thread* thread;
  Time begin, end;
  Inversion inversion;
};

/// Measures the sleeps that end in one part of the trace. It remembers no more of the past than the longest needs.
class InversionMeter {
 public:
  struct Scope {
    TimeRange ends;
    Time longest;
    bool takes_any_sleep;
    const absl::flat_hash_set<std::uint32_t>* sleepers;  ///< Those that the pass's filter selects.
  };

  InversionMeter(const State& pass_state, Scope scope, std::size_t count)
      : pass_state_{&pass_state}, scope_{scope}, found_{count} {}

  void listen(OrderedSetup& setup, const State& state) {
    setup.require<State>(Follow::files | Follow::interrupts);
    state.on_switch(setup, [this](const Event& event, const Switch& change) {
      if (matters(event.time())) cpus_[{change.next->machine, change.cpu}].last_switch = event.time();
    });
    state.on_slice(setup, [this](const Slice& slice) {
      if (!matters(slice.end)) return;
      keep(cpus_[{slice.thread->machine, slice.cpu}].slices,
           {slice.begin, slice.end, slice.thread, slice.thread->priority});
    });
    state.on_status(setup, [this](const StatusPeriod& period) {
      if (period.status == Status::runnable && period.cpu && matters(period.end))
        keep(queued_[period.thread], {period.begin, period.end, *period.cpu});
    });
    state.on_wakeup(setup, [this, &state](const Event& event, const Wakeup& wakeup) {
      if (scope_.ends.contains(event.time()) && may_end_inversion(wakeup) &&
          (wakeup.call != nullptr || scope_.takes_any_sleep) && scope_.sleepers->contains(wakeup.thread->index))
        measure(state, wakeup, {wakeup.asleep_since.value_or(event.time()), event.time()});
    });
  }

  [[nodiscard]] const Longest<RankedInversion>& found() const { return found_; }

 private:
  struct Held {
    Time begin, end;
    const Thread* thread;
    std::optional<int> priority;
  };
  struct Queued {
    Time begin, end;
    unsigned cpu;
  };
  struct OfCpu {
    std::deque<Held> slices;
    Time last_switch = earliest;
  };

  /// One replay may serve several meters.
  [[nodiscard]] bool matters(Time end) const {
    return end >= scope_.ends.begin - scope_.longest && end <= scope_.ends.end;
  }

  template <class Period>
  void keep(std::deque<Period>& periods, const Period& period) const {
    periods.push_back(period);
    while (periods.front().end < period.end - scope_.longest) periods.pop_front();
  }

  template <class Period>
  static auto ending_after(const std::deque<Period>& periods, Time time) {
    const auto has_ended = [time](const Period& period) { return period.end <= time; };
    return std::ranges::subrange{std::ranges::partition_point(periods, has_ended), periods.end()};
  }

  void measure(const State& state, const Wakeup& wakeup, TimeRange sleep) {
    const Machine& machine = *wakeup.thread->machine;
    std::map<const Thread*, Time> held;
    Inversion found{lasting(wakeup.thread), sleep, lasting(wakeup.waker), nullptr, {}, wakeup.futex != 0};
    for (const Queued& wait : ending_after(queued_[wakeup.waker], sleep.begin)) {
      const Time begin = std::max(wait.begin, sleep.begin);
      const auto add = [&](const Held& one) {
        const Time time = std::min(one.end, wait.end) - std::max(one.begin, begin);
        if (time <= Time{} || one.thread->tid == 0 || one.priority <= wakeup.thread->priority) return;
        if (const Time total = held[one.thread] += time; total > found.blame_time) {
          found.blame = lasting(one.thread);
          found.blame_time = total;
        }
      };
      const OfCpu& cpu = cpus_[{&machine, wait.cpu}];
      for (const Held& one : ending_after(cpu.slices, begin)) {
        if (one.begin >= wait.end) break;
        add(one);
      }
      // If the owner was moved to another CPU, whoever kept it from this one may be running still.
      const Time open_since = std::max(cpu.last_switch, cpu.slices.empty() ? earliest : cpu.slices.back().end);
      if (const Thread* const holder = state.running(machine, wait.cpu))
        add({open_since, sleep.end, holder, holder->priority});
    }
    const bool knows_all = found.thread != nullptr && found.owner != nullptr && found.blame != nullptr;
    if (knows_all && is_large_part(found.blame_time, sleep.end - sleep.begin))
      found_.add({found.thread, sleep.begin, sleep.begin + found.blame_time, found});
  }

  /// A replay's threads go with it, so results refer to those of the pass.
  [[nodiscard]] const Thread* lasting(const Thread* seen) const {
    return pass_state_->thread_at(*seen->machine, seen->tid, seen->born);
  }

  const State* pass_state_;
  Scope scope_;
  absl::flat_hash_map<std::pair<const Machine*, unsigned>, OfCpu> cpus_;
  absl::flat_hash_map<const Thread*, std::deque<Queued>> queued_;
  Longest<RankedInversion> found_;
};

}  // namespace

constexpr std::int64_t suspect_intervals = InversionSuspects::interval_count;

InversionSearch::InversionSearch(const Setup& setup)
    : state_{&setup.require<State>(Follow::threads)},
      first_time_{setup.traces().begin_time()},
      interval_length_{std::max(Time{1}, (setup.traces().end_time() - first_time_) / suspect_intervals)} {
  prepare_critical_paths(*state_);
}

void InversionSearch::subscribe(Setup& setup, InversionSuspects& suspects) const {
  state_->on_wakeup(
      setup, [this, &suspects](const Event& event, const Wakeup& wakeup) { note(wakeup, event.time(), suspects); });
}

void InversionSearch::note(const Wakeup& wakeup, Time time, InversionSuspects& suspects) const {
  if (!may_end_inversion(wakeup)) return;
  const Time begin = wakeup.asleep_since.value_or(time);
  if (!is_large_part(state_->recently_runnable(*wakeup.waker, begin), time - begin)) return;
  const auto interval = std::clamp<std::int64_t>((time - first_time_) / interval_length_, 0, suspect_intervals - 1);
  add_up((wakeup.call != nullptr ? suspects.in_calls : suspects.outside_calls)[interval],
         {{begin}, {time}, {time}, {time - begin}});
  ++suspects.sleepers[wakeup.thread];
}

std::vector<Inversion> InversionSearch::worst(const InversionSuspects& suspects, std::size_t count) const {
  const bool takes_any_sleep = !state_->may_have(Fact::syscall_entry);
  absl::flat_hash_set<std::uint32_t> sleepers;
  for (const auto& [thread, sleeps] : suspects.sleepers.entries()) sleepers.insert(thread->index);

  std::deque<InversionMeter> meters;
  std::vector<State::Replay> replays;
  for (std::size_t interval = 0; interval < InversionSuspects::interval_count && count != 0; ++interval) {
    InversionSuspects::Sleeps sleeps = suspects.in_calls[interval];
    if (takes_any_sleep) add_up(sleeps, suspects.outside_calls[interval]);
    if (sleeps.longest.empty()) continue;
    const InversionMeter::Scope scope{
        {*sleeps.first_end, *sleeps.last_end}, *sleeps.longest, takes_any_sleep, &sleepers};
    const auto listen = std::bind_front(&InversionMeter::listen, &meters.emplace_back(*state_, scope, count));
    replays.push_back({{*sleeps.first_begin, *sleeps.last_end}, listen, nullptr, {}, false});
  }
  state_->replay(std::move(replays));

  Longest<RankedInversion> all{count};
  for (const InversionMeter& meter : meters) all.merge(meter.found());
  std::vector<Inversion> inversions;
  for (const RankedInversion& one : all.cases()) inversions.push_back(one.inversion);
  return inversions;
}

}  // namespace tracebraid::kernel
