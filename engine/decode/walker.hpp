#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tracebraid/error.hpp>
#include <tracebraid/value.hpp>

#include "engine/decode/bits.hpp"
#include "engine/support/limits.hpp"

namespace tracebraid {

/// Bytes that are not what their type says.
class DecodeError : public Error {
 public:
  explicit DecodeError(const std::string& cause, std::uint64_t position = 0, bool ran_past_end = false)
      : Error{cause}, position_bits{position}, past_end{ran_past_end} {}

  std::uint64_t position_bits;  ///< From the start of the block.
  bool past_end;
};

/// An event type's own slots count up from 0. Those of scopes that types share count down from the top.
using Slots = std::array<std::uint64_t, 2 * limits::slots.most>;

/// Steps through fields of any type in a padded buffer. It never reads past `end`: it throws `DecodeError`.
struct Walker {
  const std::uint8_t* data = nullptr;
  std::uint64_t position = 0;  ///< This and the next two are in bits from `data`.
  std::uint64_t end = 0;
  std::uint64_t event_start = 0;
  std::uint64_t* slots = nullptr;
  std::uint64_t empty_elements = 0;

  void advance(std::uint64_t bits) {
    if (bits > end - position) [[unlikely]] {
      fail_past_end();
    }
    position += bits;
  }
  void align(std::uint64_t alignment_bits) { advance(-position & (alignment_bits - 1)); }

  /// An integer, a boolean or a bit array.
  std::uint64_t integer(const FieldType& type) {
    align(type.alignment_bits);
    std::uint64_t value = 0;
    if (type.size_bits == 0 || type.bits_reversed) [[unlikely]] {
      value = unusual_integer(type);
    } else {
      const std::uint64_t first = position;
      advance(type.size_bits);
      value = load_bits(data, first, type.size_bits, type.byte_order);
      if (type.is_signed) value = sign_extend(value, type.size_bits);
    }
    if (type.saved_slot != FieldType::no_slot) slots[type.saved_slot] = value;
    return value;
  }
  double real(const FieldType& type);
  /// The bytes of a blob, or of a string up to its first zero code unit.
  std::string_view bytes(const FieldType& type);
  /// A string that a zero byte ends, from a byte boundary.
  std::string_view terminated_string();

  void skip(const FieldType& type);
  void visit(const FieldType& type, FieldVisitor& visitor);
  void skip_elements(const FieldType& element, std::uint64_t count);

  struct Elements {
    std::uint64_t count = 0;
    std::uint64_t resume = 0;  ///< If not 0, the contents lie elsewhere, and the next field starts here.
  };
  /// Moves to the first element of an array, or the first byte of a string or blob.
  Elements open(const FieldType& type);
  /// What a variant or optional holds here; null for an absent optional.
  [[nodiscard]] const FieldType* selected(const FieldType& type) const;

 private:
  [[noreturn]] void fail_past_end() const;
  std::uint64_t unusual_integer(const FieldType& type);
  void close(const FieldType& type, const Elements& elements);
  void count_empty(std::uint64_t count);
  void walk_contents(const FieldType& type, FieldVisitor* visitor);
  void walk(const FieldType& type, FieldVisitor* visitor);
};

/// The text of a string field as UTF-8.
std::string to_utf8(std::string_view stored, const FieldType& type);

}  // namespace tracebraid
