#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <charconv>
#include <concepts>
#include <cstring>
#include <string>
#include <string_view>

namespace tracebraid::tools {

/// Appends to a string through a bare pointer, which is several times faster than the string's own `append`.
/// The string is whole again once this is destroyed.
class Appender {
 public:
  explicit Appender(std::string& text) : text_{&text}, next_{text.data() + text.size()}, end_{next_} {}
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  ~Appender() { text_->resize(size()); }

  [[gnu::always_inline]] void operator+=(char letter) { *claim(1) = letter; }
  [[gnu::always_inline]] void operator+=(std::string_view text) {
    std::memcpy(claim(text.size()), text.data(), text.size());
  }

  /// A short string is one move: in libstdc++ and libc++, even an empty one owns that much memory.
  template <std::same_as<std::string> String>
  [[gnu::always_inline]] void operator+=(const String& text) {
    constexpr std::size_t short_size = 16;
    assert(text.capacity() + 1 >= short_size);
    const std::size_t size = text.size();
    const char* const from = text.data();
    if (size > 2 * short_size) {
      *this += std::string_view{text};
      return;
    }
    char* const first = claim(2 * short_size);
    const std::size_t rest = std::max(size, short_size) - short_size;
    std::memcpy(first, from, short_size);
    std::memcpy(first + rest, from + rest, short_size);
    next_ = first + size;
  }

  /// In capitals, without leading zeros.
  void hexadecimal(std::uint64_t value) {
    const auto unused = static_cast<unsigned>(std::countl_zero(value | 1U)) / 4;
    value <<= 4 * unused;
    char* const first = claim(16);
#pragma GCC unroll 8
    for (unsigned byte = 0; byte < 8; ++byte)
      std::memcpy(first + (2 * byte), &hexadecimal_pairs[2 * (value >> (56 - (8 * byte)) & 0xFFU)], 2);
    next_ = first + 16 - unused;
  }

  template <class Integer>
  [[gnu::flatten]] void number(Integer value) {
    constexpr std::size_t most_digits = 20;
    char* const first = claim(most_digits);
    next_ = std::to_chars(first, first + most_digits, value).ptr;
  }
  /// With zeros in front.
  template <std::size_t Count, std::unsigned_integral Integer>
  void digits(Integer value) {
    char* const first = claim(Count);
#pragma GCC unroll 10
    for (std::size_t place = Count; place >= 2; place -= 2, value /= 100)
      std::memcpy(first + place - 2, &pairs[2 * (value % 100)], 2);
    if (Count % 2 != 0) *first = static_cast<char>('0' + value);
  }

  /// Room that the caller must fill.
  [[gnu::always_inline]] char* claim(std::size_t count) {
    if (count > static_cast<std::size_t>(end_ - next_)) [[unlikely]] {
      grow(count);
    }
    next_ += count;
    return next_ - count;
  }

 private:
  static constexpr auto pairs = [] {
    std::array<char, 200> table{};
    for (std::size_t index = 0; index < table.size(); ++index)
      table[index] = static_cast<char>('0' + (index % 2 == 0 ? index / 20 : index / 2 % 10));
    return table;
  }();

  static constexpr auto hexadecimal_pairs = [] {
    std::array<char, 512> table{};
    for (std::size_t index = 0; index < table.size(); ++index)
      table[index] = "0123456789ABCDEF"[index % 2 == 0 ? index / 32 : index / 2 % 16];
    return table;
  }();

  [[gnu::noinline]] void grow(std::size_t count) {
    const std::size_t used = size();
    text_->resize(used + count + std::clamp<std::size_t>(used, 64, 1U << 14));
    next_ = text_->data() + used;
    end_ = text_->data() + text_->size();
  }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(next_ - text_->data()); }

  std::string* text_;
  char* next_;
  char* end_;
};

}  // namespace tracebraid::tools
