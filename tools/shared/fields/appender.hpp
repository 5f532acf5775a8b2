#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>

#include "tools/shared/fields/digits.hpp"

namespace tracebraid::tools {

/// Text that is written very often. It is padded, so that it can be copied in whole strides.
class Literal {
 public:
  static constexpr std::size_t stride_bytes = 32;

  explicit Literal(std::string_view text = {}) : padded_{text}, size_{text.size()} {
    padded_.append(stride_bytes, '\0');
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Returns the end of the text. There must be room for one stride more.
  [[gnu::always_inline]] char* write(char* out) const {
    const char* const from = padded_.data();
    const std::size_t size = size_;
    std::memcpy(out, from, stride_bytes);
    for (std::size_t at = stride_bytes; at < size; at += stride_bytes) std::memcpy(out + at, from + at, stride_bytes);
    return out + size;
  }

 private:
  std::string padded_;
  std::size_t size_;
};

/// Appends to a string through a bare pointer, which is several times faster than the string's own `append`.
/// The string is whole again once this is destroyed.
class Appender {
 public:
  explicit Appender(std::string& text) : text_{&text}, next_{text.data() + text.size()}, end_{next_} {}
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  ~Appender() { text_->resize(size()); }

  /// Makes room, and returns where it starts. `commit` then says where the new text ends.
  [[gnu::always_inline]] char* reserve(std::size_t count) {
    if (count > static_cast<std::size_t>(end_ - next_)) [[unlikely]] {
      grow(count);
    }
    return next_;
  }
  void commit(char* end) { next_ = end; }

  [[gnu::always_inline]] void operator+=(char letter) {
    *reserve(1) = letter;
    ++next_;
  }
  [[gnu::always_inline]] void operator+=(std::string_view text) {
    commit(std::copy_n(text.data(), text.size(), reserve(text.size())));
  }
  [[gnu::always_inline]] void operator+=(const Literal& text) {
    commit(text.write(reserve(text.size() + Literal::stride_bytes)));
  }
  /// Takes `std::int64_t` or `std::uint64_t`.
  template <class Integer>
  void decimal(Integer value) {
    commit(write_decimal(reserve(most_number_bytes), value));
  }

  /// Removes and returns all the text so far.
  std::string take() {
    std::string taken{text_->data(), size()};
    next_ = text_->data();
    return taken;
  }

 private:
  [[gnu::noinline]] void grow(std::size_t count) {
    const std::size_t used = size();
    text_->resize(used + count + std::clamp<std::size_t>(used, 64, 1U << 13));
    next_ = text_->data() + used;
    end_ = text_->data() + text_->size();
  }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(next_ - text_->data()); }

  std::string* text_;
  char* next_;
  char* end_;
};

}  // namespace tracebraid::tools
