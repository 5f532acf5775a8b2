#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <tracebraid/combine.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>
#include <utility>

#include "engine/results/agreement.hpp"

namespace tracebraid {
namespace {

void drop_local_columns(Table& table) {
  std::vector<ColumnInfo> kept = table.columns;
  std::erase_if(kept, [](const ColumnInfo& column) { return column.combine == Combine::local; });
  keep_columns(table, kept);
}

std::string left_out(const std::string& name) {
  return fmt::format("{} is left out, since not all runs have it.", name);
}

/// "0.9.1" comes before "0.10.0", and nothing before both.
std::string older(const std::string& one, const std::string& other) {
  return ::strverscmp(one.c_str(), other.c_str()) < 0 ? one : other;
}

auto run_order(const CoveredRun& run) {
  const TimeRange span = run.span.value_or(TimeRange{});
  const TimeRange range = run.range.value_or(TimeRange{latest, earliest});
  return std::make_tuple(std::cref(run.traces), std::cref(run.recording), span.begin, span.end, range.begin, range.end);
}

__int128_t as_integer(const Cell& cell) {
  if (const auto* large = std::get_if<std::uint64_t>(&cell)) return *large;
  return std::holds_alternative<std::int64_t>(cell) ? std::get<std::int64_t>(cell) : 0;
}

void add_cell(Cell& into, const Cell& from, const ColumnInfo& column) {
  if (std::holds_alternative<std::monostate>(from)) return;
  if (std::holds_alternative<std::monostate>(into)) {
    into = from;
    return;
  }
  if (column.combine == Combine::sum) {
    const __int128_t total = as_integer(into) + as_integer(from);
    if (total < INT64_MIN || total > UINT64_MAX)
      throw Error{fmt::format("the sum of column \"{}\" does not fit in 64 bits", column.name)};
    into = total < 0 ? to_cell(static_cast<std::int64_t>(total)) : to_cell(static_cast<std::uint64_t>(total));
  } else if (column.combine == Combine::distribution) {
    auto merged = std::make_shared<Histogram>(*histogram_in(into));
    merged->merge(*histogram_in(from));
    into = std::shared_ptr<const Histogram>{std::move(merged)};
  } else if (column.combine != Combine::key && (compare(from, into) < 0) == (column.combine == Combine::minimum)) {
    into = from;
  }
}

/// Whether it had values that no distribution could hold. Its empty cells then stand for the unknown, not for nothing.
bool lacks_figures(const Row& row, std::span<const ColumnInfo> columns) {
  const auto has = [&](Combine combine, bool is_empty) {
    for (std::size_t index = 0; index < row.size(); ++index) {
      if (columns[index].combine == combine && std::holds_alternative<std::monostate>(row[index]) == is_empty)
        return true;
    }
    return false;
  };
  return has(Combine::distribution, true) && has(Combine::minimum, false);
}

void add_row(Row& into, const Row& from, std::span<const ColumnInfo> columns) {
  into.resize(from.size());
  const bool into_lacks = lacks_figures(into, columns);
  const bool from_lacks = lacks_figures(from, columns);
  for (std::size_t index = 0; index < from.size(); ++index) {
    const bool is_unknown = (into_lacks && std::holds_alternative<std::monostate>(into[index])) ||
                            (from_lacks && std::holds_alternative<std::monostate>(from[index]));
    if (is_unknown) {
      into[index] = {};
    } else {
      add_cell(into[index], from[index], columns[index]);
    }
  }
}

void replace_invalid_bytes(Table& table) {
  for (Row& row : table.rows) {
    for (Cell& cell : row) {
      if (auto* const text = std::get_if<std::string>(&cell)) *text = valid_utf8(*text);
    }
  }
}

void name_trace(Table& table, const std::vector<std::string>& traces) {
  if (table.column("trace")) return;
  table.columns.push_back({"trace", Combine::local, Unit::none});
  for (Row& row : table.rows) row.emplace_back(fmt::to_string(fmt::join(traces, " ")));
}

template <class T, class Key>
void sort_unique(std::vector<T>& items, const Key& key) {
  std::ranges::sort(items, {}, key);
  const auto repeats = std::ranges::unique(items, {}, key);
  items.erase(repeats.begin(), repeats.end());
}

}  // namespace

bool RowOrder::operator()(const Row& left, const Row& right) const {
  return std::ranges::lexicographical_compare(
      left, right, [](const Cell& one, const Cell& other) { return compare(one, other) < 0; });
}

void Combiner::Part::add(std::vector<Row> rows) {
  if (table.keep != 0) {
    std::ranges::move(rows, std::back_inserter(table.rows));
    table.sort();
    return;
  }
  for (const Row& row : rows) {
    Row key;
    for (std::size_t index = 0; index < row.size(); ++index) {
      if (table.columns[index].combine == Combine::key) key.push_back(row[index]);
    }
    add_row(by_key[std::move(key)], row, table.columns);
  }
}

Table Combiner::Part::whole() const {
  Table all = table;
  for (const auto& [key, row] : by_key) all.rows.push_back(row);
  return all;
}

void Combiner::add_run(CoveredRun run) {
  const auto refuse_shared = [&](const auto& candidates) {
    for (auto entry = candidates.first; entry != candidates.second; ++entry) {
      if (share_events(total_.covered[entry->second], run))
        throw Error{
            fmt::format("they hold the run of {} already, which would be counted twice", fmt::join(run.traces, " "))};
    }
  };
  if (!run.recording.empty()) refuse_shared(by_recording_.equal_range(run.recording));
  if (run.span && (run.recording.empty() || by_recording_.contains(""))) {
    refuse_shared(by_end_.equal_range(run.span->begin));
    refuse_shared(by_end_.equal_range(run.span->end));
  }
  // Those whose range is known all agree, so one stands for them.
  const auto known = std::ranges::find_if(total_.covered, [](const CoveredRun& one) { return one.range.has_value(); });
  if (known != total_.covered.end()) require_same_extent(*known, run);

  by_recording_.emplace(run.recording, total_.covered.size());
  if (run.span) by_end_.insert({{run.span->begin, total_.covered.size()}, {run.span->end, total_.covered.size()}});
  total_.covered.push_back(std::move(run));
}

void Combiner::add_table(Table table, std::uint64_t runs) {
  if (!table.needs.empty()) {
    table.unfilled_runs = runs;
    table.rows.clear();
  }
  if (is_empty_) {
    std::vector<Row> rows = std::exchange(table.rows, {});
    Part& part = impl_[table.name];
    part.table = std::move(table);
    part.add(std::move(rows));
    return;
  }
  Part& part = impl_.at(table.name);
  const std::vector<ColumnInfo> columns = common_columns(part.table, table);
  for (const Table* side : {&part.table, &table}) {
    for (const ColumnInfo& column : side->columns) {
      const bool is_common = part.table.column(column.name) && table.column(column.name);
      if (!is_common && column.combine != Combine::local) notes_.insert(left_out(table.name + "." + column.name));
    }
  }
  if (columns != part.table.columns) {
    // Without one of its keys, some rows become one.
    Table earlier = part.whole();
    keep_columns(earlier, columns);
    std::vector<Row> rows = std::exchange(earlier.rows, {});
    part = {std::move(earlier), {}};
    part.add(std::move(rows));
  }
  keep_columns(table, columns);
  // Releases may differ in these. Any choice will do that is the same in every order.
  Table& total = part.table;
  total.title = std::min(total.title, table.title);
  total.order = std::max(total.order, table.order);
  total.prominence = std::min(total.prominence, table.prominence);
  total.needs = std::min(total.needs, table.needs);
  total.unfilled_runs += table.unfilled_runs;
  part.add(std::move(table.rows));
}

void Combiner::add(Results results) {
  total_.settings = is_empty_ ? results.settings : common_settings(total_, results);
  total_.release = is_empty_ ? results.release : older(total_.release, results.release);
  total_.counts_ticks = results.counts_ticks;
  for (CoveredRun& run : results.covered) add_run(std::move(run));

  std::set<std::string> added;
  for (Table& table : results.tables) {
    table.keep != 0 ? name_trace(table, results.traces) : drop_local_columns(table);
    if (table.columns.empty()) continue;
    if (is_empty_ || impl_.contains(table.name)) {
      added.insert(table.name);
      add_table(std::move(table), results.runs);
    } else {
      notes_.insert(left_out(table.name));
    }
  }
  std::erase_if(impl_, [&](const auto& entry) {
    if (!added.contains(entry.first)) notes_.insert(left_out(entry.first));
    return !added.contains(entry.first);
  });

  total_.summary.add(results.summary);
  total_.runs = (is_empty_ ? 0 : total_.runs) + results.runs;
  std::ranges::move(results.traces, std::back_inserter(total_.traces));
  std::ranges::copy_if(results.gaps, std::back_inserter(total_.gaps), &Gap::damaged);
  notes_.insert(results.notes.begin(), results.notes.end());
  is_empty_ = false;
}

void Combiner::add_interval(Results results) {
  constexpr std::size_t most_rows = 4000;
  for (Table& table : results.tables) {
    if (table.keep == 0) drop_local_columns(table);
    if (table.columns.empty() || !table.needs.empty()) continue;
    const std::string name = table.name;
    is_empty_ = !impl_.contains(name);
    add_table(std::move(table), 1);
    Part& part = impl_.at(name);
    if (part.by_key.size() <= most_rows) continue;
    Table all = part.whole();
    all.sort();
    all.rows.resize(most_rows / 2);
    part.by_key.clear();
    part.add(std::move(all.rows));
    notes_.insert(fmt::format("The totals of {} keep only its first {} names, so a row may be a lower bound.", name,
                              format_count(most_rows / 2)));
  }
  total_.summary.add(results.summary);
  total_.traces = std::move(results.traces);
  total_.release = results.release;
  is_empty_ = false;
}

Results Combiner::finish() const {
  Results results = total_;
  results.notes.assign(notes_.begin(), notes_.end());
  std::ranges::sort(results.traces);
  std::ranges::sort(results.covered, {}, run_order);
  sort_unique(results.gaps, [](const Gap& gap) {
    return std::tie(gap.file, gap.offset_bytes, gap.begin, gap.end, gap.cpu, gap.cause);
  });
  for (const auto& [name, part] : impl_) {
    if (part.table.columns.empty()) continue;
    Table& table = results.tables.emplace_back(part.whole());
    if (!table.needs.empty()) table.unfilled_runs = 0;
    table.sort();
  }
  return results;
}

std::array<Results, 2> comparable(Results before, Results after) {
  common_settings(before, after);
  for (const CoveredRun& run : after.covered) {
    const auto known =
        std::ranges::find_if(before.covered, [](const CoveredRun& one) { return one.range.has_value(); });
    if (known != before.covered.end()) require_same_extent(*known, run);
  }
  for (Table& earlier : before.tables) {
    const auto later = std::ranges::find(after.tables, earlier.name, &Table::name);
    if (later == after.tables.end()) continue;
    const std::vector<ColumnInfo> columns = common_columns(earlier, *later);
    keep_columns(earlier, columns);
    keep_columns(*later, columns);
  }
  // Release 0.1.0 saved names without their bytes that are not UTF-8, so the other side must do without them too.
  const bool lacks_bytes = before.release.empty() || after.release.empty();
  const auto by_name = [lacks_bytes](Results results) {
    if (lacks_bytes) std::ranges::for_each(results.tables, replace_invalid_bytes);
    Combiner combiner;
    combiner.add(std::move(results));
    return combiner.finish();
  };
  return {by_name(std::move(before)), by_name(std::move(after))};
}

}  // namespace tracebraid
