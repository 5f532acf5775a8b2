#include "engine/results/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "engine/results/saved_format.hpp"

namespace tracebraid {
namespace {

using Settings = std::map<std::string, std::string>;

std::string quoted_value(const Settings& settings, const std::string& name) {
  return settings.contains(name) ? '"' + settings.at(name) + '"' : "not set";
}

/// Such a setting changes every table, not only those of one hook.
bool chooses_events(const std::string& name) {
  return name == saved::selected_events || name == saved::selecting_conditions || name.find('.') == std::string::npos;
}

/// A sum has the release of its oldest part, so one that claims 0.1.0 may hold later runs too.
bool may_differ_in_release(const Results& one, const Results& other) {
  return one.release != other.release || (one.release.empty() && std::max(one.runs, other.runs) > 1);
}

std::string common_hooks(const Settings& earlier, const Settings& later) {
  if (!earlier.contains("hooks") || !later.contains("hooks")) return "";
  auto hooks = split(earlier.at("hooks"), " ");
  const auto others = split(later.at("hooks"), " ");
  std::erase_if(hooks, [&others](const std::string& hook) { return std::ranges::find(others, hook) == others.end(); });
  return fmt::to_string(fmt::join(hooks, " "));
}

/// One may have been given from another folder, and so be longer.
bool may_be_same_path(const std::string& one, const std::string& other) {
  const auto ends = [](const std::string& path, std::string_view end) {
    while (end.starts_with("./") || end.starts_with("../")) end.remove_prefix(end.find('/') + 1);
    return path == end || path.ends_with("/" + std::string{end});
  };
  return one == other || ends(one, other) || ends(other, one);
}

}  // namespace

Settings common_settings(const Results& earlier, const Results& later) {
  if (earlier.counts_ticks != later.counts_ticks)
    throw Error{"only one of them counts ticks in place of time; give the clock's rate with --clock-frequency"};
  // A later release runs more hooks by default, and its hooks have more options.
  const bool may_have_more = may_differ_in_release(earlier, later);
  const Settings& ours = earlier.settings;
  const Settings& theirs = later.settings;
  const std::string hooks = common_hooks(ours, theirs);
  if (quoted_value(ours, "hooks") != quoted_value(theirs, "hooks") && (!may_have_more || hooks.empty())) {
    throw Error{fmt::format("it was made with the hooks {}, and the others with {}", quoted_value(theirs, "hooks"),
                            quoted_value(ours, "hooks"))};
  }
  Settings all = ours;
  all.insert(theirs.begin(), theirs.end());
  Settings common;
  for (const auto& [name, value] : all) {
    const bool is_in_both = ours.contains(name) && theirs.contains(name);
    if (name == "hooks") {
      common[name] = hooks;
    } else if (is_in_both && theirs.at(name) == value) {
      common[name] = value;
    } else if (!is_in_both && value.empty() && !chooses_events(name)) {
      continue;  // An option that is left empty does what a build without it did.
    } else if (is_in_both || !may_have_more || chooses_events(name)) {
      throw Error{fmt::format("its option {} is {}, and that of the others {}", name, quoted_value(theirs, name),
                              quoted_value(ours, name))};
    }
  }
  return common;
}

void require_same_extent(const CoveredRun& earlier, const CoveredRun& later) {
  if (!earlier.range || !later.range || earlier.is_part() == later.is_part()) return;
  const CoveredRun& part = later.is_part() ? later : earlier;
  const CoveredRun& whole = later.is_part() ? earlier : later;
  throw Error{fmt::format(
      "only a range of {} was read, but all of {}. Read both with --begin or --end, or neither; with --begin +0s, a "
      "whole trace counts as a range",
      fmt::join(part.traces, " "), fmt::join(whole.traces, " "))};
}

bool share_events(const CoveredRun& one, const CoveredRun& other) {
  if (!one.recording.empty() && !other.recording.empty()) {
    if (one.recording != other.recording) return false;
    if (!one.span || !other.span) return one.range == other.range;
    return one.span->begin <= other.span->end && other.span->begin <= one.span->end;
  }
  // Release 0.1.0 saved only paths and times. Recordings made at one path differ in their first and last nanosecond.
  if (!one.span || !other.span || (one.span->begin != other.span->begin && one.span->end != other.span->end))
    return false;
  return std::ranges::find_first_of(one.traces, other.traces, may_be_same_path) != one.traces.end();
}

std::vector<ColumnInfo> common_columns(const Table& earlier, const Table& later) {
  if (earlier.keep != later.keep)
    throw Error{fmt::format("its table \"{}\" keeps {} cases, and that of the others {}", later.name, later.keep,
                            earlier.keep)};
  std::vector<ColumnInfo> columns;
  for (const ColumnInfo& column : earlier.columns) {
    const auto index = later.column(column.name);
    if (!index) continue;
    const ColumnInfo& other = later.columns[*index];
    // A plain number may have gained a unit, which only changes how it is shown.
    const bool units_agree = column.unit == other.unit || column.unit == Unit::none || other.unit == Unit::none;
    if (column.combine != other.combine || !units_agree) {
      throw Error{fmt::format(R"(the column "{}" of its table "{}" is of another kind than that of the others)",
                              column.name, later.name)};
    }
    columns.push_back(column.unit == Unit::none ? other : column);
  }
  return columns;
}

void keep_columns(Table& table, const std::vector<ColumnInfo>& columns) {
  if (table.columns == columns) return;
  std::vector<std::size_t> sources;
  for (const ColumnInfo& column : columns) sources.push_back(table.column(column.name).value());
  for (Row& row : table.rows) {
    Row kept;
    kept.reserve(sources.size());
    for (const std::size_t source : sources) kept.push_back(std::move(row[source]));
    row = std::move(kept);
  }
  table.columns = columns;
  std::erase_if(table.order,
                [&table](std::string_view by) { return !table.column(by.substr(by.starts_with('-') ? 1 : 0)); });
}

}  // namespace tracebraid
