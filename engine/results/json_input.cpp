#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <concepts>
#include <nlohmann/json.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>
#include <tracebraid/lexer.hpp>
#include <tracebraid/output.hpp>
#include <utility>

#include "engine/results/saved_format.hpp"

namespace tracebraid {
namespace {

using Json = nlohmann::ordered_json;

template <class Enumeration, class Names>
Enumeration from_word(const Names& names, const Json& word) {
  const auto found = std::ranges::find(names, word.get<std::string>());
  if (found == names.end()) throw Error{"unknown word " + word.dump()};
  return static_cast<Enumeration>(found - names.begin());
}

/// The JSON library would cast any number, and so round a fraction or wrap one that is too large.
template <std::integral Number>
Number whole(const Json& json) {
  if (!json.is_number_integer()) throw Error{"expected a whole number, but found " + json.dump().substr(0, 40)};
  const bool fits = json.is_number_unsigned() ? std::in_range<Number>(json.get<std::uint64_t>())
                                              : std::in_range<Number>(json.get<std::int64_t>());
  if (!fits) throw Error{"the number " + json.dump() + " is out of range"};
  return json.get<Number>();
}

std::uint64_t count_of(const Json& json) { return whole<std::uint64_t>(json); }

/// The member `STEM_ns`, or `STEM_ticks`.
const Json* find_moment(const Json& object, const std::string& stem) {
  for (const char* suffix : {"_ns", "_ticks"}) {
    if (const auto found = object.find(stem + suffix); found != object.end()) return &*found;
  }
  return nullptr;
}

Time moment(const Json& object, const std::string& stem, Time if_null) {
  const Json* const json = find_moment(object, stem);
  if (json == nullptr) throw Error{stem + "_ns is missing"};
  return json->is_null() ? if_null : std::clamp(Time{whole<std::int64_t>(*json)}, earliest, latest);
}

std::optional<TimeRange> read_span(const Json& object) {
  const TimeRange span{moment(object, "first", earliest), moment(object, "last", latest)};
  return span.begin == earliest ? std::nullopt : std::optional{span};
}

std::string from_hex(const Json& digits) {
  try {
    return boost::algorithm::unhex(digits.get<std::string>());
  } catch (const boost::algorithm::hex_decode_error&) {
    throw Error{"expected pairs of hexadecimal digits, but found " + digits.dump().substr(0, 40)};
  }
}

std::string read_text(const Json& object, const std::string& name) {
  const auto exact = object.find(name + std::string{saved::exact_suffix});
  return exact == object.end() ? object.at(name).get<std::string>() : from_hex(*exact);
}

std::vector<std::string> read_texts(const Json& object, const std::string& name) {
  const auto exact = object.find(name + std::string{saved::exact_suffix});
  if (exact == object.end()) return object.at(name);
  std::vector<std::string> texts;
  for (const Json& digits : *exact) texts.push_back(from_hex(digits));
  return texts;
}

Cell read_cell(const Json& row, const ColumnInfo& column) {
  const Json& json = row.at(column.name);
  if (json.is_null()) return {};
  if (column.combine == Combine::distribution) {
    std::vector<Histogram::Bucket> buckets;
    for (const Json& bucket : json.at("buckets")) buckets.push_back({count_of(bucket.at(0)), count_of(bucket.at(1))});
    return to_cell(
        Histogram::restore(buckets, count_of(json.at("min")), count_of(json.at("max")), count_of(json.at("total"))));
  }
  if (json.is_number_unsigned()) return to_cell(json.get<std::uint64_t>());
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (column.combine == Combine::sum) throw Error{fmt::format("column \"{}\" must hold whole numbers", column.name)};
  return json.is_string() ? Cell{read_text(row, column.name)} : Cell{json.get<double>()};
}

void read_table(Results& results, const std::string& name, const Json& schema, const Json& tables) {
  Table& table = results.add_table(name, {});
  for (const Json& column : schema.at("columns")) {
    table.columns.push_back({column.at("name"), from_word<Combine>(saved::combines, column.at("combine")),
                             from_word<Unit>(saved::units, column.at("unit"))});
  }
  table.title = schema.at("title");
  schema.at("order").get_to(table.order);
  table.keep = count_of(schema.at("keep"));
  table.prominence = from_word<Prominence>(saved::prominences, schema.at("prominence"));
  table.needs = schema.at("needs");
  if (!table.needs.empty()) return;
  if (schema.contains("runs")) table.unfilled_runs = results.runs - std::min(results.runs, count_of(schema.at("runs")));
  for (const Json& cells : tables.at(name)) {
    Row& row = table.rows.emplace_back();
    for (const ColumnInfo& column : table.columns) row.push_back(read_cell(cells, column));
  }
}

Gap read_gap(const Json& json) {
  Gap gap{from_word<Gap::Kind>(saved::gap_kinds, json.at("kind")), moment(json, "begin", earliest),
          moment(json, "end", latest)};
  if (!json.at("cpu").is_null()) gap.cpu = whole<unsigned>(json.at("cpu"));
  if (!json.at("lost").is_null()) gap.lost = count_of(json.at("lost"));
  gap.file = read_text(json, "file");
  gap.offset_bytes = count_of(json.at("offset"));
  gap.cause = json.at("cause");
  gap.spares_events = json.value("spares_events", false);
  return gap;
}

CoveredRun read_run(const Json& json) {
  CoveredRun run{read_texts(json, "traces"), json.at("recording"), std::nullopt, read_span(json), json.at("has_holes")};
  if (find_moment(json, "begin") != nullptr) run.range = {moment(json, "begin", earliest), moment(json, "end", latest)};
  return run;
}

Results read_results(const Json& json) {
  if (!json.is_object() || json.value("format", "") != saved::format)
    throw Error{"it is not the JSON of tracebraid stats"};
  if (const auto version = count_of(json.at("version")); version > saved::version) {
    throw Error{fmt::format("a newer Tracebraid wrote it, as version {}; this one reads up to version {}", version,
                            saved::version)};
  }
  Results results;
  const Json& summary = json.at("summary");
  results.summary = {count_of(summary.at("events")), count_of(summary.at("lost_events")), read_span(summary)};
  results.counts_ticks = summary.contains("first_ticks");
  results.runs = count_of(summary.at("runs"));
  if (results.runs == 0) throw Error{"it covers no run"};
  results.release = json.value("release", "");
  results.traces = read_texts(json, "traces");
  for (const auto& [name, value] : json.at("settings").items()) {
    if (!name.ends_with(saved::exact_suffix)) results.settings[name] = read_text(json.at("settings"), name);
  }
  json.at("findings").get_to(results.findings);
  json.at("notes").get_to(results.notes);
  for (const Json& gap : json.at("gaps")) results.gaps.push_back(read_gap(gap));
  for (const auto& [name, schema] : json.at("schema").items()) read_table(results, name, schema, json.at("tables"));
  if (json.contains("covered")) {
    for (const Json& run : json.at("covered")) results.covered.push_back(read_run(run));
  } else {
    // Release 0.1.0 saved no list of runs. All that it did save stands for one.
    const bool has_holes = results.summary.lost_events != 0 || !results.gaps.empty();
    results.covered = {{.traces = results.traces, .span = results.summary.span, .has_holes = has_holes}};
  }
  return results;
}

}  // namespace

Results read_json(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  try {
    refuse_deep_json(text);
    return read_results(Json::parse(text));
  } catch (const std::exception& error) {
    throw Error{fmt::format("{}: cannot be read as saved results: {}", file.string(), error.what())};
  }
}

}  // namespace tracebraid
