#include "tools/export/timeline.hpp"

#include <algorithm>
#include <array>
#include <tracebraid/ordered_records.hpp>

#include "tools/export/calls.hpp"
#include "tools/export/instants.hpp"
#include "tools/export/ordered_packets.hpp"
#include "tools/export/track_event.hpp"

namespace tracebraid::tools::perfetto {
namespace {

struct ExportTotals {
  InOrder<OrderedPackets> packets;
  InOrder<Levels> levels;
};

/// Makes the packets of one worker's parts of the stream.
class WorkerPackets {
 public:
  WorkerPackets(Setup& setup, const ThreadList& threads, Time begin, bool has_own_spans, ExportTotals& totals)
      : state_{&setup.require<kernel::State>(kernel::Follow::arguments)},
        traces_{setup.traces()},
        range_{begin, setup.range().end},
        has_own_spans_{has_own_spans},
        writer_{setup.ordered_output([&totals](std::string_view bytes) { totals.packets->add_packets(bytes); },
                                     [this] { writer_.end_part(); })},
        tracks_{threads, writer_, begin},
        instants_{traces_, writer_},
        calls_{setup, *state_, threads, writer_, tracks_, begin} {
    follow_slices(setup, {setup, [&totals](const CpuSlice& slice) { totals.packets->add_slice(slice); }});
    follow_wakeups(setup);
    follow_other_events(setup, *std::as_const(totals).levels);
    setup.on_gap([this](const Gap& gap) { add_gap(gap); });
  }

 private:
  void follow_slices(Setup& setup, OrderedRecords<CpuSlice> slices) {
    state_->on_slice(setup, [this, slices](const kernel::Slice& slice) {
      const kernel::Thread& thread = *slice.thread;
      const CpuSlice cut{
          std::max(slice.begin, range_.begin),       slice.end,   thread.tid, thread.machine->index, slice.cpu,
          thread.priority.value_or(normal_priority), slice.status};
      // One of no length still ends a wait. One that ends as the range begins is no part of it.
      if (cut.end < cut.begin || (cut.end == cut.begin && slice.begin < cut.begin)) return;
      tracks_.of(thread);
      slices.add(cut);
    });
  }

  /// As the kernel's `common_flags`, by which Perfetto tells that the thread on the CPU was not the waker.
  [[nodiscard]] std::uint32_t interrupt_flags(const kernel::Name& interrupt, const kernel::Thread* current) const {
    constexpr std::uint32_t hard = 0x08;
    constexpr std::uint32_t soft = 0x10;
    // An interrupt that was not recorded is known only by the flags of the wake-up.
    if (!interrupt.is_real) return interrupt.text == "softirq" ? soft : hard;
    const auto modes = current != nullptr ? state_->modes(*current) : std::vector<kernel::Activity>{};
    return !modes.empty() && modes.back().mode == kernel::Mode::soft_interrupt ? soft : hard;
  }

  void follow_wakeups(Setup& setup) {
    auto target = state_->subscribe(setup, kernel::Fact::wakeup).field<std::optional<std::int64_t>>("target_cpu");
    state_->on_wakeup(setup, [this, target](const Event& event, const kernel::Wakeup& wakeup) {
      if (!wakeup.starts_wait) return;
      const kernel::Thread* const current = state_->thread_of(event);
      const ShownThread& woken = tracks_.of(*wakeup.thread);
      const unsigned cpu = event.cpu().value_or(0);
      const Waking waking{woken.name, static_cast<std::int32_t>(woken.tid),
                          wakeup.thread->priority.value_or(normal_priority),
                          static_cast<std::int32_t>(event[target].value_or(cpu))};
      if (wakeup.waking_interrupt != nullptr) {
        writer_.add_compact_waking(woken.track.machine, cpu, event.time(), waking,
                                   interrupt_flags(*wakeup.waking_interrupt, current));
      } else {
        writer_.add_waking(woken.track.machine, cpu, event.time(), waking, current != nullptr ? current->tid : 0);
      }
    });
  }

  void add_gap(const Gap& gap) {
    const auto span = gap.tracefile != nullptr ? traces_.span(*gap.tracefile->trace) : std::nullopt;
    if (!span) return;
    const TimeRange range{std::max({gap.begin, span->begin, range_.begin}), std::min({gap.end, span->end, range_.end})};
    if (range.begin > range.end) return;
    const Trace& trace = *gap.tracefile->trace;
    const Track track = tracks_.of_cpu(state_->machine_of(trace), gap.cpu, Tracks::OfCpu::unknown);
    // Threads do not depend on these.
    const bool is_harmless = gap.spares_events || gap.tracefile->is_state_dump;
    Origin origin{trace.user_space ? Origin::Role::program_gap : Origin::Role::kernel_gap, 0, gap.cpu};
    if (is_harmless) origin.role = Origin::Role::derived_span;

    std::array<NameCache, 3> names;
    TrackEvent begin{writer_, track, TrackEvent::Type::slice_begin};
    begin.set_name(gap.cause, names[0]);
    begin.add_integer("kind", names[1], annotation::int_value, static_cast<std::uint64_t>(gap.kind));
    if (gap.lost) begin.add_integer("lost", names[2], annotation::int_value, *gap.lost);
    begin.end(range.begin, origin.packed());
    TrackEvent::end_slice(writer_, track, range.end);
  }

  std::vector<const EventType*> other_types(Setup& setup) const {
    using enum kernel::Fact;
    std::vector<bool> is_drawn(traces_.types().size());
    for (const kernel::Fact fact :
         {context_switch, wakeup, syscall_entry, syscall_exit, interrupt_entry, interrupt_exit}) {
      const Subscription drawn = state_->subscribe(setup, fact);
      for (const EventType* type : drawn.types()) is_drawn[type->index] = fact != syscall_entry || !has_string(*type);
    }
    std::vector<const EventType*> others{traces_.types().begin(), traces_.types().end()};
    std::erase_if(others, [&](const EventType* type) {
      return is_drawn[type->index] || (has_own_spans_ && is_end_of_slice(*type));
    });
    return others;
  }

  void follow_other_events(Setup& setup, const Levels& levels) {
    using Id = std::optional<std::int64_t>;
    for (const EventType* type : traces_.types()) may_be_level_.push_back(levels.may_take(*type) ? 1 : 0);
    const Subscription events = setup.subscribe(other_types(setup));
    events.call([this, &levels, tid = events.field<Id>("$ctx.vtid"), pid = events.field<Id>("$ctx.vpid"),
                 name = events.field<std::optional<std::string_view>>("$ctx.procname")](const Event& event) {
      if (may_be_level_[event.type_index()] != 0 && levels.takes(event)) return;
      if (const kernel::Thread* const thread = state_->thread_of(event); thread != nullptr && thread->tid != 0) {
        instants_.add(tracks_.of(*thread).track, event);
        return;
      }
      const kernel::Machine* const machine = state_->machine_of(*event.tracefile().trace);
      const Id own = machine == nullptr && event[tid] >= 0 ? event[tid] : std::nullopt;
      instants_.add(own ? tracks_.of_program(event[pid].value_or(*own), *own, event[name].value_or(""))
                        : tracks_.of_cpu(machine, event.cpu(), Tracks::OfCpu::events),
                    event);
    });
  }

  const kernel::State* state_;
  TraceSet traces_;
  TimeRange range_;
  bool has_own_spans_;

  PacketWriter writer_;
  Tracks tracks_;
  Instants instants_;
  Calls calls_;
  std::vector<std::uint8_t> may_be_level_;  ///< By type.
};

struct Timeline {
  using Totals = ExportTotals;

  const ThreadList* threads;
  Write write;

  void subscribe(Setup& setup, Totals& totals) const {
    const Time begin = std::max(setup.range().begin, setup.traces().begin_time());
    const SpanEvents spans = SpanEvents::from_options(setup);
    totals.packets.emplace(setup, *threads, write, begin, spans.from.empty());
    totals.levels.emplace(setup, std::vector{Gauge::Kind::frequency, Gauge::Kind::idle, Gauge::Kind::counter},
                          [&totals](const Level& level) { totals.packets->add_level(level); });
    setup.keep<SpanPairing>(setup, spans, [&totals](const Span& span) { totals.packets->add_span(span); });
    setup.keep<WorkerPackets>(setup, *threads, begin, spans.from.empty(), totals);
  }

  static void finish(Totals& totals, Results& results) {
    totals.packets->end_slices();
    totals.levels->finish(results);
    totals.packets->flush();
  }
};

}  // namespace

void add_timeline(Registry& registry, const ThreadList& threads, const Write& write) {
  registry.add_mergeable<Timeline>("timeline", "", &threads, write);
}

}  // namespace tracebraid::tools::perfetto
