#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

/// Numbers are most of what `print` writes, so their digits are put together eight at a time, in one word.
/// Each `write_` function returns the end of its text, and may scribble on the eight bytes after it.
namespace tracebraid::tools {

/// The room that any of them needs.
inline constexpr std::size_t most_number_bytes = 32;

constexpr std::uint64_t in_each_byte(unsigned value) { return 0x0101'0101'0101'0101U * value; }

/// Writes a word's lowest byte first.
inline char* write_word(char* out, std::uint64_t word, unsigned count) {
  if constexpr (std::endian::native == std::endian::big) word = __builtin_bswap64(word);
  std::memcpy(out, &word, sizeof word);
  return out + count;
}

/// The digits of each number below 10^4, one in each byte, the first in the lowest.
inline constexpr auto four_digits = [] {
  std::array<std::uint32_t, 10'000> all{};
  for (std::uint32_t value = 0; value < all.size(); ++value)
    all[value] = value / 1000 | (value / 100 % 10) << 8U | (value / 10 % 10) << 16U | (value % 10) << 24U;
  return all;
}();

/// The same for a number below 10^8.
[[gnu::always_inline]] inline std::uint64_t eight_digits(std::uint64_t value) {
  const auto narrow = static_cast<std::uint32_t>(value);
  return four_digits[narrow / 10'000] | std::uint64_t{four_digits[narrow % 10'000]} << 32U;
}

inline char* write_eight_digits(char* out, std::uint64_t value) {
  return write_word(out, eight_digits(value) + in_each_byte('0'), 8);
}

/// A number below 10^9, with zeros in front.
inline char* write_nine_digits(char* out, std::uint32_t value) {
  *out = static_cast<char>('0' + (value / 100'000'000));
  return write_eight_digits(out + 1, value % 100'000'000);
}

/// A number below 10^8, without zeros in front.
[[gnu::always_inline]] inline char* write_short_decimal(char* out, std::uint64_t value) {
  const std::uint64_t digits = eight_digits(value);
  const auto zeros = static_cast<unsigned>(std::countr_zero(digits | std::uint64_t{1} << 56U)) / 8;
  return write_word(out, (digits + in_each_byte('0')) >> (8 * zeros), 8 - zeros);
}

[[gnu::always_inline]] inline char* write_decimal(char* out, std::uint64_t value) {
  constexpr std::uint64_t group = 100'000'000;
  if (value < group) return write_short_decimal(out, value);
  if (value < group * group) return write_eight_digits(write_short_decimal(out, value / group), value % group);
  out = write_eight_digits(write_short_decimal(out, value / (group * group)), value / group % group);
  return write_eight_digits(out, value % group);
}

[[gnu::always_inline]] inline char* write_decimal(char* out, std::int64_t value) {
  *out = '-';
  const auto bits = static_cast<std::uint64_t>(value);
  return write_decimal(out + (value < 0 ? 1 : 0), value < 0 ? -bits : bits);
}

/// Without zeros in front. `ten` is 'a' or 'A'.
[[gnu::always_inline]] inline char* write_hex(char* out, std::uint64_t value, char ten) {
  const auto letters = [ten](std::uint64_t half) {
    half = (half >> 16U | half << 32U) & 0x0000'FFFF'0000'FFFFU;
    half = (half >> 8U | half << 16U) & 0x00FF'00FF'00FF'00FFU;
    half = (half >> 4U | half << 8U) & in_each_byte(0x0F);
    const std::uint64_t over_nine = (half + in_each_byte(6)) >> 4U & in_each_byte(1);
    return half + in_each_byte('0') + (over_nine * static_cast<unsigned>(ten - '9' - 1));
  };
  const auto zeros = static_cast<unsigned>(std::countl_zero(value | 1U)) / 4;
  value <<= 4 * zeros;
  write_word(write_word(out, letters(value >> 32U), 8), letters(value & 0xFFFF'FFFFU), 8);
  return out + 16 - zeros;
}

}  // namespace tracebraid::tools
