#include "tools/shared/fields/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::tools {
namespace {

using Types = std::span<const EventType* const>;

/// Appends each field of the types that is not there yet, with its scope if its bare name means something else.
void add_all_fields(Types types, std::set<std::string>& taken, std::vector<std::string>& columns) {
  for (const EventType* type : types) {
    for (const Scope scope : {Scope::payload, Scope::context, Scope::common_context}) {
      if (type->scope(scope) == nullptr) continue;
      for (const FieldType& field : type->scope(scope)->members) {
        if (field.hidden) continue;
        const bool is_clear = !is_leading(field.name) && type->find(field.name) == &field;
        const std::string prefix = scope == Scope::payload ? "$payload." : "$ctx.";
        std::string column = is_clear ? field.name : prefix + field.name;
        if (taken.insert(column).second) columns.push_back(std::move(column));
      }
    }
  }
}

std::string hint_for(const std::string& column, Types chosen) {
  if (column == "tid" || column == "pid" || column == "comm") return "; --with-thread adds the current thread";
  std::vector<std::string> names;
  for (const EventType* type : chosen) std::ranges::move(type->field_names(), std::back_inserter(names));
  const std::string near = suggestion(column, names);
  return near.empty() && chosen.size() == 1 ? fmt::format("; it has: {}", fmt::join(names, ", ")) : near;
}

}  // namespace

bool is_leading(std::string_view column) {
  return column == "time_ns" || column == "time_ticks" || column == "cpu" || column == "name";
}

std::vector<std::string> expand_columns(Types chosen, const std::vector<std::string>& named, std::string_view option,
                                        bool is_narrowed) {
  std::vector<std::string> columns;
  std::set<std::string> taken{named.begin(), named.end()};
  for (const std::string& column : named) {
    const auto has_it = [&column](const EventType* type) { return type->find(column) != nullptr; };
    if (column == "*") {
      add_all_fields(chosen, taken, columns);
    } else if (is_leading(column) || column == whole_payload || chosen.empty() || std::ranges::any_of(chosen, has_it)) {
      columns.push_back(column);
    } else {
      throw UsageError{fmt::format(R"({}: no {}event has a field "{}"{})", option, is_narrowed ? "chosen " : "", column,
                                   hint_for(column, chosen))};
    }
  }
  return columns;
}

}  // namespace tracebraid::tools
