#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tracebraid/text.hpp>

#include "tools/report/page_data.hpp"

namespace tracebraid::tools {
namespace {

/// Of each table. The rest are in the table itself.
constexpr std::size_t most_cases = 10;
constexpr std::size_t most_named_holders = 8;

/// A table of single cases, and the columns that say when each began and how long it took.
struct CaseKind {
  std::string_view table;
  std::string_view label;
  std::string_view begin;
  std::string_view length;
  std::string_view holders{};  ///< The table of who had the CPU meanwhile, if there is one.
};

constexpr std::array case_kinds{
    CaseKind{"sched_worst", "Waits", "wakeup_ns", "wait_ns", "sched_worst_holders"},
    CaseKind{"sched_preempted_worst", "Preempted", "preempted_ns", "wait_ns", "sched_preempted_holders"},
    CaseKind{"spans_slowest", "Spans", "begin_ns", "duration_ns"},
    CaseKind{"inversions", "Inversions", "begin_ns", "wait_ns"},
};

/// One line of a close-up: when somebody had the CPU.
struct Lane {
  std::string name;
  std::int64_t total = 0;
  std::vector<std::array<std::int64_t, 2>> slices{};

  /// Slices must come in order. Those that lie closer than `resolution` are drawn as one.
  void add(std::int64_t begin, std::int64_t end, std::int64_t resolution) {
    if (end <= begin) return;
    total += end - begin;
    if (slices.empty() || begin - slices.back()[1] > resolution) slices.push_back({begin, end});
    slices.back()[1] = end;
  }
};

/// The greatest holders, then all others together, and last the time that the trace does not account for.
std::vector<Lane> lanes_of(const Table& holders, const std::vector<std::size_t>& rows, std::int64_t begin,
                           std::int64_t length) {
  std::map<std::string, std::int64_t> totals;
  for (const std::size_t row : rows) totals[thread_in(holders, row)] += integer_in(holders.at(row, "held_ns"));
  std::vector<Lane> lanes;
  for (const auto& [name, total] : totals) lanes.push_back({name});
  std::ranges::stable_sort(lanes, std::greater{}, [&totals](const Lane& lane) { return totals.at(lane.name); });
  lanes.resize(std::min(lanes.size(), most_named_holders));
  const auto named = std::ssize(lanes);
  lanes.push_back({fmt::format("{} more", format_count(totals.size() - lanes.size()))});
  lanes.push_back({""});

  const std::int64_t resolution = length / 150;
  std::int64_t known_until = 0;
  for (const std::size_t row : rows) {
    const std::int64_t from = integer_in(holders.at(row, "begin_ns")) - begin;
    const std::int64_t until = from + integer_in(holders.at(row, "held_ns"));
    std::ranges::find(lanes.begin(), lanes.begin() + named, thread_in(holders, row), &Lane::name)
        ->add(from, until, resolution);
    lanes.back().add(known_until, from, resolution);
    known_until = std::max(known_until, until);
  }
  lanes.back().add(known_until, length, resolution);
  std::erase_if(lanes, [](const Lane& lane) { return lane.total == 0; });
  return lanes;
}

void write_close_up(JsonWriter& json, const CaseKind& kind, const Table& cases, std::size_t row, const Table& holders) {
  const std::int64_t begin = integer_in(cases.at(row, kind.begin));
  const std::int64_t length = integer_in(cases.at(row, kind.length));
  std::vector<std::size_t> own;
  for (std::size_t other = 0; other < holders.rows.size(); ++other) {
    if (integer_in(holders.at(other, kind.begin)) == begin && holders.at(other, "waiter_tid") == cases.at(row, "tid") &&
        text_in(holders, other, "host") == text_in(cases, row, "host"))
      own.push_back(other);
  }
  const bool is_to_blame = integer_in(cases.at(row, "blame_ns")) >= length - (length / 2);
  json.member("cpu", text_in(cases, row, "cpu"));
  json.member("holder", is_to_blame ? thread_in(cases, row, "blame_") : "")
      .member("waker", text_in(cases, row, "waker"));
  json.member("priority", text_in(cases, row, "prio"));
  json.key("lanes").begin_array();
  for (const Lane& lane : lanes_of(holders, own, begin, length)) {
    json.begin_object().member("name", lane.name).member("total", lane.total).key("slices").begin_array();
    for (const auto& one : lane.slices) json.array(one);
    json.end_array().end_object();
  }
  json.end_array();
}

void write_path(JsonWriter& json, const CaseKind& kind, const Table& cases, std::size_t row, const Table& pictures) {
  for (std::size_t other = 0; other < pictures.rows.size(); ++other) {
    if (pictures.at(other, "begin_ns") != cases.at(row, kind.begin) ||
        pictures.at(other, "length_ns") != cases.at(row, kind.length) ||
        pictures.at(other, "tid") != cases.at(row, "tid"))
      continue;
    json.key("path").raw(std::get<std::string>(pictures.at(other, "picture")));
    return;
  }
}

}  // namespace

void write_cases(JsonWriter& json, const Results& results, Time origin) {
  json.key("cases").begin_array();
  for (const CaseKind& kind : case_kinds) {
    const Table* const table = results.find(kind.table);
    if (table == nullptr || table->rows.empty() || !table->column(kind.begin) || !table->column(kind.length)) continue;
    json.begin_object().member("label", kind.label).member("title", printable(table->title));
    json.member("areWaits", !kind.holders.empty())
        .member("table", kind.table)
        .member("total", table->rows.size())
        .key("cases")
        .begin_array();
    for (std::size_t row = 0; row < std::min(table->rows.size(), most_cases); ++row) {
      const std::string span = text_in(*table, row, "name") + " " + text_in(*table, row, "key");
      json.begin_object().member("subject",
                                 table->column("name") ? std::string{trimmed(span)} : thread_in(*table, row));
      json.member("host", text_in(*table, row, "host")).member("tid", text_in(*table, row, "tid"));
      json.member("begin", integer_in(table->at(row, kind.begin)) - origin.count());
      json.member("length", integer_in(table->at(row, kind.length)));
      if (const Table* holders = results.find(kind.holders)) write_close_up(json, kind, *table, row, *holders);
      if (kind.holders.empty()) write_path(json, kind, *table, row, results.at("path_pictures"));
      if (table->column("owner_tid"))
        json.member("owner", thread_in(*table, row, "owner_")).member("blame", thread_in(*table, row, "blame_"));
      if (table->column("blame_ns")) json.member("blameTime", integer_in(table->at(row, "blame_ns")));
      json.end_object();
    }
    json.end_array().end_object();
  }
  json.end_array();
}

}  // namespace tracebraid::tools
