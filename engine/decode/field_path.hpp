#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tracebraid/event.hpp>
#include <vector>

#include "engine/decode/layout.hpp"

namespace tracebraid {

/// The way from the start of an event to one of its fields.
struct detail::FieldPath {
  std::string text;
  Scope scope = Scope::payload;
  const FieldType* type = nullptr;

  /// The part of the way that is the same in every event ends at `branch`.
  Layout prefix;
  const FieldType* branch = nullptr;
  /// From there: the index of a member, an element or an option at each level.
  std::vector<std::uint64_t> turns;
};

/// Nothing if the type has no such field.
std::optional<detail::FieldPath> find_path(const EventType& type, std::string_view text);

/// A walker at the start of an event, or of its block's fields.
Walker walker_at(const Event& event, Scope scope, Slots& slots);

/// Moves a walker from the start of a compound field to one of its parts. Null if this event lacks that part.
const FieldType* enter(Walker& walker, const FieldType& type, std::uint64_t index);

/// Moves a walker from `walker_at` to the field. False if this event lacks it.
bool follow(Walker& walker, const detail::FieldPath& path);

/// "has no field "x"; it has: a, b".
std::string lacks_field(const EventType& type, std::string_view path);

}  // namespace tracebraid
