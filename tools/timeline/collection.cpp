#include "tools/timeline/collection.hpp"

#include <tracebraid/kernel/collect.hpp>

// These are four hooks rather than one, since a hook that gets calls would have them all put in the stream's order if
// it also asked for events or slices.

namespace tracebraid::timeline {
namespace {

using kernel::Follow;
using kernel::State;
using kernel::Status;

std::shared_ptr<const std::string> borrowed(const std::string* text) { return {std::shared_ptr<void>{}, text}; }
std::shared_ptr<const std::string> owned(std::string text) { return std::make_shared<std::string>(std::move(text)); }
const std::string* text_of(const kernel::Name* name) { return name != nullptr ? &name->text : nullptr; }
std::int32_t id_of(std::int64_t number) {
  return number >= 0 && number <= INT32_MAX ? static_cast<std::int32_t>(number) : nobody;
}
Owner cpu_of(const kernel::Machine& machine, unsigned cpu) { return {machine.trace->index, id_of(cpu)}; }

/// One worker's way into one kind of lane. It hands its boxes over in batches, so the lock is seldom taken,
/// and the collection's budget holds for any number of workers.
class LaneWriter {
 public:
  LaneWriter() = default;
  LaneWriter(Collection& collection, LaneKind kind)
      : collection_{&collection},
        of_kind_{collection.kinds[kind] ? &*collection.kinds[kind] : nullptr},
        owners_{collection.owners != nullptr ? &collection.owners->of(kind) : nullptr},
        range_{collection.range},
        at_least_{of_kind_ != nullptr ? of_kind_->at_least : Time{}},
        shorter_than_{of_kind_ != nullptr ? of_kind_->shorter_than : Time{}},
        batch_{of_kind_ != nullptr ? of_kind_->lanes.resolution() : Time{}} {}

  [[nodiscard]] bool is_wanted() const { return of_kind_ != nullptr; }
  [[nodiscard]] bool wants(Owner owner) const {
    return is_wanted() && (owners_ == nullptr || owners_->contains(owner));
  }
  [[nodiscard]] bool wants(const kernel::Thread& thread) const {
    return thread.tid > 0 && thread.index < collection_->most_threads && wants(owner_of(thread));
  }

  /// Whether all that lies in so long a time is too short to be wanted.
  bool skips(Time length) {
    has_skipped_ |= length < at_least_;
    return length < at_least_;
  }

  void add(const LaneKey& key, Time begin, Time end, const auto& describe) {
    if (end < range_.begin || begin > range_.end || end < begin) return;
    if (end - begin >= shorter_than_ || skips(end - begin)) return;
    batch_.add(key, begin, end, describe);
    hand_over_if_full();
  }

  /// Events are too many to add one by one, so those of one bucket are merged first.
  void add_events(const LaneKey& key, const Batch& events) {
    for (std::size_t next = 0; next < events.size();) {
      const Event first = events[next++];
      if (!range_.contains(first.time())) continue;
      const TimeRange bucket = batch_.bucket_of(first.time());
      const TimeRange wanted{std::max(bucket.begin, range_.begin), std::min(bucket.end, range_.end)};
      Box box{.begin = first.time(), .end = first.time(), .detail = {borrowed(&first.type().name)}};
      for (; next < events.size() && wanted.contains(events[next].time()); ++next, ++box.count) {
        box.begin = std::min(box.begin, events[next].time());
        box.end = std::max(box.end, events[next].time());
      }
      batch_.add(key, box);
      hand_over_if_full();
    }
  }

  /// Returns the resolution that the collection has come to.
  Time hand_over() const {  // NOLINT(modernize-use-nodiscard)
    if (!is_wanted()) return {};
    const std::scoped_lock lock{collection_->mutex};
    of_kind_->lacks_short_boxes |= has_skipped_;
    of_kind_->lanes.merge(batch_);
    of_kind_->lanes.trim(of_kind_->budget);
    return of_kind_->lanes.resolution();
  }

  /// The sum of all workers is in the collection.
  static void merge(const LaneWriter& other) { other.hand_over(); }

  void finish() const {
    hand_over();
    if (is_wanted()) of_kind_->lanes.fit(of_kind_->budget);
  }

 private:
  void hand_over_if_full() {
    constexpr std::size_t most_boxes = 4096;
    if (batch_.size() >= most_boxes) batch_ = Lanes{hand_over()};
  }

  Collection* collection_ = nullptr;
  Collection::OfKind* of_kind_ = nullptr;
  const absl::flat_hash_set<Owner>* owners_ = nullptr;
  TimeRange range_;
  Time at_least_{}, shorter_than_{};
  bool has_skipped_ = false;
  Lanes batch_;
};

class SchedulingLanes {
 public:
  struct Totals {
    LaneWriter slices, states;
    kernel::PerThread<Time> cpu_times;
  };

  SchedulingLanes(const Setup& setup, Collection* collection)
      : collection_{collection}, state_{&setup.require<State>(Follow::threads)} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.slices = {*collection_, LaneKind::slices};
    totals.states = {*collection_, LaneKind::states};
    if (totals.slices.is_wanted())
      state_->on_slice(setup, [this, &totals](const kernel::Slice& slice) { add(slice, totals); });
    if (totals.states.is_wanted())
      state_->on_status(setup, [this, &totals](const kernel::StatusPeriod& period) { add(period, totals); });
  }

  void finish(const Totals& totals, Results& /*results*/) const {
    totals.slices.finish();
    totals.states.finish();
    for (const kernel::Machine* machine : state_->machines())
      collection_->kernel_hosts[machine->trace->index] = machine->host;
    for (const auto& [thread, time] : totals.cpu_times.entries()) {
      if (thread->tid > 0)
        collection_->threads.push_back(
            {owner_of(*thread), thread->born, thread->comm, time, totals.states.wants(*thread)});
    }
  }

 private:
  void add(const kernel::Slice& slice, Totals& totals) const {
    const TimeRange& range = collection_->range;
    totals.cpu_times[slice.thread] += std::max(slice.end - std::max(slice.begin, range.begin), Time{});
    const Owner cpu = cpu_of(*slice.thread->machine, slice.cpu);
    if (!totals.slices.wants(cpu)) return;
    totals.slices.add({cpu, slice.thread->tid == 0}, slice.begin, slice.end, [&slice] {
      return Detail{.value = static_cast<std::int64_t>(slice.status), .tid = id_of(slice.thread->tid)};
    });
  }

  void add(const kernel::StatusPeriod& period, Totals& totals) const {
    if (period.end < collection_->range.begin) return;
    totals.cpu_times[period.thread];
    if (!totals.states.wants(*period.thread)) return;
    totals.states.add({owner_of(*period.thread), static_cast<std::uint8_t>(period.status)}, period.begin, period.end,
                      [&] {
                        if (period.status == Status::running || period.status == Status::runnable)
                          return Detail{.value = period.cpu ? id_of(*period.cpu) : nobody};
                        return Detail{borrowed(text_of(period.call)), text_of(period.waking_interrupt),
                                      static_cast<std::int64_t>(period.cause),
                                      period.waker != nullptr ? id_of(period.waker->tid) : nobody};
                      });
  }

  Collection* collection_;
  const State* state_;
};

class KernelWorkLanes {
 public:
  struct Totals {
    LaneWriter interrupts, calls;
  };

  explicit KernelWorkLanes(Collection* collection) : collection_{collection} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals = {{*collection_, LaneKind::interrupts}, {*collection_, LaneKind::calls}};
    const State& state = setup.require<State>(followed_topics);
    if (totals.interrupts.is_wanted())
      state.on_interrupt(setup, [&totals](const kernel::Interrupt& one) { add(one, totals); });
    if (totals.calls.is_wanted())
      state.on_syscall(setup, [&totals](const kernel::AlikeCalls& calls) { add(calls, totals); });
  }

  static void finish(const Totals& totals, Results& /*results*/) {
    totals.interrupts.finish();
    totals.calls.finish();
  }

 private:
  static void add(const kernel::Interrupt& interrupt, Totals& totals) {
    const Owner cpu = cpu_of(*interrupt.machine, interrupt.cpu);
    if (!totals.interrupts.wants(cpu)) return;
    totals.interrupts.add({cpu, interrupt.is_soft}, interrupt.begin, interrupt.end,
                          [&] { return Detail{.name = borrowed(text_of(interrupt.name)), .value = interrupt.number}; });
  }

  static void add(const kernel::AlikeCalls& calls, Totals& totals) {
    const Time last = calls.later_times.empty() ? calls.first.end : calls.later_times.back();
    if (totals.calls.skips(std::chrono::abs(last - calls.first.begin)) || !totals.calls.wants(*calls.first.thread))
      return;
    const LaneKey key{owner_of(*calls.first.thread), 0};
    calls.for_each([&](const kernel::Syscall& call) {
      totals.calls.add(key, call.begin, call.end, [&call] {
        const auto name =
            call.failed() ? owned(call.name->text + " (" + error_name(call) + ")") : borrowed(&call.name->text);
        return Detail{name, text_of(call.source != nullptr ? call.source : call.destination),
                      call.has_result ? call.result : no_result};
      });
    });
  }

  Collection* collection_;
};

class SpanLanes {
 public:
  struct Totals {
    LaneWriter spans;
    InOrder<std::map<Owner, std::string>> unscheduled;  ///< The names of the threads that no kernel trace tells of.
  };

  SpanLanes(const Setup& setup, Collection* collection, SpanEvents events)
      : collection_{collection}, hosts_{hosts_of(setup.traces())}, events_{std::move(events)} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.spans = {*collection_, LaneKind::spans};
    setup.keep<SpanPairing>(setup, events_, [this, &totals](const Span& span) { add(span, totals); });
  }

  void finish(const Totals& totals, Results& /*results*/) const {
    totals.spans.finish();
    for (const auto& [owner, comm] : *totals.unscheduled) collection_->threads.push_back({owner, earliest, comm});
  }

 private:
  void add(const Span& span, Totals& totals) const {
    const Owner owner{span.machine != nullptr ? span.machine->trace->index : hosts_[span.trace->index],
                      id_of(span.tid.value_or(nobody))};
    if (!totals.spans.wants(owner)) return;
    if (span.machine == nullptr) {
      auto& unscheduled = *totals.unscheduled;
      if (unscheduled.size() >= collection_->most_threads && !unscheduled.contains(owner)) return;
      unscheduled[owner] = span.comm;
    }
    totals.spans.add({owner, 0}, span.begin, span.end, [&span] { return Detail{owned(span.label())}; });
  }

  Collection* collection_;
  std::vector<std::uint32_t> hosts_;
  SpanEvents events_;
};

struct EventLanes {
  using Totals = LaneWriter;

  Collection* collection;

  void subscribe(Setup& setup, Totals& events) const {
    events = {*collection, LaneKind::events};
    setup.subscribe("*").call_with_batches([&events, hosts = hosts_of(setup.traces())](const Batch& batch) {
      const std::optional<unsigned> cpu = batch[0].cpu();
      const Owner owner{hosts[batch[0].tracefile().trace->index], cpu ? id_of(*cpu) : nobody};
      if (events.wants(owner)) events.add_events({owner, 0}, batch);
    });
  }

  static void finish(const Totals& events, Results& /*results*/) { events.finish(); }
};

template <class H>
void add_to_pass(Registry& registry, Pass& pass, const std::string& name, const auto&... arguments) {
  registry.add_mergeable<H>(name, "Collects boxes for the timeline", arguments...);
  pass.hooks.push_back(name);
}

}  // namespace

void Collection::collect_during(Registry& registry, Pass& pass, const SpanEvents& spans) {
  add_to_pass<SchedulingLanes>(registry, pass, "timeline_scheduling", this);
  add_to_pass<KernelWorkLanes>(registry, pass, "timeline_kernel_work", this);
  if (kinds[LaneKind::spans]) add_to_pass<SpanLanes>(registry, pass, "timeline_spans", this, spans);
  if (kinds[LaneKind::events]) add_to_pass<EventLanes>(registry, pass, "timeline_events", this);
}

std::vector<std::uint32_t> hosts_of(const TraceSet& traces) {
  std::map<std::string_view, std::uint32_t> first;
  for (const bool user_space : {false, true}) {
    for (const Trace& trace : traces.traces()) {
      if (trace.user_space == user_space) first.emplace(trace.host, trace.index);
    }
  }
  std::vector<std::uint32_t> hosts;
  for (const Trace& trace : traces.traces()) hosts.push_back(trace.user_space ? first.at(trace.host) : trace.index);
  return hosts;
}

Owner owner_of(const kernel::Thread& thread) { return {thread.machine->trace->index, id_of(thread.tid)}; }

}  // namespace tracebraid::timeline
