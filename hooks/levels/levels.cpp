#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <deque>
#include <map>
#include <tracebraid/ordered_records.hpp>
#include <tracebraid/pass.hpp>

#include "hooks/levels/settings.hpp"

namespace tracebraid {
namespace {

/// A setting or a gap, as workers hand it to the ordered stage.
struct Note {
  /// All but the name that tells gauges apart.
  struct Identity {
    std::int64_t owner = 0;
    std::uint64_t track = 0;
    std::uint32_t trace = 0;
    Gauge::Kind kind = Gauge::Kind::counter;
  };
  static constexpr std::int64_t no_cpu = -1;

  Time time{};
  Time gap_end = earliest;  ///< Only a gap has one.
  std::int64_t cpu = no_cpu;
  double value = 0;
  bool is_selected = false;
  Identity identity{};
  std::string_view name{};  ///< Of a counter. It lasts only while the note is consumed.
};

std::int64_t cpu_or_none(std::optional<unsigned> cpu) { return cpu ? std::int64_t{*cpu} : Note::no_cpu; }

}  // namespace

struct Levels::Impl {
  /// A gauge, with the value that it has now.
  struct Held {
    Gauge gauge;
    std::optional<Note> setting{};
  };
  /// A trace and one of its CPUs.
  using Place = std::pair<std::uint32_t, std::int64_t>;
  using GaugeKey = std::tuple<std::int64_t, std::uint64_t, std::uint32_t, Gauge::Kind, std::string_view>;
  struct OfCpu {
    Time blind_until = earliest;
    absl::flat_hash_set<std::size_t> gauges;  ///< Those that it has set, or that are about it, since its last gap.
  };

  TraceSet traces;
  TimeRange range;
  bool has_filter;
  levels::SettingReader reader;
  std::function<void(const Level&)> on_level;
  std::deque<Held> held{};
  absl::flat_hash_map<GaugeKey, std::size_t> index_by_key{};  ///< Their names are those in `held`.
  absl::flat_hash_map<Place, OfCpu> cpus{};
  bool has_gaps = false;

  void take(const Note& note) { note.gap_end == earliest ? set(gauge_for(note), note) : lose(note); }

  Held& gauge_for(const Note& note) {
    const auto [owner, track, trace, kind] = note.identity;
    const auto found = index_by_key.find({owner, track, trace, kind, note.name});
    if (found != index_by_key.end()) return held[found->second];
    Gauge gauge{kind, &traces.traces()[trace], held.size()};
    gauge.name = note.name;
    if (gauge.kind != Gauge::Kind::counter) gauge.cpu = static_cast<unsigned>(owner);
    if (gauge.kind == Gauge::Kind::counter && owner >= 0) gauge.pid = owner;
    Held& added = held.emplace_back(Held{std::move(gauge)});
    index_by_key[{owner, track, trace, kind, added.gauge.name}] = added.gauge.index;
    return added;
  }

  static bool concerns(const Held& one, std::int64_t cpu) {
    return one.setting && (one.setting->cpu == cpu || (one.gauge.kind != Gauge::Kind::counter && one.gauge.cpu == cpu));
  }

  void set(Held& one, const Note& note) {
    // Two channels may record the same event.
    if (one.setting && one.setting->time == note.time && one.setting->value == note.value &&
        one.gauge.kind != Gauge::Kind::counter)
      return;
    const bool has_same_writer = one.setting && one.setting->cpu == note.cpu;
    end(one, note.time, note.is_selected);
    if (has_gaps && note.time < cpus[{note.identity.trace, note.cpu}].blind_until) return;
    one.setting = note;
    if (has_same_writer) return;
    cpus[{note.identity.trace, note.cpu}].gauges.insert(one.gauge.index);
    if (one.gauge.kind != Gauge::Kind::counter)
      cpus[{note.identity.trace, one.gauge.cpu}].gauges.insert(one.gauge.index);
  }

  /// Before the range every event is hidden, so there the event that ends a level speaks for the one that began it.
  void end(Held& one, Time time, bool is_next_selected) const {
    const auto setting = std::exchange(one.setting, std::nullopt);
    if (!setting) return;
    const bool is_carried_in = setting->time < range.begin;
    if (is_carried_in ? time <= range.begin || (has_filter && !is_next_selected) : !setting->is_selected) return;
    const Time begin = std::max(setting->time, range.begin);
    on_level({&one.gauge, setting->value, begin, std::max(begin, std::min(time, range.end)), is_carried_in});
  }

  void lose(const Note& gap) {
    has_gaps = true;
    OfCpu& cpu = cpus[{gap.identity.trace, gap.cpu}];
    cpu.blind_until = std::max(cpu.blind_until, gap.gap_end);
    std::vector<std::size_t> touched{cpu.gauges.begin(), cpu.gauges.end()};
    cpu.gauges.clear();
    std::ranges::sort(touched);
    for (const std::size_t index : touched) {
      if (concerns(held[index], gap.cpu)) end(held[index], gap.time, false);
    }
  }
};

Levels::Levels(Setup& setup, const std::vector<Gauge::Kind>& kinds, std::function<void(const Level&)> on_level)
    : impl_{std::make_unique<Impl>(Impl{setup.traces(),
                                        setup.range(),
                                        !setup.pass().selection.empty(),
                                        {setup.traces(), kinds},
                                        std::move(on_level)})} {
  const levels::SettingReader& reader = impl_->reader;
  if (reader.types().empty()) return;
  const OrderedRecords<Note> notes{setup, [impl = impl_.get()](const Note& note) { impl->take(note); }};
  setup.subscribe(reader.types()).unfiltered().call([&reader, notes](const Event& event) {
    const auto setting = reader.read(event);
    if (!setting) return;
    notes.add({.time = event.time(),
               .cpu = cpu_or_none(event.cpu()),
               .value = setting->value,
               .is_selected = event.is_selected(),
               .identity = {setting->owner, setting->track, event.tracefile().trace->index, setting->kind},
               .name = notes.copy_of(setting->name)});
  });
  setup.on_gap([notes](const Gap& gap) {
    if (gap.tracefile == nullptr || gap.tracefile->is_state_dump || gap.spares_events || gap.end == earliest) return;
    notes.add({.time = gap.begin,
               .gap_end = gap.end,
               .cpu = cpu_or_none(gap.cpu),
               .identity = {.trace = gap.tracefile->trace->index}});
  });
}

Levels::~Levels() = default;

bool Levels::takes(const Event& event) const { return impl_->reader.read(event).has_value(); }

bool Levels::may_take(const EventType& type) const { return impl_->reader.reads(type); }

void Levels::finish(Results& results) {
  if (impl_->held.empty()) return;
  std::map<std::string_view, Time> ends;
  for (const Trace& trace : impl_->traces.traces()) {
    Time& end = ends.try_emplace(trace.host, earliest).first->second;
    if (const auto span = impl_->traces.span(trace)) end = std::max(end, span->end);
  }
  for (Impl::Held& one : impl_->held)
    impl_->end(one, std::min(ends[one.gauge.trace->host], results.stopped_at.value_or(latest)), false);
  if (!impl_->has_gaps) return;
  results.is_partial = true;
  results.notes.emplace_back(
      "A frequency, an idle state or a counter is unknown from a gap on the CPU that set it until it is set again, and "
      "that time is left out. A change that was lost on another CPU goes unseen.");
}

bool Levels::has(Gauge::Kind kind) const {
  return std::ranges::any_of(impl_->held, [kind](const Impl::Held& one) { return one.gauge.kind == kind; });
}

}  // namespace tracebraid
