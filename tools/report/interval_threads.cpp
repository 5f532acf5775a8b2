#include <map>
#include <tracebraid/intervals.hpp>
#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/pass.hpp>

#include "tools/report/interval_hooks.hpp"

namespace tracebraid::tools {
namespace {

/// A thread's time in each interval. Its slices come in order, so nearly all go to the interval of the one before.
struct ThreadTimes {
  std::vector<std::pair<std::size_t, Time>> parts;  ///< An interval can have several.

  void add(std::size_t index, Time time) {
    if (parts.empty() || parts.back().first != index) parts.emplace_back(index, Time{});
    parts.back().second += time;
  }
  void merge(const ThreadTimes& other) { parts.insert(parts.end(), other.parts.begin(), other.parts.end()); }
};

class IntervalThreads {
 public:
  struct Totals {
    kernel::PerThread<ThreadTimes> times;
    std::vector<kernel::Longest<kernel::Wait>> waits;  ///< By the interval in which they end. Preemptions too.
  };

  explicit IntervalThreads(const Setup& setup)
      : state_{&setup.require<kernel::State>(kernel::Follow::threads)}, intervals_{setup} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.waits.resize(intervals_.count());
    state_->on_slice(setup, [this, &totals](const kernel::Slice& slice) {
      add(totals.times, slice.thread, {slice.begin, slice.end});
    });
    const auto add_wait = [this, &totals](const kernel::Wait& wait) {
      totals.waits[intervals_.index_of(wait.end)].add(wait);
    };
    state_->on_wait(setup, add_wait);
    state_->on_preemption(setup, add_wait);
    if (!setup.pass().selection.empty()) state_->keep_checkpoints();

    const auto hosts = HostNames::of(setup);
    for (const Trace& trace : setup.traces().traces()) {
      if (const kernel::Machine* machine = state_->machine_of(trace)) hosts->by_trace[trace.index] = machine->host;
    }
  }

  void finish(const Totals& totals, Results& results) const {
    write_threads(results, state_->has_selection() ? "interval_selected" : "interval_threads", totals.times);
    if (state_->has_selection()) write_without_filter(results);
    write_waits(totals, results);
    write_shared_tids(results);
    drop_lone_host(*state_, results);
  }

 private:
  void add(kernel::PerThread<ThreadTimes>& times, const kernel::Thread* thread, TimeRange slice) const {
    if (thread == nullptr || thread->tid == 0) return;
    intervals_.divide(slice, [&](std::size_t index, Time overlap) { times[thread].add(index, overlap); });
  }

  void write_threads(Results& results, std::string_view name, const kernel::PerThread<ThreadTimes>& all) const {
    std::vector<Amounts<const kernel::Thread*>> by_interval(intervals_.count());
    for (const auto& [thread, times] : all.entries()) {
      for (const auto& [index, time] : times.parts) {
        Amounts<const kernel::Thread*>& amounts = by_interval[index];
        if (amounts.empty() || amounts.back().second != thread) amounts.emplace_back(0, thread);
        amounts.back().first += time.count();
      }
    }
    auto table = results.table(name, local<std::size_t>("interval"), local<std::string>("name"), kernel::host_column(),
                               kernel::tid_column(), local<std::int64_t>("cpu_ns"));
    table.order_by({"interval", "-cpu_ns"});
    for (std::size_t index = 0; index < by_interval.size(); ++index) {
      for (const auto& [time, thread] : greatest_of(std::move(by_interval[index]))) {
        const kernel::Machine& machine = *thread->machine;
        table.add(index, label_of(*thread) + on_host(*state_, machine), machine.host, thread->tid, time);
      }
    }
  }

  /// A filter hides slices from every hook, but a CPU is no less busy for that. Only a replay sees them all.
  void write_without_filter(Results& results) const {
    struct Use {
      Time busy{}, idle{};
    };
    std::map<std::pair<std::uint32_t, unsigned>, std::vector<Use>> cpus;
    for (const kernel::Machine* machine : state_->machines()) {
      for (const unsigned cpu : state_->cpus(*machine)) cpus[{machine->index, cpu}].resize(intervals_.count());
    }
    kernel::PerThread<ThreadTimes> times;
    const Time end = std::min(intervals_.end_of(intervals_.count() - 1), results.stopped_at.value_or(latest));
    const auto add_slice = [&](const kernel::Slice& slice) {
      const kernel::Thread& thread = *slice.thread;
      const TimeRange range{slice.begin, std::min(slice.end, end)};
      const auto uses = cpus.find({thread.machine->index, slice.cpu});
      if (uses == cpus.end()) return;
      intervals_.divide(range, [&](std::size_t index, Time overlap) {
        (thread.tid == 0 ? uses->second[index].idle : uses->second[index].busy) += overlap;
      });
      if (thread.tid != 0) add(times, state_->thread_at(*thread.machine, thread.tid, thread.born), range);
    };
    const auto listen = [&](OrderedSetup& setup, const kernel::State& state) { state.on_slice(setup, add_slice); };
    if (end > intervals_.begin_of(0)) state_->replay({{{intervals_.begin_of(0), end}, listen, nullptr, {}, false}});

    write_threads(results, "interval_threads", times);
    auto table = results.table("whole_load", kernel::host_column(), local<unsigned>("cpu"), local<Time>("begin_ns"),
                               local<Time>("busy_ns"), local<Time>("idle_ns"));
    table.order_by({"host", "cpu", "begin_ns"});
    for (const auto& [place, uses] : cpus) {
      const std::string& host = state_->machines()[place.first]->host;
      for (std::size_t index = 0; index < uses.size(); ++index)
        table.add(host, place.second, intervals_.begin_of(index), uses[index].busy, uses[index].idle);
    }
  }

  static void write_waits(const Totals& totals, Results& results) {
    auto table =
        results.table("interval_waits", local<std::size_t>("interval"), kernel::host_column(), kernel::tid_column(),
                      kernel::comm_column(), local<Time>("begin_ns"), local<Time>("wait_ns"));
    for (std::size_t index = 0; index < totals.waits.size(); ++index) {
      for (const kernel::Wait& wait : totals.waits[index].cases()) {
        const kernel::Thread& thread = *wait.thread;
        table.add(index, thread.machine->host, thread.tid, thread.comm, wait.begin, wait.end - wait.begin);
      }
    }
  }

  /// `why --tid` cannot tell two hosts' threads apart, so for those it must be given one host's trace.
  void write_shared_tids(Results& results) const {
    auto table = results.table("shared_tids", kernel::host_column(), kernel::tid_column(), local<std::string>("path"));
    if (state_->machines().size() < 2) return;
    std::map<std::int64_t, std::vector<const kernel::Machine*>> holders;
    for (const kernel::Machine* machine : state_->machines()) {
      for (const kernel::Thread* thread : state_->threads(*machine)) holders[thread->tid].push_back(machine);
    }
    for (const auto& [tid, machines] : holders) {
      for (const kernel::Machine* machine : machines) {
        // Alone, a trace whose clock was corrected would have other times. One in an archive has no path of its own.
        if (machines.size() > 1 && !machine->trace->correction && machine->trace->aliases.empty())
          table.add(machine->host, tid, machine->trace->path.string());
      }
    }
  }

  const kernel::State* state_;
  Intervals intervals_;
};

}  // namespace

void add_interval_threads(Registry& registry) {
  registry.add_mergeable<IntervalThreads>("interval_threads", "The busiest threads of each interval");
}

}  // namespace tracebraid::tools
