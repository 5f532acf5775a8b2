#include "tools/timeline/timeline.hpp"

#include <ranges>
#include <tracebraid/builtin.hpp>

namespace tracebraid::timeline {
namespace {

/// Up to here a summary starts out exact, since that takes only milliseconds.
constexpr std::uint64_t small_trace_bytes = 16U << 20;
constexpr Budget summary_budget{150'000, 4};

/// A report must stay quick, so of a large trace it takes only what says who ran. Of calls and interrupts it needs just
/// the long ones, whose ends a replay would not see.
PerKind<std::optional<Collection::OfKind>> kinds_of_summary(Timeline::Purpose purpose, TimeRange range, bool is_small) {
  const bool is_sparing = purpose == Timeline::Purpose::embedding && !is_small;
  const Time resolution = is_small ? Time{} : resolution_for(range, is_sparing ? 1U << 9 : 1U << 15);
  PerKind<std::optional<Collection::OfKind>> kinds;
  for (const LaneKind kind : lane_kinds) kinds[kind] = {Lanes{resolution}, summary_budget};
  if (!is_sparing) return kinds;
  kinds[LaneKind::calls]->at_least = kinds[LaneKind::interrupts]->at_least = resolution;
  kinds[LaneKind::events].reset();
  return kinds;
}

void for_each_box(const Lanes& lanes, const absl::flat_hash_set<Owner>& owners, TimeRange range, const auto& action) {
  for (const Owner owner : owners) {
    for (std::uint8_t layer = 0; layer < most_layers; ++layer) {
      for (const Box& box : lanes.boxes({owner, layer})) {
        if (box.begin > range.end) break;
        if (box.end >= range.begin) action(LaneKey{owner, layer}, box);
      }
    }
  }
}

/// Each wanted box must end in it. A span must also begin in it, since no checkpoint knows of spans.
TimeRange range_to_replay(const Collection& wanted, TimeRange whole) {
  const auto margin = [&wanted](LaneKind kind) {
    return wanted.kinds[kind] && kind != LaneKind::events ? wanted.kinds[kind]->shorter_than : Time{};
  };
  const Time longest = margin(std::ranges::max(lane_kinds, {}, margin));
  const auto [begin, end] = wanted.range;
  return {begin - std::min(margin(LaneKind::spans), begin - whole.begin), end + std::min(longest, whole.end - end)};
}

}  // namespace

Timeline::Timeline(const TraceSet& traces, Purpose purpose, Registry& registry, Pass& pass)
    : traces_{traces},
      origin_{traces.begin_time()},
      threads_{pass.threads},
      selection_{pass.selection},
      checkpoints_{traces} {
  const auto option = [&pass](const char* name) { return pass.options.contains(name) ? pass.options.at(name) : ""; };
  spans_ = {option("spans.from"), option("spans.to"), option("spans.key"), option("spans.name-by")};

  TimeRange& range = summary_.range;
  range.begin = std::max(origin_, pass.begin.value_or(earliest));
  range.end = std::max(range.begin, std::min(traces.end_time(), pass.end.value_or(latest)));
  summary_.kinds = kinds_of_summary(purpose, range, bytes_in(traces, range) <= small_trace_bytes);
  summary_.most_threads = purpose == Purpose::serving ? 250'000 : 20'000;
  summary_.collect_during(registry, pass, spans_);
  checkpoints_.record_during(registry, pass, followed_topics);
}

void Timeline::finish(const Results& results) {
  TimeRange& range = summary_.range;
  range.end = std::clamp(results.stopped_at.value_or(range.end), range.begin, range.end);
  rows_ = Rows{traces_, summary_};
  summary_.threads = {};
}

Excerpt Timeline::cut(TimeRange range, std::vector<RowId> rows,
                      const std::function<Time(std::size_t boxes)>& resolution) const {
  const Owners owners = rows_.owners_of(rows);
  Excerpt excerpt{range, std::move(rows)};
  for (const LaneKind kind : lane_kinds) {
    if (!summary_.is_complete(kind)) continue;
    const Lanes& all = summary_.kinds[kind]->lanes;
    std::size_t boxes = 0;
    for_each_box(all, owners.of(kind), range, [&boxes](const LaneKey& /*key*/, const Box& /*box*/) { ++boxes; });
    Lanes& lanes = excerpt.lanes[kind].emplace(std::max(resolution(boxes), all.resolution()));
    for_each_box(all, owners.of(kind), range, [&lanes](const LaneKey& key, const Box& box) { lanes.add(key, box); });
  }
  return excerpt;
}

Excerpt Timeline::replay(TimeRange range, std::vector<RowId> rows, Time resolution, const std::stop_token& stop) const {
  Excerpt excerpt = cut(range, std::move(rows), [resolution](std::size_t /*boxes*/) { return resolution; });
  const Owners owners = rows_.owners_of(excerpt.rows);
  Collection found;
  found.range = range;
  found.owners = &owners;
  for (const LaneKind kind : lane_kinds) {
    const std::optional<Lanes>& known = excerpt.lanes[kind];
    if (known && (known->resolution() == resolution || known->is_exact())) continue;
    const Time short_limit = summary_.kinds[kind] ? summary_.kinds[kind]->lanes.resolution() : latest;
    found.kinds[kind] = {Lanes{resolution}, summary_budget, Time{}, short_limit};
  }
  if (std::ranges::none_of(found.kinds.values, [](const auto& one) { return one.has_value(); })) return excerpt;

  Registry registry = builtin_hooks();
  Pass pass{.stop = stop};
  found.collect_during(registry, pass, spans_);
  static_cast<void>(run_over(range_to_replay(found, summary_.range), std::move(registry), std::move(pass), true));
  for (const LaneKind kind : lane_kinds) {
    if (!found.kinds[kind]) continue;
    Lanes long_ones;
    const auto add_if_long = [&](const LaneKey& key, const Box& box) {
      if (box.longest >= found.kinds[kind]->shorter_than) long_ones.add(key, box);
    };
    if (summary_.kinds[kind]) for_each_box(summary_.kinds[kind]->lanes, owners.of(kind), range, add_if_long);
    excerpt.lanes[kind].emplace(std::move(found.kinds[kind]->lanes)).merge(long_ones);
  }
  return excerpt;
}

Results Timeline::run_over(TimeRange range, Registry registry, Pass pass, bool is_filtered) const {
  pass.begin = range.begin;
  pass.end = range.end;
  pass.threads = threads_;
  // Without a kernel there are no checkpoints, but also no state that one would have to hold.
  if (summary_.kernel_hosts.empty()) pass.resume = range.begin;
  if (is_filtered) pass.selection = selection_;
  return checkpoints_.replay(std::move(registry), std::move(pass));
}

void Timeline::write_outline(JsonWriter& json, std::span<const RowId> rows) const {
  json.member("begin", (range().begin - origin_).count()).member("end", (range().end - origin_).count());
  json.member("isFiltered", !selection_.empty());
  rows_.write(json, rows, origin_);
}

std::uint64_t bytes_in(const TraceSet& traces, TimeRange range) {
  const Time last = traces.end_time();
  double bytes = 0;
  for (const Tracefile* tracefile : traces.tracefiles()) {
    Time end = last;
    for (const BlockInfo& block : tracefile->blocks | std::views::reverse) {
      const Time begin = std::clamp(block.start, earliest, end);
      const Time overlap = std::min(end, range.end) - std::max(begin, range.begin);
      if (overlap >= Time{}) {
        bytes += static_cast<double>(block.size_bytes) * static_cast<double>(overlap.count() + 1) /
                 static_cast<double>((end - begin).count() + 1);
      }
      end = begin;
    }
  }
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace tracebraid::timeline
