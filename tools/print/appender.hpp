#pragma once

#include <algorithm>
#include <array>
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

  template <class Integer>
  void number(Integer value, int base = 10) {
    constexpr std::size_t most_digits = 65;
    char* const first = claim(most_digits);
    next_ = std::to_chars(first, first + most_digits, value, base).ptr;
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
