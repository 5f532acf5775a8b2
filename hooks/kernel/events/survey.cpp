#include "hooks/kernel/events/survey.hpp"

#include <algorithm>
#include <tracebraid/cursor.hpp>

namespace tracebraid::kernel {
namespace {

constexpr std::uint64_t events_per_stream = 20'000;

struct Evidence {
  std::uint64_t events = 0;
  std::uint64_t switches = 0;
  std::uint64_t inconsistent = 0;
  std::uint64_t from_idle = 0;         ///< Switches away from the idle thread.
  std::uint64_t from_idle_asleep = 0;  ///< Those that say it sleeps, which it never does.
  bool names_unrecorded_cpu = false;
  bool has_raw_calls = false;
  std::vector<std::int64_t> in_every_switch;  ///< Threads, other than the idle one.

  void add_switch(std::int64_t previous, std::int64_t next) {
    if (switches++ == 0) in_every_switch = {previous, next};
    std::erase_if(in_every_switch, [&](std::int64_t tid) { return tid == 0 || (tid != previous && tid != next); });
  }

  /// A few contradictions among many switches are only missed events. But a task that mostly alternates with idleness
  /// leaves few, so one is enough if that task is in each switch.
  [[nodiscard]] bool shows_some_threads() const {
    constexpr std::uint64_t too_many_for_chance = 8;
    const bool follows_one = !in_every_switch.empty() && switches >= too_many_for_chance && inconsistent != 0;
    return follows_one || (inconsistent >= 3 && 10 * inconsistent >= switches);
  }
  /// The chosen threads may have had the busiest CPU nearly to themselves, so a doubt is worth a look at more.
  [[nodiscard]] bool is_enough(const Quirks& quirks) const {
    const bool has_doubt =
        (inconsistent != 0 && !shows_some_threads()) || (quirks.may_have_shifted_states && from_idle == 0);
    return events >= (has_doubt ? 8 : 1) * events_per_stream;
  }
};

/// The tracefiles of one CPU and channel. A reader may spread them over several, to keep the order of equal times.
using Stream = std::vector<const Tracefile*>;

/// The busiest first.
std::vector<Stream> streams_of(const Trace& trace) {
  std::map<std::pair<unsigned, std::string_view>, Stream> by_place;
  for (const Tracefile& file : trace.tracefiles) {
    if (file.cpu && !file.is_state_dump && !file.blocks.empty()) by_place[{*file.cpu, file.channel}].push_back(&file);
  }
  std::vector<Stream> streams;
  for (auto& [place, stream] : by_place) streams.push_back(std::move(stream));
  std::ranges::stable_sort(streams, std::greater{}, [](const Stream& stream) { return stream.front()->blocks.size(); });
  return streams;
}

/// Gives `take` a stream's events from a time on, in order, for as long as it returns true.
void read_stream(const TraceSet& traces, const Stream& stream, Time from, const auto& take) {
  std::deque<Cursor> cursors;
  std::vector<const Event*> heads;
  for (const Tracefile* file : stream) {
    Cursor& cursor = cursors.emplace_back(traces, *file);
    if (from != earliest) cursor.seek(from);
    heads.push_back(cursor.next());
  }
  const auto time_of = [](const Event* event) { return event != nullptr ? event->time() : Time::max(); };
  while (true) {
    const auto first = std::ranges::min_element(heads, {}, time_of);
    if (*first == nullptr || !take(**first)) return;
    *first = cursors[static_cast<std::size_t>(first - heads.begin())].next();
  }
}

void read_start(const Bindings& bindings, const MachineBinding& machine, const Stream& stream, Evidence& evidence) {
  const std::uint64_t most_events = evidence.events + events_per_stream;
  constexpr std::int64_t unknown = -1;
  std::int64_t current = unknown;
  std::optional<std::uint32_t> block;
  read_stream(bindings.traces, stream, earliest, [&](const Event& event) {
    // Past the span of a live source, other CPUs may have events that have not come yet.
    if (++evidence.events > most_events || event.time() > machine.span.end) return false;
    // Events may be lost between two blocks.
    if (&event.tracefile() == stream.front() && std::exchange(block, event.block_number()) != event.block_number())
      current = unknown;
    const Binding& binding = bindings.by_type[event.type_index()];
    if (binding.fields == nullptr || binding.variants != nullptr) return true;
    const auto number = [&](Number meaning) { return event[(*binding.fields)[meaning]]; };
    evidence.has_raw_calls |= binding.form == CallForm::raw;
    // The target of a `sched_waking` is only where the thread last ran.
    if (binding.fact == Fact::migration || binding.fields->mapping->step == WakeStep::wakeup)
      evidence.names_unrecorded_cpu |= !machine.is_recorded(number(Number::cpu).value_or(-1));
    if (binding.fact != Fact::context_switch) return true;
    const std::int64_t previous = number(Number::tid).value_or(0);
    evidence.inconsistent += static_cast<std::uint64_t>(current != unknown && previous >= 0 && current != previous);
    evidence.from_idle += static_cast<std::uint64_t>(previous == 0);
    evidence.from_idle_asleep += static_cast<std::uint64_t>(previous == 0 && number(Number::state) == 1);
    current = number(Number::other_tid).value_or(0);
    evidence.add_switch(previous, current);
    return true;
  });
}

}  // namespace

// Only perf's header says which CPUs and threads were recorded. For other tracers the events show it, and the pass must
// know before it reports its first pair. So this reads the start of the busiest CPUs.
void survey(const Bindings& bindings, MachineBinding& machine) {
  Evidence evidence;
  for (const Stream& stream : streams_of(*machine.trace)) {
    if (!evidence.is_enough(machine.quirks)) read_start(bindings, machine, stream, evidence);
  }

  Coverage& coverage = machine.coverage = machine.trace->coverage;
  coverage.some_threads |= evidence.shows_some_threads();
  // Where only some threads are recorded, a CPU that ran none of them has no events either.
  coverage.some_cpus |= evidence.names_unrecorded_cpu && !coverage.some_threads;
  machine.has_raw_calls = evidence.has_raw_calls;
  if (machine.quirks.may_have_shifted_states && evidence.from_idle != 0)
    machine.quirks.has_shifted_states = 2 * evidence.from_idle_asleep > evidence.from_idle;
}

std::optional<Id> successor_of(const Bindings& bindings, const MachineBinding& machine, unsigned cpu, Id tid,
                               Time time) {
  std::optional<Id> successor;
  for (const Stream& stream : streams_of(*machine.trace)) {
    if (stream.front()->cpu != cpu || successor) continue;
    read_stream(bindings.traces, stream, time + Time{1}, [&](const Event& event) {
      const Binding& binding = bindings.by_type[event.type_index()];
      if (binding.fact != Fact::context_switch)
        return own_tid(event, binding) == no_id || own_tid(event, binding) == tid;
      if (event[(*binding.fields)[Number::tid]] == tid)
        successor = static_cast<Id>(event[(*binding.fields)[Number::other_tid]].value_or(0));
      return false;
    });
  }
  return successor;
}

}  // namespace tracebraid::kernel
