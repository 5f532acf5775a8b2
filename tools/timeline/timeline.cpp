#include "tools/timeline/timeline.hpp"

#include <tracebraid/builtin.hpp>

namespace tracebraid::timeline {
namespace {

/// Up to here a summary starts out exact, since that takes only milliseconds.
constexpr std::uint64_t small_trace_bytes = 16U << 20;
constexpr Budget summary_budget{150'000, 4};

Time first_resolution(Timeline::Purpose purpose, TimeRange range, bool is_small) {
  return is_small ? Time{} : resolution_for(range, purpose == Timeline::Purpose::serving ? 1U << 16 : 1U << 10);
}

/// The boxes that touch a range, and whose longest part is at least so long.
Lanes boxes_in(const Lanes& summary, const absl::flat_hash_set<Owner>& owners, TimeRange range, Time least,
               Time resolution) {
  Lanes lanes{resolution};
  for (const Owner owner : owners) {
    for (std::uint8_t layer = 0; layer < most_layers; ++layer) {
      for (const Box& box : summary.boxes({owner, layer})) {
        if (box.begin > range.end) break;
        if (box.end >= range.begin && box.longest >= least) lanes.add({owner, layer}, box);
      }
    }
  }
  return lanes;
}

}  // namespace

Timeline::Timeline(const TraceSet& traces, Purpose purpose, Registry& registry, Pass& pass)
    : traces_{traces}, origin_{traces.begin_time()}, threads_{pass.threads}, checkpoints_{traces} {
  const auto option = [&pass](const char* name) { return pass.options.contains(name) ? pass.options.at(name) : ""; };
  spans_ = {option("spans.from"), option("spans.to"), option("spans.key"), option("spans.name-by")};
  for (const auto& [name, value] : pass.options) {
    if (name.starts_with("filter.")) filter_options_[name] = value;
  }

  TimeRange& range = summary_.range;
  range.begin = std::max(origin_, pass.begin.value_or(earliest));
  range.end = std::max(range.begin, std::min(traces.end_time(), pass.end.value_or(latest)));
  const bool is_small = bytes_in(traces, range) <= small_trace_bytes;
  for (const LaneKind kind : lane_kinds)
    summary_.parts[kind] = {Lanes{first_resolution(purpose, range, is_small)}, summary_budget};
  // The report's overview has the event rate, and collecting it again would slow the pass.
  if (purpose == Purpose::embedding && !is_small) summary_.parts[LaneKind::events].reset();
  summary_.most_threads = purpose == Purpose::serving ? 250'000 : 20'000;
  summary_.collect_during(registry, pass, spans_);
  checkpoints_.record_during(registry, pass);
}

void Timeline::finish(const Results& results) {
  TimeRange& range = summary_.range;
  range.end = std::clamp(results.stopped_at.value_or(range.end), range.begin, range.end);
  rows_ = Rows{traces_, summary_};
  summary_.threads = {};
}

Excerpt Timeline::cut(TimeRange range, std::vector<RowId> rows, Time resolution) const {
  const Owners owners = rows_.owners_of(rows);
  Excerpt excerpt{range, std::move(rows)};
  for (const LaneKind kind : lane_kinds) {
    if (const auto& part = summary_.parts[kind])
      excerpt.lanes[kind] =
          boxes_in(part->lanes, owners.of(kind), range, {}, std::max(resolution, part->lanes.resolution()));
  }
  return excerpt;
}

Excerpt Timeline::replay(TimeRange range, std::vector<RowId> rows, Time resolution, const std::stop_token& stop) const {
  Excerpt excerpt = cut(range, std::move(rows), resolution);
  const Owners owners = rows_.owners_of(excerpt.rows);
  Collection found;
  found.range = range;
  found.owners = &owners;
  Time margin{};
  for (const LaneKind kind : lane_kinds) {
    const std::optional<Lanes>& known = excerpt.lanes[kind];
    if (owners.of(kind).empty() || (known && (known->resolution() == resolution || known->is_exact()))) continue;
    const Time short_limit = known ? summary_.parts[kind]->lanes.resolution() : latest;
    found.parts[kind] = {Lanes{resolution}, summary_budget, short_limit};
    if (kind != LaneKind::events) margin = std::max(margin, short_limit);
  }
  if (std::ranges::none_of(found.parts.values, [](const auto& part) { return part.has_value(); })) return excerpt;

  Registry registry = builtin_hooks();
  Pass pass{.stop = stop};
  found.collect_during(registry, pass, spans_);
  const TimeRange whole = summary_.range;
  const TimeRange wider{range.begin - std::min(margin, range.begin - whole.begin),
                        range.end + std::min(margin, whole.end - range.end)};
  static_cast<void>(run_over(wider, std::move(registry), std::move(pass), true));
  for (const LaneKind kind : lane_kinds) {
    if (!found.parts[kind]) continue;
    Lanes& lanes = found.parts[kind]->lanes;
    if (const auto& part = summary_.parts[kind])
      lanes.merge(boxes_in(part->lanes, owners.of(kind), range, part->lanes.resolution(), {}));
    excerpt.lanes[kind] = std::move(lanes);
  }
  return excerpt;
}

Results Timeline::run_over(TimeRange range, Registry registry, Pass pass, bool is_filtered) const {
  pass.begin = range.begin;
  pass.end = range.end;
  pass.threads = threads_;
  // Without a kernel there are no checkpoints, but also no state that one would have to hold.
  if (summary_.kernel_hosts.empty()) pass.resume = range.begin;
  if (is_filtered && !filter_options_.empty()) {
    pass.hooks.emplace_back("filter");
    pass.options = filter_options_;
  }
  return checkpoints_.replay(std::move(registry), std::move(pass));
}

void Timeline::write_outline(JsonWriter& json, std::span<const RowId> rows) const {
  json.member("begin", (range().begin - origin_).count()).member("end", (range().end - origin_).count());
  json.member("isFiltered", !filter_options_.empty());
  rows_.write(json, rows, origin_);
}

std::uint64_t bytes_in(const TraceSet& traces, TimeRange range) {
  const Time last = traces.end_time();
  double bytes = 0;
  for (const Tracefile* tracefile : traces.tracefiles()) {
    Time end = last;
    for (auto block = tracefile->blocks.rbegin(); block != tracefile->blocks.rend(); ++block) {
      const Time begin = std::clamp(block->start, earliest, end);
      const Time overlap = std::min(end, range.end) - std::max(begin, range.begin);
      if (overlap >= Time{}) {
        bytes += static_cast<double>(block->size_bytes) * static_cast<double>(overlap.count() + 1) /
                 static_cast<double>((end - begin).count() + 1);
      }
      end = begin;
    }
  }
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace tracebraid::timeline
