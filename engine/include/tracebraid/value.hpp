#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tracebraid/record.hpp>
#include <tracebraid/types.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

class Event;

/// Receives fields in their stored order. What it is handed lasts only for the call.
class FieldVisitor {
 public:
  virtual ~FieldVisitor() = default;

  /// Integers, booleans and bit arrays. A signed value is sign-extended.
  virtual void integer(const FieldType& /*type*/, std::uint64_t /*value*/) {}
  virtual void real(const FieldType& /*type*/, double /*value*/) {}
  /// UTF-16 and UTF-32 arrive as UTF-8. Other text arrives as stored, which need not be valid UTF-8.
  virtual void text(const FieldType& /*type*/, std::string_view /*value*/) {}
  virtual void blob(const FieldType& /*type*/, std::span<const std::uint8_t> /*value*/) {}
  /// These two surround the contents of a structure, an overlay, an array, a variant or an optional.
  virtual void enter(const FieldType& /*type*/) {}
  virtual void leave(const FieldType& /*type*/) {}
};

/// A field of one event, found by name. It lasts as long as the event. `Field` is the fast way to the same values.
///
/// Variants and optionals stand for what they hold. Asking for what a field is not throws `Error`.
class Value {
 public:
  [[nodiscard]] const FieldType& type() const { return *type_; }

  [[nodiscard]] std::int64_t as_signed() const { return static_cast<std::int64_t>(as_unsigned()); }
  [[nodiscard]] std::uint64_t as_unsigned() const;
  [[nodiscard]] double as_real() const;
  [[nodiscard]] std::string as_text() const;
  /// The labels of an enumeration that apply to its value.
  [[nodiscard]] std::vector<std::string_view> labels() const;

  /// The number of elements of an array.
  [[nodiscard]] std::uint64_t size() const;
  Value operator[](std::uint64_t index) const;
  Value operator[](std::string_view member) const;

  void visit(FieldVisitor& visitor) const;

 private:
  friend class Event;
  friend struct ValueAccess;
  Value() = default;

  detail::Place place_{};  ///< A copy, because an `Event` is often a temporary.
  const FieldType* type_ = nullptr;
  std::uint64_t position_bits_ = 0;
  std::uint64_t end_bits_ = 0;
  std::vector<std::uint64_t> slots_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
