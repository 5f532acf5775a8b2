#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/lexer.hpp>
#include <tracebraid/output.hpp>

#include "engine/results/saved_format.hpp"
#include "engine/support/file.hpp"

namespace tracebraid {
namespace {

using Json = nlohmann::ordered_json;

template <class Enumeration, class Names>
Enumeration from_word(const Names& names, const Json& word) {
  const auto found = std::ranges::find(names, word.get<std::string>());
  if (found == names.end()) throw Error{"unknown word " + word.dump()};
  return static_cast<Enumeration>(found - names.begin());
}

std::uint64_t count_of(const Json& json) {
  if (!json.is_number_unsigned()) throw Error{"expected a whole number, but found " + json.dump().substr(0, 40)};
  return json.get<std::uint64_t>();
}

Time moment(const Json& json, Time if_null) {
  return json.is_null() ? if_null : std::clamp(Time{json.get<std::int64_t>()}, earliest, latest);
}

Cell read_cell(const Json& json, const ColumnInfo& column) {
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
  return json.is_string() ? Cell{json.get<std::string>()} : Cell{json.get<double>()};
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
  for (const Json& cells : tables.at(name)) {
    Row& row = table.rows.emplace_back();
    for (const ColumnInfo& column : table.columns) row.push_back(read_cell(cells.at(column.name), column));
  }
}

Gap read_gap(const Json& json) {
  Gap gap{from_word<Gap::Kind>(saved::gap_kinds, json.at("kind")), moment(json.at("begin_ns"), earliest),
          moment(json.at("end_ns"), latest)};
  if (!json.at("cpu").is_null()) gap.cpu = static_cast<unsigned>(count_of(json.at("cpu")));
  if (!json.at("lost").is_null()) gap.lost = count_of(json.at("lost"));
  gap.file = json.at("file");
  gap.offset_bytes = count_of(json.at("offset"));
  gap.cause = json.at("cause");
  return gap;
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
  results.summary = {count_of(summary.at("events")), count_of(summary.at("lost_events")), std::nullopt};
  if (!summary.at("first_ns").is_null())
    results.summary.span = {moment(summary.at("first_ns"), earliest), moment(summary.at("last_ns"), latest)};
  results.runs = count_of(summary.at("runs"));
  json.at("traces").get_to(results.traces);
  json.at("settings").get_to(results.settings);
  json.at("findings").get_to(results.findings);
  json.at("notes").get_to(results.notes);
  for (const Json& gap : json.at("gaps")) results.gaps.push_back(read_gap(gap));
  for (const auto& [name, schema] : json.at("schema").items()) read_table(results, name, schema, json.at("tables"));
  return results;
}

}  // namespace

Results read_json(const std::filesystem::path& file) {
  const File saved{file};
  try {
    const std::string text = saved.read(0, saved.size());
    refuse_deep_json(text);
    return read_results(Json::parse(text));
  } catch (const std::exception& error) {
    throw Error{fmt::format("{}: cannot be read as saved results: {}", file.string(), error.what())};
  }
}

}  // namespace tracebraid
