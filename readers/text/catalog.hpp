#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tracebraid/types.hpp>
#include <vector>

#include "readers/text/quirks.hpp"
#include "readers/text/values.hpp"

namespace tracebraid::text {

/// Which common fields a line shows.
struct Context {
  FlagForm flag_form = FlagForm::none;
  bool has_tid = false;

  auto operator<=>(const Context&) const = default;
};

/// The name and the fields that some lines have in common. Each shape becomes an event type.
struct Shape {
  /// Where its fields come from, if not from the wording of that index.
  static constexpr int from_pairs = -1;
  static constexpr int from_whole_text = -2;

  std::string event;
  Context context;
  int source = from_pairs;
  std::vector<FieldFormat> fields;
  /// Its lines lack a field that the event is known to have, or hold a value that does not fit one. They are kept
  /// apart, so that they do not change the types of the sound lines.
  bool is_odd = false;
  std::uint16_t id = 0;

  /// Grows whenever a field's format is widened.
  [[nodiscard]] unsigned revision() const;
};

/// The shapes of one file. It is safe to share between threads.
///
/// Text declares no types, so a field's format is the narrowest that all its values fit, which only the whole file
/// shows. Chunks are parsed with what is known so far. A chunk that stored a shape which was later widened is parsed
/// again. A format is widened only past one that some value does not fit, so the final types do not depend on the
/// order in which the chunks came.
///
/// In the same way, only the whole file shows what an odd line of a vital event is. If any line of that event is whole,
/// the odd one is damaged. If none is, it has a wording that we do not know, and is kept.
class Catalog {
 public:
  /// A shape as a chunk first stored it.
  struct Use {
    std::uint16_t id;
    unsigned revision;
  };

  struct Types {
    std::vector<EventType> types;      ///< By name.
    std::vector<std::uint32_t> index;  ///< For each shape's id, its place in `types`.
  };

  /// The shape with these names, with its id and its present formats. Nothing if the event's keys vary so much that
  /// they are data, and its lines are kept as text; or if it is a shape of damaged lines. Throws `Error` past the limit
  /// on types.
  std::optional<Shape> add(const Shape& shape);
  /// Whether the event has been seen, but never with this shape.
  [[nodiscard]] bool is_unusual(const Shape& shape) const;
  [[nodiscard]] bool has_event(const std::string& event) const;
  [[nodiscard]] bool is_kept_as_text(const std::string& event) const;
  void widen(std::uint16_t id, std::size_t field, Format format);

  [[nodiscard]] bool is_current(Use use) const;
  [[nodiscard]] Types types(const Quirks& quirks) const;

 private:
  struct Event {
    std::map<std::string, std::uint16_t> shapes;  ///< By a text made of all that sets one apart.
    std::size_t key_lists = 0;
    bool is_kept_as_text = false;
    bool refuses_odd_lines = false;
  };

  [[nodiscard]] bool is_retired(const Shape& shape) const;

  mutable std::mutex mutex_;
  std::map<std::string, Event> events_;
  std::vector<Shape> shapes_;
};

}  // namespace tracebraid::text
