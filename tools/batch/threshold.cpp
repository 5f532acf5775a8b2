#include "tools/batch/threshold.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <cmath>
#include <tracebraid/error.hpp>
#include <tracebraid/output.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::tools {

Threshold::Threshold(std::string text) : text_{std::move(text)} {
  // Text tables head that column "p99.9".
  const std::string rule = boost::replace_all_copy(text_, ".p99.9", ".p999");
  const auto sign = rule.find_last_of("<>");
  const auto dot = rule.rfind('.', sign);
  if (sign == std::string::npos || dot == std::string::npos)
    fail("expected TABLE[ROW].COLUMN > AMOUNT, such as sched_latency[control-loop].p99_ns > +20%");
  const std::string_view view = rule;
  is_upper_ = rule[sign] == '>';
  is_inclusive_ = view.substr(sign + 1).starts_with('=');
  amount_ = trimmed(view.substr(sign + (is_inclusive_ ? 2 : 1)));
  is_relative_ = amount_.starts_with('+') || amount_.starts_with('-');
  if (!is_relative_ && amount_.ends_with('%')) fail("a percentage is a change, and needs its sign: +20% or -20%");
  column_ = trimmed(view.substr(dot + 1, sign - dot - 1));
  const std::string_view place = trimmed(view.substr(0, dot));
  const auto bracket = place.find('[');
  table_ = trimmed(place.substr(0, bracket));
  if (bracket == std::string::npos) return;
  if (!place.ends_with(']')) fail("expected ] after the row");
  for (const std::string& selector : split(place.substr(bracket + 1, place.size() - bracket - 2), ","))
    std::erase(selectors_.emplace_back(trimmed(selector)), '"');
}

void Threshold::fail(const std::string& cause) const {
  throw UsageError{fmt::format("threshold \"{}\": {}", text_, cause)};
}

bool Threshold::matches_row(const Change& change) const {
  return std::ranges::all_of(selectors_, [&change](const std::string& selector) {
    return std::ranges::any_of(change.keys, [&selector](const auto& key) {
      const auto& [name, value] = key;
      return matches_glob(selector, value) ||
             (selector.find('=') != std::string::npos && matches_glob(selector, name + "=" + value));
    });
  });
}

double Threshold::limit_for(const Change& change) const {
  double amount = 0;
  const auto [end, error] =
      std::from_chars(amount_.data() + (amount_.starts_with('+') ? 1 : 0), amount_.data() + amount_.size(), amount);
  const std::string unit{trimmed(end)};
  const double before = change.before.figure.value_or(0);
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

bool Threshold::is_exceeded_by(const Change& change) const {
  const double beyond = (*change.after.amount() - limit_for(change)) * (is_upper_ ? 1 : -1);
  return beyond > 0 || (beyond == 0 && is_inclusive_);
}

/// For the latest of the verdict's excesses.
void Threshold::note_if_worst(const Change& change, Verdict& verdict) const {
  const double sign = is_upper_ ? 1 : -1;
  if (verdict.worst != nullptr && sign * *change.after.amount() <= sign * *verdict.worst->after.amount()) return;
  verdict.worst = &change;
  verdict.worst_excess = verdict.excesses.back();
}

/// Text tables leave out a column's `_ns`, so a rule may too.
std::string Threshold::column_among(std::span<const Change> changes) const {
  std::vector<std::string> tables;
  std::vector<std::string> columns;
  for (const Change& change : changes) {
    if (tables.empty() || tables.back() != change.table) tables.push_back(change.table);
    if (change.table == table_ && std::ranges::find(columns, change.column.name) == columns.end())
      columns.push_back(change.column.name);
  }
  if (columns.empty()) fail(fmt::format("no table \"{}\" has rows to compare{}", table_, suggestion(table_, tables)));
  for (const std::string& name : {column_, column_ + "_ns"}) {
    if (std::ranges::find(columns, name) != columns.end()) return name;
  }
  fail(fmt::format("the table has no figure \"{}\" on both sides; it has: {}", column_, fmt::join(columns, ", ")));
}

Verdict Threshold::judge(std::span<const Change> changes, bool tells_earlier_figure) const {
  const std::string column = column_among(changes);
  std::vector<std::string> other_rows;
  Verdict verdict;
  bool has_judged = false;
  for (const Change& change : changes) {
    if (change.table != table_ || change.column.name != column) continue;
    if (!matches_row(change)) {
      other_rows.push_back(change.row());
      continue;
    }
    const std::string subject = change.keys.empty() ? column : change.row();
    if (!change.after.amount() || (is_relative_ && !change.before.amount())) {
      // A figure that was never there, such as the p99 of no samples, has not changed.
      if (change.before.figure || change.after.figure)
        verdict.unknowns.push_back(fmt::format(
            "The threshold \"{}\" cannot be judged for {}: one side does not know the figure.", text_, subject));
      continue;
    }
    has_judged = true;
    if (is_exceeded_by(change)) {
      const std::string figure = change.show(change.after.figure);
      const std::string what =
          tells_earlier_figure
              ? fmt::format("went from {} to {} ({})", change.show(change.before.figure), figure, change.relative())
              : "has " + figure;
      verdict.excesses.push_back(fmt::format("The threshold \"{}\" is exceeded: {} {}.", text_, subject, what));
      note_if_worst(change, verdict);
    } else if (!change.after.has_row && !selectors_.empty()) {
      verdict.notes.push_back(fmt::format("For the threshold \"{}\", {} is gone, and counts as 0.", text_, subject));
    }
  }
  if (!has_judged && verdict.unknowns.empty())
    fail("it matches no figure of either side" + suggestion(selectors_.empty() ? "" : selectors_.front(), other_rows));
  return verdict;
}

}  // namespace tracebraid::tools
