#include "readers/ltt/marker_format.hpp"

#include <fmt/core.h>

#include <bit>

#include "engine/decode/layout.hpp"

namespace tracebraid::ltt {
namespace {

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

struct Conversion {
  char letter = '\0';
  unsigned size_bytes = 0;
  bool is_network = false;

  [[nodiscard]] bool is_integer() const { return std::string_view{"diuoxXcp"}.find(letter) != std::string_view::npos; }
};

/// The length and the letter. The letter is consumed whatever it is, as LTTV does.
Conversion take_conversion(std::string_view& text, const Machine& machine, bool is_stored_type) {
  Conversion conversion{.size_bytes = machine.int_bytes};
  while (is_stored_type && take(text, "n")) conversion.is_network = true;
  const std::array<std::pair<std::string_view, unsigned>, 12> lengths{{{"ll", 8},
                                                                       {"hh", 1},
                                                                       {"L", 8},
                                                                       {"h", 2},
                                                                       {"l", machine.long_bytes},
                                                                       {"z", machine.size_t_bytes},
                                                                       {"Z", machine.size_t_bytes},
                                                                       {"t", machine.pointer_bytes},
                                                                       {"1", 1},
                                                                       {"2", 2},
                                                                       {"4", 4},
                                                                       {"8", 8}}};
  for (const auto& [spelling, size_bytes] : lengths) {
    if (take(text, spelling)) {
      conversion.size_bytes = size_bytes;
      break;
    }
  }
  if (text.empty()) return conversion;
  conversion.letter = text.front();
  text.remove_prefix(1);
  if (conversion.letter == 'c') conversion.size_bytes = 1;
  if (conversion.letter == 'p') conversion.size_bytes = machine.pointer_bytes;
  return conversion;
}

FieldType field_of(std::string name, const Conversion& stored, const Conversion& printed, const Machine& machine) {
  if (printed.letter == 's') return string_type(std::move(name));
  FieldType field = machine.integer(std::move(name), stored.size_bytes, stored.letter == 'd' || stored.letter == 'i');
  if (stored.is_network) field.byte_order = ByteOrder::big;
  if (printed.letter == 'x' || printed.letter == 'X' || printed.letter == 'p') field.base = 16;
  if (printed.letter == 'o') field.base = 8;
  return field;
}

}  // namespace

Padding Padding::declared(unsigned alignment, bool is_uncapped) {
  if (alignment == 0) return {1};
  if (!std::has_single_bit(alignment) || alignment > 16)
    throw DecodeError{fmt::format("an alignment of {} is impossible", alignment)};
  return {is_uncapped ? 8 : alignment};
}

FieldType Machine::integer(std::string name, unsigned size_bytes, bool is_signed) const {
  if (!std::has_single_bit(size_bytes) || size_bytes > 8)
    throw Error{fmt::format("\"{}\" cannot be {} bytes wide", name, size_bytes)};
  FieldType type = integer_type(std::move(name), size_bytes, is_signed, order);
  type.alignment_bits = 8 * padding.for_size(size_bytes);
  return type;
}

FieldType parse_marker_format(std::string_view format, const Machine& machine) {
  std::vector<FieldType> fields;
  std::string name;
  bool name_is_complete = false;
  Conversion stored;
  while (!format.empty()) {
    if (take(format, "##") || take(format, "%%")) continue;
    if (take(format, "#")) {
      stored = take_conversion(format, machine, true);
      name_is_complete = !name.empty();
    } else if (take(format, "%")) {
      format.remove_prefix(std::min(format.size(), format.find_first_not_of("-+ #0123456789")));
      const Conversion printed = take_conversion(format, machine, false);
      if (printed.letter == 's' || printed.is_integer()) {
        fields.push_back(field_of(name.empty() ? fmt::format("field {}", fields.size() + 1) : name,
                                  stored.is_integer() ? stored : printed, printed, machine));
      }
      name.clear();
      name_is_complete = false;
      stored = {};
    } else {
      name_is_complete |= format.front() == ' ' && !name.empty();
      if (!name_is_complete && format.front() != ' ') name += format.front();
      format.remove_prefix(1);
    }
  }
  return structure_type(std::move(fields));
}

}  // namespace tracebraid::ltt
