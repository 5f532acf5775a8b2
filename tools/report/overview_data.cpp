#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tracebraid/text.hpp>

#include "tools/report/interval_hooks.hpp"
#include "tools/report/page_data.hpp"

namespace tracebraid::tools {
namespace {

/// Beyond this a row would be less than a pixel high, and only each host's sum is shown.
constexpr std::size_t most_cpu_rows = 1024;

/// Where each interval begins, and where the last one ends. A pass that stopped early has no later intervals.
std::vector<Time> edges_of(const Results& results) {
  const Table& totals = results.at("interval_totals");
  std::vector<Time> edges{Time{integer_in(totals.at(0, "begin_ns"))}};
  const Time stop = results.stopped_at.value_or(latest);
  for (std::size_t row = 0; row < totals.rows.size() && (row == 0 || edges.back() <= stop); ++row) {
    const Time end{integer_in(totals.at(row, "end_ns"))};
    edges.push_back(std::max(edges.back(), std::min(end, stop)));
    if (end > stop) break;
  }
  return edges;
}

struct CpuLoad {
  std::vector<std::int64_t> busy, unknown;
};

/// Two hexadecimal digits for each interval, which hold a percentage of its length.
std::string percentages(const std::vector<std::int64_t>& times, std::span<const Time> edges) {
  std::string digits;
  for (std::size_t index = 0; index < times.size(); ++index) {
    const auto length = static_cast<double>(std::max(edges[index + 1] - edges[index], Time{1}).count());
    digits +=
        fmt::format("{:02x}", std::clamp(std::lround(100 * static_cast<double>(times[index]) / length), 0L, 100L));
  }
  return digits;
}

using LoadByHost = std::map<std::string, std::map<std::int64_t, CpuLoad>>;

LoadByHost load_by_host(const Table& table, std::span<const Time> edges) {
  LoadByHost hosts;
  const std::size_t count = edges.size() - 1;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    CpuLoad& load = hosts[text_in(table, row, "host")][integer_in(table.at(row, "cpu"))];
    // A CPU's rows are in the order of time.
    const std::size_t index = load.busy.size();
    if (index == count) continue;
    const std::int64_t busy = integer_in(table.at(row, "busy_ns"));
    const std::int64_t rest = (edges[index + 1] - edges[index]).count() - busy - integer_in(table.at(row, "idle_ns"));
    load.busy.push_back(busy);
    load.unknown.push_back(std::max<std::int64_t>(rest, 0));
  }
  return hosts;
}

std::vector<double> sum_over(const std::map<std::int64_t, CpuLoad>& cpus, std::vector<std::int64_t> CpuLoad::* part,
                             std::size_t count) {
  std::vector<double> sums(count);
  for (const auto& [cpu, load] : cpus) {
    for (std::size_t index = 0; index < (load.*part).size(); ++index)
      sums[index] += static_cast<double>((load.*part)[index]);
  }
  return sums;
}

/// The load is that of all threads. Under a filter, `selected` has the part that it selects.
void write_load(JsonWriter& json, const Results& results, std::span<const Time> edges) {
  const std::size_t count = edges.size() - 1;
  const Table* const filtered = results.find("cpu_load");
  const Table* const whole = results.find("whole_load");
  LoadByHost selected;
  LoadByHost hosts = filtered == nullptr ? LoadByHost{} : load_by_host(*filtered, edges);
  if (filtered != nullptr && whole != nullptr) selected = std::exchange(hosts, load_by_host(*whole, edges));
  std::size_t cpu_count = 0;
  for (const auto& [host, cpus] : hosts) cpu_count += cpus.size();
  json.key("hosts").begin_array();
  for (const auto& [host, cpus] : hosts) {
    json.begin_object().member("name", host).member("cpuCount", cpus.size()).key("cpus").begin_array();
    for (const auto& [cpu, load] : cpus) {
      if (cpu_count > most_cpu_rows) break;
      json.begin_object().member("number", cpu).member("busy", percentages(load.busy, edges));
      json.member("unknown", percentages(load.unknown, edges)).end_object();
    }
    json.end_array().key("busy").array(sum_over(cpus, &CpuLoad::busy, count));
    json.key("unknown").array(sum_over(cpus, &CpuLoad::unknown, count));
    if (selected.contains(host)) json.key("selected").array(sum_over(selected.at(host), &CpuLoad::busy, count));
    json.end_object();
  }
  json.end_array();
}

std::string cut_name(const std::string& name) {
  constexpr std::size_t most_name_bytes = 120;
  return name.size() <= most_name_bytes ? name : name.substr(0, most_name_bytes) + "…";
}

/// Each name is written once, with its host and tid if it is a thread's. An interval has pairs of a name's number and
/// its amount.
void write_ranking(JsonWriter& json, std::string_view name, const Table* table, std::size_t count) {
  std::map<std::string, std::int64_t> numbers;
  std::vector<std::size_t> first_rows;
  std::vector<std::vector<std::int64_t>> by_interval(count);
  for (std::size_t row = 0; table != nullptr && row < table->rows.size(); ++row) {
    const auto index = static_cast<std::size_t>(integer_in(table->at(row, "interval")));
    if (index >= count) break;
    const auto [entry, is_new] = numbers.emplace(text_in(*table, row, "name"), std::ssize(first_rows));
    if (is_new) first_rows.push_back(row);
    by_interval[index].insert(by_interval[index].end(), {entry->second, integer_in(table->rows[row].back())});
  }
  json.key(name).begin_object().member("most", most_per_interval).key("owners").begin_array();
  for (const std::size_t row : first_rows) {
    json.begin_array().value(cut_name(text_in(*table, row, "name")));
    json.value(text_in(*table, row, "host")).value(text_in(*table, row, "tid")).end_array();
  }
  json.end_array().key("intervals").begin_array();
  for (const auto& pairs : by_interval) json.array(pairs);
  json.end_array().end_object();
}

/// Each series of that kind has a name, and its mean in each interval, or null where that is unknown.
void write_levels(JsonWriter& json, std::string_view key, std::string_view kind, const Table& table,
                  std::size_t count) {
  struct Series {
    std::string name;
    std::vector<std::optional<double>> means;
  };
  std::map<std::int64_t, Series> all;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const auto index = static_cast<std::size_t>(integer_in(table.at(row, "interval")));
    if (index >= count || text_in(table, row, "kind") != kind) continue;
    Series& series = all[integer_in(table.at(row, "series"))];
    if (series.means.empty())
      series = {cut_name(text_in(table, row, "name")), std::vector<std::optional<double>>(count)};
    // Four digits are more than can be seen.
    series.means[index] = std::strtod(fmt::format("{:.4g}", as_number(table.at(row, "mean"))).c_str(), nullptr);
  }
  json.key(key).begin_array();
  for (const auto& [number, series] : all) {
    json.begin_object().member("name", series.name).key("means").begin_array();
    for (const std::optional<double>& mean : series.means)
      mean&& std::isfinite(*mean) ? json.value(*mean) : json.null();
    json.end_array().end_object();
  }
  json.end_array();
}

/// Gaps that lie closer than can be seen become one stripe, so that any number of them is drawn.
void write_stripes(JsonWriter& json, std::vector<TimeRange> gaps, std::span<const Time> edges, Time origin) {
  constexpr int most_stripes = 1000;
  const TimeRange shown{edges.front(), edges.back()};
  std::erase_if(gaps, [shown](TimeRange gap) { return gap.begin > shown.end || gap.end < shown.begin; });
  for (TimeRange& gap : gaps) gap = {std::max(gap.begin, shown.begin), std::min(gap.end, shown.end)};
  std::ranges::sort(gaps, {}, &TimeRange::begin);
  std::vector<TimeRange> stripes;
  for (const TimeRange& gap : gaps) {
    if (stripes.empty() || gap.begin - stripes.back().end > (shown.end - shown.begin) / most_stripes)
      stripes.push_back(gap);
    stripes.back().end = std::max(stripes.back().end, gap.end);
  }
  json.key("stripes").begin_array();
  for (const auto& [begin, end] : stripes) json.array(std::array{(begin - origin).count(), (end - origin).count()});
  json.end_array();
}

/// Each of several hosts has its own events and gaps.
void write_host_rates(JsonWriter& json, const Results& results, std::span<const Time> edges, Time origin) {
  // Beyond this, the page has only their sum.
  constexpr std::size_t most_hosts = 32;
  std::map<std::string, std::vector<std::int64_t>> counts;
  std::map<std::string, std::vector<TimeRange>> gaps;
  if (const Table* const table = results.find("interval_hosts")) {
    for (std::size_t row = 0; row < table->rows.size(); ++row)
      counts[text_in(*table, row, "host")].push_back(integer_in(table->at(row, "count")));
    const Table& all = results.at("host_gaps");
    for (std::size_t row = 0; row < all.rows.size(); ++row) {
      gaps[text_in(all, row, "host")].push_back(
          {Time{integer_in(all.at(row, "begin_ns"))}, Time{integer_in(all.at(row, "end_ns"))}});
    }
  }
  json.member("hostCount", std::max<std::size_t>(counts.size(), 1)).key("rates").begin_array();
  if (counts.size() > most_hosts) counts.clear();
  for (const auto& [host, own] : counts) {
    json.begin_object().member("name", host).key("counts").array(std::span{own}.first(edges.size() - 1));
    write_stripes(json, gaps[host], edges, origin);
    json.end_object();
  }
  json.end_array();
}

void write_waits(JsonWriter& json, const Table* table, std::size_t count, Time origin) {
  json.key("waits").begin_array();
  for (std::size_t row = 0; table != nullptr && row < table->rows.size(); ++row) {
    const std::int64_t index = integer_in(table->at(row, "interval"));
    if (std::cmp_greater_equal(index, count)) continue;
    json.begin_object().member("interval", index).member("subject", cut_name(thread_in(*table, row)));
    json.member("host", text_in(*table, row, "host")).member("tid", text_in(*table, row, "tid"));
    json.member("begin", integer_in(table->at(row, "begin_ns")) - origin.count());
    json.member("length", integer_in(table->at(row, "wait_ns"))).end_object();
  }
  json.end_array();
}

}  // namespace

void write_overview(JsonWriter& json, const Results& results, Time origin) {
  const std::vector<Time> edges = edges_of(results);
  const std::size_t count = edges.size() - 1;
  json.key("overview").begin_object().key("edges").begin_array();
  for (const Time edge : edges) json.value((edge - origin).count());
  json.end_array().key("counts").begin_array();
  for (std::size_t row = 0; row < count; ++row) json.value(integer_in(results.at("interval_totals").at(row, "count")));
  json.end_array();
  write_load(json, results, edges);
  write_host_rates(json, results, edges, origin);
  write_waits(json, results.find("interval_waits"), count, origin);
  write_ranking(json, "selected", results.find("interval_selected"), count);
  write_ranking(json, "threads", results.find("interval_threads"), count);
  write_ranking(json, "events", results.find("interval_events"), count);
  write_levels(json, "frequencies", "frequency", results.at("interval_levels"), count);
  write_levels(json, "counters", "counter", results.at("interval_levels"), count);
  json.key("spans").begin_array();
  const Table* const spans = results.find("span_durations");
  for (std::size_t row = 0; spans != nullptr && row < spans->rows.size(); ++row) {
    json.begin_object().member("begin", integer_in(spans->at(row, "begin_ns")) - origin.count());
    for (const char* column : {"length_ns", "count", "max_ns"}) json.member(column, integer_in(spans->at(row, column)));
    json.end_object();
  }
  json.end_array();
  std::vector<TimeRange> gaps;
  for (const Gap& gap : results.gaps) {
    if (!gap.spares_events) gaps.push_back({gap.begin, gap.end});
  }
  write_stripes(json, std::move(gaps), edges, origin);
  json.end_object();
}

}  // namespace tracebraid::tools
