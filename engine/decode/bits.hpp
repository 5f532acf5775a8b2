#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <tracebraid/types.hpp>

namespace tracebraid {

inline constexpr ByteOrder native_order =
    std::endian::native == std::endian::little ? ByteOrder::little : ByteOrder::big;

/// How many readable bytes follow the data in every buffer that fields are read from.
inline constexpr std::size_t padding_bytes = 32;

template <std::unsigned_integral T>
T load(const void* bytes, ByteOrder order) {
  T value = 0;
  std::memcpy(&value, bytes, sizeof value);
  if (order == native_order) return value;
  return static_cast<T>(__builtin_bswap64(value) >> (64 - 8 * sizeof(T)));
}

/// `alignment` is a power of two.
constexpr std::uint64_t align_up(std::uint64_t position, std::uint64_t alignment) {
  return (position + alignment - 1) & ~(alignment - 1);
}

/// `width` is 1 to 64.
constexpr std::uint64_t low_mask(unsigned width) { return ~std::uint64_t{0} >> (64 - width); }

constexpr std::uint64_t sign_extend(std::uint64_t value, unsigned width) {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value << (64 - width)) >> (64 - width));
}

/// Reads 1 to 64 bits from anywhere in a padded buffer.
inline std::uint64_t load_bits(const std::uint8_t* data, std::uint64_t position_bits, unsigned width, ByteOrder order) {
  const std::uint8_t* const first = data + (position_bits / 8);
  const auto skipped = static_cast<unsigned>(position_bits % 8);
  const auto word = load<std::uint64_t>(first, order);
  const bool spills = skipped + width > 64;
  if (order == ByteOrder::little) {
    return (word >> skipped | (spills ? std::uint64_t{first[8]} << (64 - skipped) : 0)) & low_mask(width);
  }
  return (word << skipped | (spills ? std::uint64_t{first[8]} >> (8 - skipped) : 0)) >> (64 - width);
}

/// Rebuilds a clock value from its low bits. A tracer writes the whole value whenever those could wrap twice, so a
/// step backwards means exactly one wrap.
constexpr std::uint64_t extend_counter(std::uint64_t previous, std::uint64_t low_bits, std::uint64_t mask) {
  return previous + ((low_bits - previous) & mask);
}

}  // namespace tracebraid
