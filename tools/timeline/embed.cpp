#include "tools/timeline/embed.hpp"

#include <set>

#include "tools/timeline/explain.hpp"

namespace tracebraid::timeline {
namespace {

/// Guesses that are mostly too high. What is written is measured afterwards.
constexpr std::size_t bytes_per_box = 17;
constexpr std::size_t bytes_per_merged_box = 40;
/// The share of the boxes for a kind that cannot be exact, and for one kind in one case's surroundings.
constexpr std::size_t summary_parts = 24;

struct CaseTable {
  std::string_view name, begin, length, paths;
};

constexpr std::array case_tables{
    CaseTable{"inversions", "begin_ns", "wait_ns", "inversion_paths"},
    CaseTable{"spans_slowest", "begin_ns", "duration_ns", "span_paths"},
    CaseTable{"sched_worst", "wakeup_ns", "wait_ns", ""},
    CaseTable{"sched_preempted_worst", "preempted_ns", "wait_ns", ""},
};

struct WorstCase {
  std::size_t rank;
  TimeRange range;
  std::optional<RowId> row;
  const Table* paths;
  std::vector<std::size_t> steps{};  ///< Rows of `paths`.
};

WorstCase case_at(const Rows& rows, const CaseTable& kind, const Table& table, std::size_t rank, const Table* paths) {
  const auto begin = value_in<std::int64_t>(table, rank, kind.begin).value_or(0);
  const auto length = value_in<std::int64_t>(table, rank, kind.length).value_or(0);
  const auto tid = value_in<std::int64_t>(table, rank, "tid");
  const std::string host = value_in<std::string>(table, rank, "host").value_or("");
  WorstCase one{rank, {Time{begin}, Time{begin + length}}, rows.thread(host, tid.value_or(nobody), Time{begin}), paths};
  for (std::size_t step = 0; paths != nullptr && step < paths->rows.size(); ++step) {
    if (value_in<std::int64_t>(*paths, step, "case_begin_ns") == begin &&
        value_in<std::int64_t>(*paths, step, "case_tid") == tid)
      one.steps.push_back(step);
  }
  return one;
}

/// The worst of each kind, then the second worst, and so on.
std::vector<WorstCase> worst_cases(const Rows& rows, const Results& results) {
  constexpr std::size_t most_ranks = 10;
  std::vector<WorstCase> cases;
  for (std::size_t rank = 0; rank < most_ranks; ++rank) {
    for (const CaseTable& kind : case_tables) {
      const Table* const table = results.find(kind.name);
      if (table != nullptr && rank < table->rows.size() && table->column(kind.begin) && table->column(kind.length))
        cases.push_back(case_at(rows, kind, *table, rank, results.find(kind.paths)));
    }
  }
  return cases;
}

/// The threads of the cases and of their paths, then the rows that exist during the very worst, and then the first.
std::vector<RowId> chosen_rows(const Rows& rows, std::span<const WorstCase> cases, std::size_t most) {
  std::set<RowId> chosen;
  const auto add = [&](std::optional<RowId> id) {
    if (id && chosen.size() < most && rows.all()[*id].kinds != 0) chosen.insert(*id);
  };
  for (const WorstCase& one : cases) add(one.row);
  for (const WorstCase& one : cases) {
    for (const std::size_t step : one.steps) {
      const std::string host = value_in<std::string>(*one.paths, step, "host").value_or("");
      for (const char* column : {"tid", "blame_tid"}) {
        if (const auto tid = value_in<std::int64_t>(*one.paths, step, column))
          add(rows.thread(host, *tid, one.range.end));
      }
    }
  }
  const std::vector<RowId> shown = rows.shown();
  for (const WorstCase& one : cases) {
    for (const RowId id : one.rank == 0 ? std::span{shown} : std::span<const RowId>{}) {
      const TimelineRow& row = rows.all()[id];
      if (row.is_cpu || (row.seen.begin <= one.range.end && row.seen.end >= one.range.begin)) add(id);
    }
  }
  for (const RowId id : shown) add(id);
  return {chosen.begin(), chosen.end()};
}

/// Keeps each kind as it is if it fits in the boxes that the kinds before it have left. Otherwise it gets half of
/// them, or at least `few`.
Excerpt cut_to_fit(const Timeline& timeline, TimeRange range, std::vector<RowId> rows, std::size_t boxes,
                   std::size_t few) {
  std::vector<std::size_t> shares;
  Excerpt excerpt = timeline.cut(range, std::move(rows), [&](std::size_t needed) {
    const bool fits = needed <= boxes;
    shares.push_back(fits ? needed : std::max(few, boxes / 2));
    boxes -= std::min(boxes, shares.back());
    return fits ? Time{} : resolution_for(range, 1024);
  });
  auto share = shares.begin();
  for (std::optional<Lanes>& lanes : excerpt.lanes.values) {
    if (lanes) lanes->fit({*share++, 1});
  }
  return excerpt;
}

/// In a page, each "<" is written as an escape of six bytes.
std::size_t page_bytes(std::string_view text) { return text.size() + (5 * std::ranges::count(text, '<')); }

std::string excerpt_text(const Timeline& timeline, const Excerpt& excerpt) {
  std::string text;
  JsonWriter json{text};
  write_excerpt(json, timeline, excerpt);
  return text;
}

bool is_finer(const Excerpt& one, const Excerpt& other) {
  const auto coarseness = [](const std::optional<Lanes>& lanes) { return lanes ? lanes->merged_below() : latest; };
  return std::ranges::any_of(
      lane_kinds, [&](LaneKind kind) { return coarseness(one.lanes[kind]) < coarseness(other.lanes[kind]); });
}

/// The outline and the whole time. It tries with fewer boxes and rows until the text fits.
Excerpt write_whole(std::string& text, JsonWriter& json, const Timeline& timeline, std::span<const WorstCase> cases,
                    std::size_t room_bytes) {
  const std::size_t first_guess = room_bytes / (timeline.is_sparing() ? bytes_per_merged_box : bytes_per_box);
  for (std::size_t boxes = first_guess;; boxes = boxes * 2 / 3) {
    const std::size_t part = boxes / summary_parts;
    Excerpt whole =
        cut_to_fit(timeline, timeline.range(), chosen_rows(timeline.rows(), cases, part / 3), boxes, 2 * part);
    text.clear();
    json = JsonWriter{text};
    timeline.write_outline(json.begin_object(), whole.rows);
    write_excerpt(json.key("whole"), timeline, whole);
    if (page_bytes(text) <= room_bytes || boxes == 0) return whole;
  }
}

void write_paths(const std::string& text, JsonWriter& json, const Timeline& timeline, std::span<const WorstCase> cases,
                 std::size_t room_bytes) {
  json.key("paths").begin_array();
  for (const WorstCase& one : cases) {
    if (!one.row || one.steps.empty()) continue;
    std::string steps;
    JsonWriter steps_json{steps};
    write_steps(steps_json, timeline.rows(), *one.paths, one.steps, one.range.begin);
    if (text.size() + page_bytes(steps) > room_bytes) continue;
    json.begin_object().member("row", *one.row).member("begin", (one.range.begin - timeline.origin()).count());
    json.member("end", (one.range.end - timeline.origin()).count()).key("steps").raw(steps).end_object();
  }
  json.end_array();
}

/// As much as the page shows around a case.
TimeRange surroundings_of(TimeRange range, TimeRange whole) {
  const Time margin = std::max((range.end - range.begin) / 4, Time{50'000});
  return {std::clamp(range.begin - margin, whole.begin, whole.end),
          std::clamp(range.end + margin, whole.begin, whole.end)};
}

/// A large trace's surroundings need a replay each. So that the report stays quick, only the worst of each kind get
/// one.
void write_surroundings(const std::string& text, JsonWriter& json, const Timeline& timeline, const Excerpt& whole,
                        std::span<const WorstCase> cases, std::size_t room_bytes) {
  constexpr std::uint64_t most_replayed_bytes = 8U << 20;
  const std::size_t boxes = room_bytes / bytes_per_box / summary_parts;
  std::vector<TimeRange> done;
  json.key("closeUps").begin_array();
  for (const WorstCase& one : cases) {
    const TimeRange range = surroundings_of(one.range, timeline.range());
    const auto holds = [&one](TimeRange other) {
      return other.contains(one.range.begin) && other.contains(one.range.end);
    };
    if (std::ranges::any_of(done, holds)) continue;
    const bool is_replayed =
        timeline.is_sparing() && one.rank == 0 && bytes_in(timeline.traces(), range) <= most_replayed_bytes;
    Excerpt excerpt = is_replayed ? timeline.replay(range, whole.rows, resolution_for(range, 1U << 14))
                                  : cut_to_fit(timeline, range, whole.rows, 3 * boxes, boxes / 2);
    for (std::optional<Lanes>& lanes : excerpt.lanes.values) {
      if (is_replayed) lanes->fit({boxes});
    }
    if (!is_finer(excerpt, whole)) continue;
    const std::string close_up = excerpt_text(timeline, excerpt);
    if (text.size() + page_bytes(close_up) > room_bytes) break;
    json.raw(close_up);
    done.push_back(range);
  }
  json.end_array();
}

}  // namespace

std::string embedded_timeline(const Timeline& timeline, const Results& results, std::size_t room_bytes) {
  const std::vector<WorstCase> cases = worst_cases(timeline.rows(), results);
  std::string text;
  JsonWriter json{text};
  const Excerpt whole = write_whole(text, json, timeline, cases, room_bytes / 4 * 3);
  room_bytes -= std::min(room_bytes, page_bytes(text) - text.size());
  write_paths(text, json, timeline, cases, text.size() + (room_bytes / 10));
  write_surroundings(text, json, timeline, whole, cases, room_bytes);
  json.end_object();
  return text;
}

}  // namespace tracebraid::timeline
