#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>
#include <string_view>

#include "tools/export/fields.hpp"
#include "tools/shared/fields/digits.hpp"

namespace tracebraid::tools::perfetto {

/// Writes protobuf's fields where the caller has made room, and may scribble on the eight bytes after them.
///
/// It is for the packets that nearly all of an export consists of. A `Message` is several times slower: it appends byte
/// by byte, and moves each nested message once it knows its size. All is forced inline, so that `next` stays in a
/// register.
class Encoder {
 public:
  using Wire = protozero::pbf_wire_type;

  explicit Encoder(char* start) : next{start} {}

  /// Of a one-byte tag and a number.
  static std::size_t prefix_bytes(std::uint64_t number) {
    return number < 128 ? 2 : 1 + static_cast<std::size_t>(protozero::length_of_varint(number));
  }

  [[gnu::always_inline]] void put_varint(std::uint64_t value) {
    if (value < 128) [[likely]] {
      *next++ = static_cast<char>(value);
    } else if (value < 128 * 128) {
      *next++ = static_cast<char>(value | 0x80U);
      *next++ = static_cast<char>(value >> 7U);
    } else {
      next += protozero::add_varint_to_buffer(next, value);
    }
  }
  [[gnu::always_inline]] void put_tag(Number field, Wire wire) { put_varint(field << 3U | static_cast<Number>(wire)); }
  [[gnu::always_inline]] void put_number(Number field, std::uint64_t value) {
    put_tag(field, Wire::varint);
    put_varint(value);
  }
  /// What stands before a string or a nested message.
  [[gnu::always_inline]] void put_length(Number field, std::size_t size_bytes) {
    put_tag(field, Wire::length_delimited);
    put_varint(size_bytes);
  }

  /// For a number whose length cannot be predicted: seven bits go to each byte of a word at once, without a branch.
  [[gnu::always_inline]] void put_long_number(Number field, std::uint64_t value) {
    put_tag(field, Wire::varint);
    std::uint64_t word = (value & 0x0FFF'FFFFU) | (value & 0x00FF'FFFF'F000'0000U) << 4U;
    word = (word & 0x0000'3FFF'0000'3FFFU) | (word & 0x0FFF'C000'0FFF'C000U) << 2U;
    word = (word & 0x007F'007F'007F'007FU) | (word & 0x3F80'3F80'3F80'3F80U) << 1U;
    write_word(next, word | in_each_byte(0x80), 8);
    next[8] = static_cast<char>(value >> 56U | 0x80U);
    const unsigned last = last_byte_by_top_bit[std::bit_width(value | 1U) - 1];
    next[last] = static_cast<char>(value >> (7 * last));
    next += last + 1;
  }

  [[gnu::always_inline]] void put_bytes(Number field, std::string_view bytes) {
    put_length(field, bytes.size());
    next = std::ranges::copy(bytes, next).out;
  }

  /// The fields that say whose sequence a packet is of.
  [[gnu::always_inline]] void put_sequence(std::uint32_t machine) {
    put_number(packet::sequence_id, machine + 1);
    if (machine != 0) put_number(packet::machine_id, machine);
  }

  char* next;

 private:
  static constexpr auto last_byte_by_top_bit = [] {
    std::array<std::uint8_t, 64> table{};
    for (std::size_t bit = 0; bit < table.size(); ++bit) table[bit] = static_cast<std::uint8_t>(bit / 7);
    return table;
  }();
};

}  // namespace tracebraid::tools::perfetto
