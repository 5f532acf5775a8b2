#include <fmt/format.h>

#include <algorithm>
#include <tracebraid/combine.hpp>
#include <tracebraid/error.hpp>

namespace tracebraid {
namespace {

using Settings = std::map<std::string, std::string>;

void require_same(const Settings& earlier, const Settings& later) {
  Settings all = earlier;
  all.insert(later.begin(), later.end());
  const auto value = [](const Settings& settings, const std::string& name) {
    return settings.contains(name) ? '"' + settings.at(name) + '"' : "not set";
  };
  if (value(earlier, "hooks") != value(later, "hooks")) {
    throw Error{fmt::format("it was made with the hooks {}, and the others with {}", value(later, "hooks"),
                            value(earlier, "hooks"))};
  }
  for (const auto& [name, unused] : all) {
    if (value(earlier, name) != value(later, name))
      throw Error{fmt::format("its option {} is {}, and that of the others {}", name, value(later, name),
                              value(earlier, name))};
  }
}

/// Removes the local columns for which `keep` is false.
void drop_local_columns(Table& table, const auto& keep) {
  for (const ColumnInfo& column : std::vector{table.columns}) {
    if (column.combine == Combine::local && !keep(column)) table.remove_column(column.name);
  }
}

__int128_t whole(const Cell& cell) {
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
    const __int128_t total = whole(into) + whole(from);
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

bool Combiner::RowOrder::operator()(const Row& left, const Row& right) const {
  return std::ranges::lexicographical_compare(
      left, right, [](const Cell& one, const Cell& other) { return compare(one, other) < 0; });
}

void Combiner::add_rows(Part& part, Table table) {
  Table& total = part.table;
  // Only some runs say which host a case is from.
  drop_local_columns(total, [&table](const ColumnInfo& column) { return table.column(column.name).has_value(); });
  drop_local_columns(table, [&total](const ColumnInfo& column) { return total.column(column.name).has_value(); });
  if (total.columns != table.columns || total.keep != table.keep)
    throw Error{fmt::format("its table \"{}\" has other columns than that of the others", table.name)};
  total.needs = std::min(total.needs, table.needs);
  if (!table.needs.empty()) return;
  if (total.keep != 0) {
    std::ranges::move(table.rows, std::back_inserter(total.rows));
    total.sort();
    return;
  }
  for (Row& row : table.rows) {
    Row key;
    for (std::size_t index = 0; index < row.size(); ++index) {
      if (total.columns[index].combine == Combine::key) key.push_back(row[index]);
    }
    Row& sum = part.by_key[std::move(key)];
    sum.resize(row.size());
    for (std::size_t index = 0; index < row.size(); ++index) add_cell(sum[index], row[index], total.columns[index]);
  }
}

void Combiner::add(Results results) {
  if (is_empty_) {
    total_.settings = results.settings;
    total_.runs = 0;
    is_empty_ = false;
  }
  require_same(total_.settings, results.settings);
  for (Table& table : results.tables) {
    if (table.keep != 0) {
      name_trace(table, results.traces);
    } else {
      drop_local_columns(table, [](const ColumnInfo& /*column*/) { return false; });
    }
    if (table.columns.empty()) continue;
    const auto [part, is_new] = parts_.try_emplace(table.name);
    if (is_new)
      part->second.table = {table.name,  table.title, table.columns,    {},
                            table.order, table.keep,  table.prominence, table.needs};
    add_rows(part->second, std::move(table));
  }
  total_.summary.add(results.summary);
  total_.runs += results.runs;
  std::ranges::move(results.traces, std::back_inserter(total_.traces));
  std::ranges::copy_if(results.gaps, std::back_inserter(total_.gaps), &Gap::damaged);
  std::ranges::move(results.notes, std::back_inserter(total_.notes));
  sort_unique(total_.notes, std::identity{});
}

Results Combiner::finish() const {
  Results results = total_;
  std::ranges::sort(results.traces);
  sort_unique(results.gaps, [](const Gap& gap) {
    return std::tie(gap.file, gap.offset_bytes, gap.begin, gap.end, gap.cpu, gap.cause);
  });
  for (const auto& [name, part] : parts_) {
    Table& table = results.tables.emplace_back(part.table);
    for (const auto& [key, row] : part.by_key) table.rows.push_back(row);
    table.sort();
  }
  return results;
}

}  // namespace tracebraid
