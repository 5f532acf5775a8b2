#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <tracebraid/pass.hpp>

#include "hooks/levels/settings.hpp"

namespace tracebraid {
namespace {

/// A setting or a gap, as workers hand it to the ordered stage. A counter's name follows it.
struct Note {
  /// All but the name that tells gauges apart. It has no padding, so its bytes serve as a key.
  struct Identity {
    std::int64_t owner = 0;
    std::uint64_t track = 0;
    std::uint32_t trace = 0;
    std::uint32_t kind = 0;
  };
  static constexpr std::int64_t no_cpu = -1;

  Time time{};
  Time gap_end = earliest;  ///< Only a gap has one.
  std::int64_t cpu = no_cpu;
  double value = 0;
  std::uint32_t name_bytes = 0;
  std::uint32_t is_selected = 0;
  Identity identity{};
};

std::int64_t cpu_or_none(std::optional<unsigned> cpu) { return cpu ? std::int64_t{*cpu} : Note::no_cpu; }

}  // namespace

struct Levels::Parts {
  /// A gauge, with the value that it has now.
  struct Held {
    Gauge gauge;
    std::optional<Note> setting{};
  };
  /// A trace and one of its CPUs.
  using Place = std::pair<std::uint32_t, std::int64_t>;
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
  absl::flat_hash_map<std::string, std::size_t> index_by_key{};
  absl::flat_hash_map<Place, OfCpu> cpus{};
  bool has_gaps = false;

  void take(std::string_view bytes) {
    while (!bytes.empty()) {
      Note note;
      std::memcpy(&note, bytes.data(), sizeof note);  // NOLINT(bugprone-suspicious-stringview-data-usage)
      const std::string_view key = bytes.substr(offsetof(Note, identity), sizeof note.identity + note.name_bytes);
      note.gap_end == earliest ? set(gauge_for(key, note), note) : lose(note);
      bytes.remove_prefix(sizeof note + note.name_bytes);
    }
  }

  Held& gauge_for(std::string_view key, const Note& note) {
    const auto [entry, is_new] = index_by_key.try_emplace(absl::string_view{key.data(), key.size()}, held.size());
    if (!is_new) return held[entry->second];
    const auto [owner, track, trace, kind] = note.identity;
    Gauge gauge{static_cast<Gauge::Kind>(kind), &traces.traces()[trace], held.size()};
    gauge.name = key.substr(sizeof note.identity);
    if (gauge.kind != Gauge::Kind::counter) gauge.cpu = static_cast<unsigned>(owner);
    if (gauge.kind == Gauge::Kind::counter && owner >= 0) gauge.pid = owner;
    return held.emplace_back(Held{std::move(gauge)});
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
    end(one, note.time, note.is_selected != 0);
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
    if (is_carried_in ? time <= range.begin || (has_filter && !is_next_selected) : setting->is_selected == 0) return;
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
    : parts_{std::make_unique<Parts>(Parts{setup.traces(),
                                           setup.range(),
                                           !setup.pass().selection.empty(),
                                           {setup.traces(), kinds},
                                           std::move(on_level)})} {
  static_assert(offsetof(Note, identity) + sizeof(Note::Identity) == sizeof(Note), "the name must follow the identity");
  const levels::SettingReader& reader = parts_->reader;
  if (reader.types().empty()) return;
  std::string& out = setup.ordered_output([parts = parts_.get()](std::string_view bytes) { parts->take(bytes); });
  const auto write = [&out](const Note& note) { out.append(reinterpret_cast<const char*>(&note), sizeof note); };

  setup.subscribe(reader.types()).unfiltered().call([&reader, &out, write](const Event& event) {
    const auto setting = reader.read(event);
    if (!setting) return;
    write({.time = event.time(),
           .cpu = cpu_or_none(event.cpu()),
           .value = setting->value,
           .name_bytes = static_cast<std::uint32_t>(setting->name.size()),
           .is_selected = event.is_selected() ? 1U : 0U,
           .identity = {setting->owner, setting->track, event.tracefile().trace->index,
                        static_cast<std::uint32_t>(setting->kind)}});
    out += setting->name;
  });
  setup.on_gap([write](const Gap& gap) {
    if (gap.tracefile == nullptr || gap.tracefile->is_state_dump || gap.spares_events || gap.end == earliest) return;
    write({.time = gap.begin,
           .gap_end = gap.end,
           .cpu = cpu_or_none(gap.cpu),
           .identity = {.trace = gap.tracefile->trace->index}});
  });
}

Levels::~Levels() = default;

bool Levels::takes(const Event& event) const { return parts_->reader.read(event).has_value(); }

bool Levels::may_take(const EventType& type) const { return parts_->reader.reads(type); }

void Levels::finish(Results& results) {
  if (parts_->held.empty()) return;
  std::map<std::string_view, Time> ends;
  for (const Trace& trace : parts_->traces.traces()) {
    Time& end = ends.try_emplace(trace.host, earliest).first->second;
    if (const auto span = parts_->traces.span(trace)) end = std::max(end, span->end);
  }
  for (Parts::Held& one : parts_->held)
    parts_->end(one, std::min(ends[one.gauge.trace->host], results.stopped_at.value_or(latest)), false);
  if (!parts_->has_gaps) return;
  results.is_partial = true;
  results.notes.emplace_back(
      "A frequency, an idle state or a counter is unknown from a gap on the CPU that set it until it is set again, and "
      "that time is left out. A change that was lost on another CPU goes unseen.");
}

bool Levels::has(Gauge::Kind kind) const {
  return std::ranges::any_of(parts_->held, [kind](const Parts::Held& one) { return one.gauge.kind == kind; });
}

}  // namespace tracebraid
