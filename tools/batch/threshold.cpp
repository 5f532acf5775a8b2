#include "tools/batch/threshold.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>
#include <tracebraid/error.hpp>
#include <tracebraid/output.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::tools {

std::string Change::row() const {
  std::vector<std::string> values;
  for (const std::string& key : keys) values.push_back(key.substr(key.find('=') + 1));
  return fmt::to_string(fmt::join(values, " "));
}

std::string Change::show(std::optional<double> value) const {
  if (!value) return "-";
  const bool is_whole = *value == std::floor(*value) && std::abs(*value) < 9e18;
  return format_cell(is_whole ? Cell{static_cast<std::int64_t>(*value)} : Cell{*value}, column);
}

std::string Change::relative() const {
  if (!after) return "gone";
  if (!before || (*before == 0 && *after != 0)) return "new";
  return fmt::format("{:+.1f}%", *before == 0 ? 0 : 100 * (*after - *before) / std::abs(*before));
}

Threshold::Threshold(std::string text) : text_{std::move(text)} {
  const auto sign = text_.find_last_of("<>");
  const auto dot = text_.rfind('.', sign);
  if (sign == std::string::npos || dot == std::string::npos)
    fail("expected TABLE[ROW].COLUMN > AMOUNT, such as sched_latency[control-loop].p99_ns > +20%");
  is_upper_ = text_[sign] == '>';
  is_inclusive_ = text_.substr(sign + 1).starts_with('=');
  amount_ = boost::trim_copy(text_.substr(sign + (is_inclusive_ ? 2 : 1)));
  is_relative_ = amount_.starts_with('+') || amount_.starts_with('-');
  if (!is_relative_ && amount_.ends_with('%')) fail("a percentage is a change, and needs its sign: +20% or -20%");
  column_ = boost::trim_copy(text_.substr(dot + 1, sign - dot - 1));
  table_ = boost::trim_copy(text_.substr(0, dot));
  if (const auto bracket = table_.find('['); bracket != std::string::npos) {
    if (!table_.ends_with(']')) fail("expected ] after the row");
    boost::split(selectors_, table_.substr(bracket + 1, table_.size() - bracket - 2), boost::is_any_of(","));
    table_ = boost::trim_copy(table_.substr(0, bracket));
  }
  for (std::string& selector : selectors_) {
    boost::trim(selector);
    std::erase(selector, '"');
  }
}

void Threshold::fail(const std::string& cause) const {
  throw UsageError{fmt::format("threshold \"{}\": {}", text_, cause)};
}

bool Threshold::matches_row(const Change& change) const {
  return std::ranges::all_of(selectors_, [&change](const std::string& selector) {
    return std::ranges::any_of(change.keys, [&selector](const std::string& key) {
      return matches_glob(selector, key.substr(key.find('=') + 1)) ||
             (selector.find('=') != std::string::npos && matches_glob(selector, key));
    });
  });
}

double Threshold::limit_for(const Change& change) const {
  double amount = 0;
  const auto [end, error] =
      std::from_chars(amount_.data() + (amount_.starts_with('+') ? 1 : 0), amount_.data() + amount_.size(), amount);
  const std::string unit = boost::trim_copy(std::string{end});
  const double before = change.before.value_or(0);
  if (error != std::errc{} || !std::isfinite(amount)) fail(fmt::format("\"{}\" is not an amount", amount_));
  if (unit == "%") return before + (std::abs(before) * amount / 100);
  const std::map<std::string, double> byte_units{{"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}};
  if (const auto duration = parse_duration(amount_);
      duration && !unit.empty() && change.column.unit == Unit::nanoseconds) {
    amount = static_cast<double>(duration->count());
  } else if (byte_units.contains(unit) && change.column.unit == Unit::bytes) {
    amount *= byte_units.at(unit);
  } else if (!unit.empty()) {
    fail(fmt::format("\"{}\" is not a unit of the column {}", unit, column_));
  }
  return is_relative_ ? before + amount : amount;
}

bool Threshold::is_passed_by(const Change& change) const {
  const double beyond = (*change.after - limit_for(change)) * (is_upper_ ? 1 : -1);
  return beyond > 0 || (beyond == 0 && is_inclusive_);
}

std::vector<std::string> Threshold::breaches(std::span<const Change> changes) const {
  std::vector<std::string> tables;
  std::vector<std::string> columns;
  std::vector<std::string> rows;
  std::vector<std::string> found;
  bool has_matched = false;
  for (const Change& change : changes) {
    if (tables.empty() || tables.back() != change.table) tables.push_back(change.table);
    if (change.table != table_) continue;
    if (std::ranges::find(columns, change.column.name) == columns.end()) columns.push_back(change.column.name);
    if (change.column.name != column_) continue;
    if (!matches_row(change)) {
      rows.push_back(change.row());
    } else if (change.after && (change.before || !is_relative_)) {
      has_matched = true;
      if (!is_passed_by(change)) continue;
      found.push_back(fmt::format("Past the threshold \"{}\": {} went from {} to {} ({}).", text_,
                                  change.keys.empty() ? column_ : change.row(), change.show(change.before),
                                  change.show(change.after), change.relative()));
    }
  }
  if (columns.empty()) fail(fmt::format("no table \"{}\" has rows to compare{}", table_, suggestion(table_, tables)));
  if (std::ranges::find(columns, column_) == columns.end())
    fail(fmt::format("the table has no figure \"{}\"; it has: {}", column_, fmt::join(columns, ", ")));
  if (!has_matched)
    fail("it matches no row that both results have" + suggestion(selectors_.empty() ? "" : selectors_.front(), rows));
  return found;
}

}  // namespace tracebraid::tools
