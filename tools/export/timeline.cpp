#include "tools/export/timeline.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "tools/export/instants.hpp"
#include "tools/export/span_tracks.hpp"
#include "tools/export/switches.hpp"
#include "tools/export/track_event.hpp"

namespace tracebraid::tools::perfetto {
namespace {

bool has_string(const EventType& type) {
  return type.payload && std::ranges::count(type.payload->members, Kind::string, &FieldType::kind) != 0;
}

/// Each worker writes the packets of its own parts of the stream. Only switches and spans need what came before,
/// so the first instance gets those in order, and has a second writer for them.
class Timeline final : public Hook {
 public:
  Timeline(Setup& setup, const ThreadList* threads, Write write)
      : state_{&setup.require<kernel::State>(kernel::Follow::arguments)},
        traces_{setup.traces()},
        range_{std::max(setup.range().begin, traces_.begin_time()), setup.range().end},
        write_{std::move(write)},
        writer_{setup.ordered_output(write_, [this] { writer_.end_part(); })},
        tracks_{*threads, writer_, range_.begin},
        instants_{traces_, writer_},
        switches_{*threads, ordered_writer_},
        span_tracks_{*threads, ordered_writer_, range_.begin},
        spans_{setup, SpanEvents::from_options(setup), [this](const Span& span) {
                 span_tracks_.add(span);
                 write_ordered_if_large();
               }} {
    follow_stays(setup);
    follow_wakeups(setup);
    state_->on_syscall(setup, [this](const Event& /*event*/, const kernel::Syscall& call) { add_call(call); });
    state_->on_interrupt(setup, [this](const Event& /*event*/, const kernel::Interrupt& one) { add_interrupt(one); });
    follow_other_events(setup);
    setup.on_gap([this](const Gap& gap) { add_gap(gap); });
  }

  void merge(const Timeline& /*other*/) {}
  void finish(Results& /*results*/) override {
    switches_.finish();
    write_ordered();
  }

 private:
  /// The names that are written for a call or an interrupt.
  struct Names {
    NameCache own;
    const void* argument_names = nullptr;  ///< The list that `arguments` is for.
    std::array<NameCache, kernel::Arguments::most> arguments;
  };

  Names& names_for(const kernel::Name& name) {
    if (name.index >= names_.size()) names_.resize(name.index + 1);
    return names_[name.index];
  }

  void write_ordered() {
    ordered_writer_.end_part();
    write_(ordered_bytes_);
    ordered_bytes_.clear();
  }

  void write_ordered_if_large() {
    if (ordered_bytes_.size() >= 1U << 18) write_ordered();
  }

  void follow_stays(Setup& setup) {
    std::string& stays = setup.ordered_output([this](std::string_view bytes) {
      for (Stay stay; !bytes.empty(); bytes.remove_prefix(sizeof stay)) {
        std::memcpy(&stay, &bytes.front(), sizeof stay);
        switches_.add(stay);
      }
      write_ordered_if_large();
    });
    state_->on_slice(setup, [this, &stays](const kernel::Slice& slice) {
      const kernel::Thread& thread = *slice.thread;
      const Stay stay{
          std::max(slice.begin, range_.begin),       slice.end,   thread.tid, thread.machine->index, slice.cpu,
          thread.priority.value_or(normal_priority), slice.status};
      if (stay.end <= stay.begin) return;
      tracks_.of(thread);
      stays.append(reinterpret_cast<const char*>(&stay), sizeof stay);
    });
  }

  /// As the kernel's `common_flags`, by which Perfetto tells that the thread on the CPU was not the waker.
  [[nodiscard]] std::uint32_t interrupt_flags(const kernel::Thread* current) const {
    constexpr std::uint32_t hard = 0x08;
    constexpr std::uint32_t soft = 0x10;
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
        writer_.add_compact_waking(woken.track.machine, cpu, event.time(), waking, interrupt_flags(current));
      } else {
        writer_.add_waking(woken.track.machine, cpu, event.time(), waking, current != nullptr ? current->tid : 0);
      }
    });
  }

  [[gnu::always_inline]] static void add_arguments(TrackEvent& begin, const kernel::Arguments& arguments,
                                                   Names& names) {
    static constexpr std::array<std::string_view, kernel::Arguments::most> numbered{"arg0", "arg1", "arg2",
                                                                                    "arg3", "arg4", "arg5"};
    if (names.argument_names != arguments.names) names = {names.own, arguments.names, {}};
    for (std::size_t index = 0; index < arguments.count; ++index) {
      const std::string_view name = arguments.names != nullptr ? (*arguments.names)[index] : numbered[index];
      // ftrace records six registers, whatever the call takes.
      if (name.empty()) break;
      begin.add_integer(name, names.arguments[index], annotation::int_value, arguments.values[index]);
    }
  }

  void add_call(const kernel::Syscall& call) {
    const Track track = tracks_.of(*call.thread).track;
    Names& names = names_for(*call.name);
    TrackEvent begin{writer_, track, TrackEvent::Type::slice_begin};
    begin.set_name(call.name->text, names.own);
    if (call.arguments != nullptr) add_arguments(begin, *call.arguments, names);
    begin.add_integer("ret", result_name_, annotation::int_value, call.result);
    begin.end(std::max(call.begin, range_.begin));
    TrackEvent::end_slice(writer_, track, call.end);
  }

  void add_slice(Track track, TimeRange range, std::string_view name, NameCache& cache) {
    TrackEvent begin{writer_, track, TrackEvent::Type::slice_begin};
    begin.set_name(name, cache);
    begin.end(std::max(range.begin, range_.begin));
    TrackEvent::end_slice(writer_, track, range.end);
  }

  void add_interrupt(const kernel::Interrupt& interrupt) {
    const auto kind = interrupt.is_soft ? Tracks::OfCpu::soft_interrupts : Tracks::OfCpu::interrupts;
    add_slice(tracks_.of_cpu(interrupt.machine, interrupt.cpu, kind), {interrupt.begin, interrupt.end},
              interrupt.name->text, names_for(*interrupt.name).own);
  }

  void add_gap(const Gap& gap) {
    const auto span = gap.tracefile != nullptr ? traces_.span(*gap.tracefile->trace) : std::nullopt;
    if (!span) return;
    const TimeRange range{std::max({gap.begin, span->begin, range_.begin}), std::min({gap.end, span->end, range_.end})};
    if (range.begin > range.end) return;
    NameCache unused;
    const kernel::Machine* const machine = state_->machine_of(*gap.tracefile->trace);
    add_slice(tracks_.of_cpu(machine, gap.cpu, Tracks::OfCpu::unknown), range, gap.cause, unused);
  }

  /// A call's slice has only its numbers, so an entry that holds a path is an instant too.
  std::vector<const EventType*> other_types(Setup& setup) const {
    using enum kernel::Fact;
    std::vector<bool> is_drawn(traces_.types().size());
    for (const kernel::Fact fact :
         {context_switch, wakeup, syscall_entry, syscall_exit, interrupt_entry, interrupt_exit}) {
      const Subscription drawn = state_->subscribe(setup, fact);
      for (const EventType* type : drawn.types()) is_drawn[type->index] = fact != syscall_entry || !has_string(*type);
    }
    std::vector<const EventType*> others{traces_.types().begin(), traces_.types().end()};
    std::erase_if(others, [&is_drawn](const EventType* type) { return is_drawn[type->index]; });
    return others;
  }

  void follow_other_events(Setup& setup) {
    using Id = std::optional<std::int64_t>;
    const Subscription events = setup.subscribe(other_types(setup));
    events.call([this, tid = events.field<Id>("$ctx.vtid"), pid = events.field<Id>("$ctx.vpid"),
                 name = events.field<std::optional<std::string_view>>("$ctx.procname")](const Event& event) {
      if (const kernel::Thread* const thread = state_->thread_of(event); thread != nullptr && thread->tid != 0) {
        instants_.add(tracks_.of(*thread).track, event);
        return;
      }
      const kernel::Machine* const machine = state_->machine_of(*event.tracefile().trace);
      const Id own = machine == nullptr ? event[tid] : std::nullopt;
      instants_.add(own ? tracks_.of_program(event[pid].value_or(*own), *own, event[name].value_or(""))
                        : tracks_.of_cpu(machine, event.cpu(), Tracks::OfCpu::events),
                    event);
    });
  }

  const kernel::State* state_;
  TraceSet traces_;
  TimeRange range_;
  Write write_;

  PacketWriter writer_;
  Tracks tracks_;
  Instants instants_;
  std::vector<Names> names_;  ///< By `Name::index`.
  NameCache result_name_;

  std::string ordered_bytes_;
  PacketWriter ordered_writer_{ordered_bytes_};
  Switches switches_;
  SpanTracks span_tracks_;
  SpanPairing spans_;
};

}  // namespace

void add_timeline(Registry& registry, const ThreadList& threads, const Write& write) {
  registry.add_mergeable<Timeline>("timeline", "", &threads, write);
}

}  // namespace tracebraid::tools::perfetto
