#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)

namespace tracebraid {

/// Appends JSON to a string, piece by piece, and puts in the commas. The caller may empty the string at any time, so a
/// document of any size can be streamed. It is for the caller to balance objects and arrays.
class JsonWriter {
 public:
  enum class Spacing : std::uint8_t { compact, spaced };

  explicit JsonWriter(std::string& out, Spacing spacing = Spacing::compact) : out_{&out}, spacing_{spacing} {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);
  /// Starts the next key or element on a new line.
  JsonWriter& on_new_line(int indent) {
    indent_ = indent;
    return *this;
  }

  JsonWriter& null() { return raw("null"); }
  /// Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& value(std::string_view text);
  /// With a point or an exponent, so that it reads back as a real. Null unless it is finite.
  JsonWriter& value(double number);
  template <std::integral T>
  JsonWriter& value(T number) {
    if constexpr (std::same_as<T, bool>) {
      return raw(number ? "true" : "false");
    } else if constexpr (std::signed_integral<T>) {
      return integer(std::int64_t{number});
    } else {
      return integer(std::uint64_t{number});
    }
  }
  template <class T>
  JsonWriter& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : null();
  }
  /// A value that is JSON already.
  JsonWriter& raw(std::string_view json);

  template <class T>
  JsonWriter& member(std::string_view name, const T& content) {
    return key(name).value(content);
  }
  template <class Items>
  JsonWriter& array(const Items& items) {
    begin_array();
    for (const auto& item : items) value(item);
    return end_array();
  }

 private:
  JsonWriter& integer(std::int64_t number);
  JsonWriter& integer(std::uint64_t number);
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  void separate();

  std::string* out_;
  Spacing spacing_;
  bool follows_value_ = false;
  int indent_ = -1;
};

}  // namespace tracebraid

#pragma GCC visibility pop
