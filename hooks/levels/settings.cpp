#include "hooks/levels/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <tracebraid/text.hpp>

namespace tracebraid::levels {
namespace {

std::optional<double> real_in(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() && std::isfinite(value) ? std::optional{value} : std::nullopt;
}

/// `C|pid|name|value`. More parts may follow the value, and the name may hold a bar.
std::optional<Setting> counter_in(std::string_view line) {
  line = trimmed(line);
  if (!line.starts_with("C|")) return std::nullopt;
  const std::size_t name_begin = line.find('|', 2) + 1;
  if (name_begin == 0) return std::nullopt;
  Setting setting;
  std::from_chars(line.begin() + 2, line.end(), setting.owner);
  for (std::size_t bar = line.find('|', name_begin); bar != std::string_view::npos;) {
    const std::size_t next = line.find('|', bar + 1);
    if (const auto value = real_in(trimmed(line.substr(bar + 1, next - bar - 1)))) {
      setting.name = line.substr(name_begin, bar - name_begin);
      setting.value = *value;
      return setting;
    }
    bar = next;
  }
  return std::nullopt;
}

}  // namespace

SettingReader::Wording SettingReader::wording_of(const EventType& type) {
  const auto has = [&type](std::string_view path, Kind kind) {
    const FieldType* const field = type.find(path);
    return field != nullptr && field->kind == kind;
  };
  // perf writes "power:cpu_idle", and LTTng "power_cpu_idle".
  std::string_view name = short_name(type.name);
  if (name.starts_with("power_")) name.remove_prefix(6);
  if (name == "cpu_frequency" || name == "cpu_idle") {
    if (!has("state", Kind::integer) || !has("$payload.cpu_id", Kind::integer)) return Wording::none;
    return name == "cpu_idle" ? Wording::idle : Wording::frequency;
  }
  if (type.name == "counter" && has("counter", Kind::string) && has("value", Kind::real)) return Wording::track;
  // Drivers write marker lines with `trace_printk`, under any name. Of LTTng's events, only the calls have a `buf`.
  return type.block == nullptr && has("buf", Kind::string) ? Wording::marker : Wording::none;
}

SettingReader::SettingReader(const TraceSet& traces, const std::vector<Gauge::Kind>& kinds)
    : wordings_(traces.types().size()) {
  for (const EventType* type : traces.types()) {
    const Wording wording = wording_of(*type);
    Gauge::Kind kind = wording == Wording::idle ? Gauge::Kind::idle : Gauge::Kind::counter;
    if (wording == Wording::frequency) kind = Gauge::Kind::frequency;
    if (wording == Wording::none || std::ranges::count(kinds, kind) == 0) continue;
    wordings_[type->index] = wording;
    types_.push_back(type);
  }
  state_ = {types_, "state"};
  cpu_ = {types_, "$payload.cpu_id"};
  pid_ = {types_, "$ctx.vpid"};
  track_ = {types_, "$ctx.track"};
  value_ = {types_, "value"};
  line_ = {types_, "buf"};
  name_ = {types_, "counter"};
}

std::optional<Setting> SettingReader::read(const Event& event) const {
  constexpr std::int64_t most_cpus = 65'536;
  const Wording wording = wordings_[event.type_index()];
  if (wording == Wording::none) return std::nullopt;
  if (wording == Wording::marker) return counter_in(event[line_].value_or(""));
  if (wording == Wording::track) {
    const double value = event[value_].value_or(0);
    if (!std::isfinite(value)) return std::nullopt;
    return Setting{Gauge::Kind::counter, event[pid_].value_or(-1),
                   static_cast<std::uint64_t>(event[track_].value_or(0)), value, event[name_].value_or("")};
  }

  const std::int64_t cpu = event[cpu_].value_or(-1);
  if (cpu < 0 || cpu >= most_cpus) return std::nullopt;
  const auto state = static_cast<std::uint32_t>(event[state_].value_or(0));
  if (wording == Wording::frequency) return Setting{Gauge::Kind::frequency, cpu, 0, static_cast<double>(state)};
  return Setting{Gauge::Kind::idle, cpu, 0, state == UINT32_MAX ? Gauge::not_idle : static_cast<double>(state)};
}

}  // namespace tracebraid::levels
