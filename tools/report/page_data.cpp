#include "tools/report/page_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <tracebraid/output.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/process.hpp"
#include "tools/report/flame_data.hpp"

namespace tracebraid::tools {
namespace {

/// With the scripts, this keeps the page under 2 MB: small enough to attach to a bug report.
constexpr std::size_t most_bytes = 1'600'000;
constexpr std::size_t most_gap_texts = 200;

void write_lines(JsonWriter& json, std::string_view name, std::vector<std::string> lines) {
  for (std::string& line : lines) line = printable(line);
  json.key(name).array(lines);
}

/// Each has its text and, if its hook tells that, the thread and the time that it is about.
void write_findings(JsonWriter& json, const Results& results, Time origin) {
  const Table& subjects = results.at("finding_subjects");
  json.key("findings").begin_array();
  for (const std::string& finding : results.findings) {
    json.begin_object().member("text", printable(finding));
    for (std::size_t row = 0; row < subjects.rows.size(); ++row) {
      if (std::get<std::string>(subjects.at(row, "finding")) != finding) continue;
      const std::int64_t begin = integer_in(subjects.at(row, "begin_ns"));
      json.member("host", text_in(subjects, row, "host")).member("tid", text_in(subjects, row, "tid"));
      json.member("begin", begin - origin.count()).member("length", integer_in(subjects.at(row, "end_ns")) - begin);
      break;
    }
    json.end_object();
  }
  json.end_array();
}

/// For each host, the tids that another has too, and the word that opens its trace alone.
void write_shared_tids(JsonWriter& json, const Results& results) {
  constexpr std::size_t most_tids = 20'000;
  std::map<std::pair<std::string, std::string>, std::vector<std::int64_t>> hosts;
  const Table* const table = results.find("shared_tids");
  for (std::size_t row = 0; table != nullptr && row < std::min(table->rows.size(), most_tids); ++row)
    hosts[{text_in(*table, row, "host"), text_in(*table, row, "path")}].push_back(integer_in(table->at(row, "tid")));
  json.key("sharedTids").begin_array();
  for (const auto& [names, tids] : hosts) {
    const auto& [host, path] = names;
    json.begin_object().member("host", host).member("trace", shell_quoted(path.starts_with('-') ? "./" + path : path));
    json.key("tids").array(tids).end_object();
  }
  json.end_array();
}

std::vector<std::string> what_to_record(const Results& results) {
  std::map<std::string, std::vector<std::string>> unfilled;
  for (const Table& table : results.tables) {
    if (!table.needs.empty()) unfilled[table.needs].push_back(table.name);
  }
  std::vector<std::string> lines;
  for (const auto& [needs, names] : unfilled)
    lines.push_back(fmt::format("For {}, record {}.", fmt::join(names, ", "), needs));
  return lines;
}

}  // namespace

std::int64_t integer_in(const Cell& cell) {
  const auto* const integer = std::get_if<std::int64_t>(&cell);
  return integer == nullptr ? 0 : *integer;
}

std::string text_in(const Table& table, std::size_t row, std::string_view column) {
  const auto index = table.column(column);
  if (!index || std::holds_alternative<std::monostate>(table.rows[row][*index])) return "";
  return format_cell(table.rows[row][*index], table.columns[*index]);
}

std::string thread_in(const Table& table, std::size_t row, const std::string& prefix) {
  const std::string tid = text_in(table, row, prefix + "tid");
  if (tid.empty()) return "";
  return tid == "0" ? "idle" : fmt::format("{} ({})", text_in(table, row, prefix + "comm"), tid);
}

std::string page_data(const Results& results, const Profile& profile, const PageAbout& about) {
  std::string text;
  JsonWriter json{text};
  json.begin_object().member("title", printable(about.title));
  json.member("traces", printable(about.traces)).member("selection", printable(about.selection));
  json.member("spans", printable(about.spans));
  json.member("narrowing", printable(about.narrowing)).member("request", printable(about.request));
  json.member("origin", std::to_string(about.origin.count()));
  json.member("events", results.summary.events).member("lost", results.summary.lost_events);
  json.member("gapCount", results.gaps.size())
      .member("damagedCount", std::ranges::count_if(results.gaps, &Gap::damaged));
  json.key("gapTexts").begin_array();
  for (const Gap& gap : std::span{results.gaps}.first(std::min(results.gaps.size(), most_gap_texts)))
    json.value(describe(gap));
  json.end_array();
  write_findings(json, results, about.origin);
  write_shared_tids(json, results);
  write_lines(json, "notes", results.notes);
  write_lines(json, "toRecord", what_to_record(results));
  write_overview(json, results, about.origin);
  write_cases(json, results, about.origin);
  write_flame(json, profile);
  write_tables(json, results, about.origin, most_bytes - std::min(most_bytes, text.size()));
  json.end_object();
  // Nothing in the text may end the element, or open a comment in it.
  return boost::replace_all_copy(text, "<", "\\u003c");
}

}  // namespace tracebraid::tools
