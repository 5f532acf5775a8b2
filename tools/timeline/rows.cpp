#include "tools/timeline/rows.hpp"

#include <fmt/core.h>

#include <tracebraid/text.hpp>

namespace tracebraid::timeline {
namespace {

unsigned bit_of(LaneKind kind) { return 1U << static_cast<unsigned>(kind); }

/// A row for each owner of lanes, with their kinds and the time that they cover.
std::map<Owner, TimelineRow> rows_of_lanes(const Collection& summary, bool of_cpus) {
  std::map<Owner, TimelineRow> rows;
  for (const LaneKind kind : lane_kinds) {
    if (is_of_cpu(kind) != of_cpus || !summary.kinds[kind]) continue;
    const Lanes& lanes = summary.kinds[kind]->lanes;
    for (const LaneKey& key : lanes.keys()) {
      TimelineRow& row = rows.try_emplace(key.first, TimelineRow{of_cpus, key.first}).first->second;
      row.kinds |= bit_of(kind);
      row.seen.begin = std::min(row.seen.begin, lanes.boxes(key).front().begin);
      for (const Box& box : lanes.boxes(key)) row.seen.end = std::max(row.seen.end, box.end);
    }
  }
  // What the summary lacks, a replay may find on any row.
  for (const LaneKind kind : lane_kinds) {
    if (is_of_cpu(kind) != of_cpus || summary.is_complete(kind)) continue;
    for (auto& [owner, row] : rows) row.kinds |= bit_of(kind);
  }
  return rows;
}

std::vector<TimelineRow> thread_rows(const Collection& summary) {
  const std::map<Owner, TimelineRow> of_lanes = rows_of_lanes(summary, false);
  std::map<std::pair<Owner, Time>, TimelineRow> rows;
  for (const Collection::SeenThread& thread : summary.threads) {
    const auto found = thread.has_lanes ? of_lanes.find(thread.owner) : of_lanes.end();
    const TimelineRow blank = found != of_lanes.end() ? found->second : TimelineRow{.owner = thread.owner};
    TimelineRow& row = rows.try_emplace({thread.owner, thread.born}, blank).first->second;
    row.born = thread.born;
    row.seen.begin = std::max(row.seen.begin, thread.born);
    row.cpu_time += thread.cpu_time;
    if (row.comm.empty()) row.comm = thread.comm;
  }
  for (const auto& [owner, row] : of_lanes) {
    const auto first = rows.lower_bound({owner, Time::min()});
    if (first == rows.end() || first->first.first != owner) rows[{owner, earliest}] = row;
  }
  std::vector<TimelineRow> busiest;
  for (auto& [key, row] : rows) {
    if (!busiest.empty() && busiest.back().owner == row.owner) busiest.back().seen.end = row.born;
    busiest.push_back(std::move(row));
  }
  std::ranges::stable_sort(busiest, std::greater{}, &TimelineRow::cpu_time);
  return busiest;
}

}  // namespace

Rows::Rows(const TraceSet& traces, const Collection& summary) : kernel_hosts_{summary.kernel_hosts} {
  for (auto& [owner, row] : rows_of_lanes(summary, true)) rows_.push_back(std::move(row));
  for (TimelineRow& row : thread_rows(summary)) {
    threads_by_birth_.push_back(static_cast<RowId>(rows_.size()));
    rows_.push_back(std::move(row));
  }
  std::ranges::sort(threads_by_birth_, {}, [this](RowId id) { return std::pair{rows_[id].owner, rows_[id].born}; });
  hosts_ = kernel_hosts_;
  for (const TimelineRow& row : rows_) hosts_.try_emplace(row.owner.host, traces.traces()[row.owner.host].host);
}

std::optional<RowId> Rows::thread(Owner owner, Time time) const {
  const auto holders =
      std::ranges::equal_range(threads_by_birth_, owner, {}, [this](RowId id) { return rows_[id].owner; });
  if (holders.empty()) return std::nullopt;
  return *std::prev(std::partition_point(std::next(holders.begin()), holders.end(),
                                         [&](RowId id) { return rows_[id].born <= time; }));
}

std::optional<RowId> Rows::thread(std::string_view host, std::int64_t tid, Time time) const {
  if (!std::in_range<std::int32_t>(tid)) return std::nullopt;
  for (const auto* hosts : {&kernel_hosts_, &hosts_}) {
    for (const auto& [index, name] : *hosts) {
      if (!host.empty() && name != host) continue;
      if (const auto id = thread({index, static_cast<std::int32_t>(tid)}, time)) return id;
    }
  }
  return std::nullopt;
}

std::span<const Box> Rows::own_boxes(RowId id, std::span<const Box> boxes) const {
  const auto birth_of_holder = [&](const Box& box) { return rows_[*thread(rows_[id].owner, box.begin)].born; };
  return std::ranges::equal_range(boxes, rows_[id].born, {}, birth_of_holder);
}

std::string Rows::name_of_thread(Owner owner, Time time) const {
  if (owner.id <= 0) return owner.id == 0 ? "idle" : "unknown thread";
  const auto id = thread(owner, time);
  return fmt::format("{} ({})", id && !rows_[*id].comm.empty() ? shown_text(rows_[*id].comm) : "thread", owner.id);
}

std::vector<RowId> Rows::shown() const {
  std::vector<RowId> ids;
  for (RowId id = 0; id < rows_.size(); ++id) {
    if (rows_[id].kinds != 0) ids.push_back(id);
  }
  return ids;
}

Owners Rows::owners_of(std::span<const RowId> ids) const {
  Owners owners;
  for (const RowId id : ids) (rows_[id].is_cpu ? owners.cpus : owners.threads).insert(rows_[id].owner);
  return owners;
}

void Rows::write(JsonWriter& json, std::span<const RowId> ids, Time origin) const {
  json.key("hosts").begin_object();
  for (const auto& [index, name] : hosts_) json.member(std::to_string(index), shown_text(name));
  json.end_object().member("omitted", rows_.size() - ids.size()).key("rows").begin_array();
  for (const RowId id : ids) {
    const TimelineRow& row = rows_[id];
    json.begin_array().value(id).value(row.kinds).value(row.owner.host).value(row.owner.id);
    if (!row.is_cpu) {
      json.value(name_of_thread(row.owner, row.born)).value(row.cpu_time.count());
      json.value((row.seen.begin - origin).count()).value((row.seen.end - origin).count());
    }
    json.end_array();
  }
  json.end_array();
}

std::string shown_text(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return printable(text);
  while (most_bytes > 0 && (text[most_bytes] & 0xC0) == 0x80) --most_bytes;  // Not inside a character.
  return printable(text.substr(0, most_bytes)) + "…";
}

}  // namespace tracebraid::timeline
