#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tracebraid/event.hpp>
#include <tracebraid/kernel/facts.hpp>
#include <vector>

namespace tracebraid::kernel {

using IntegerField = Field<std::optional<std::int64_t>>;
using BoundInteger = BoundField<std::optional<std::int64_t>>;
using TextField = Field<std::optional<std::string_view>>;

/// One way in which a tracer states a fact.
struct Phrase {
  Fact fact;
  /// Event names, without the `system:` that perf puts in front. One `*` in each stands for any text.
  std::string_view events;
  /// `part=field|field`, with `?` after a part that may be missing. A part may instead be a constant: `part:text`.
  std::string_view parts;
  /// LTT 2.2 packs several facts into one event type, told apart by `event_sub_id`.
  std::optional<std::int64_t> sub_id{};
};

/// The event types of one trace that use one phrase.
struct Wording {
  const Phrase* phrase = nullptr;
  std::vector<const EventType*> types;
  std::vector<std::string> stems;  ///< What the `*` stood for, for each type.

  // A part that the phrase lacks gives a field that is always absent.
  [[nodiscard]] IntegerField integer(std::string_view part) const;
  [[nodiscard]] TextField text(std::string_view part) const;
  [[nodiscard]] std::string_view constant(std::string_view part) const;
  /// The part's type in one of `types`, or null.
  [[nodiscard]] const FieldType* type_of(const EventType& type, std::string_view part) const;
};

struct Translation {
  std::vector<Wording> wordings;
  std::vector<std::string> complaints;  ///< About events that we know by name, but cannot read.
};

Translation translate(const Trace& trace);
/// Whether it has any event that we know by name.
bool is_kernel_trace(const Trace& trace);

/// The fields in which an event names its own thread.
inline constexpr std::array<std::string_view, 2> own_tid_paths{"$ctx.tid", "common_pid"};

}  // namespace tracebraid::kernel
