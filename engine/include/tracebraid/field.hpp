#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tracebraid/types.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

class Event;

namespace detail {

struct FieldPath;

/// How to read one field of one event type.
struct Accessor {
  std::uint64_t mask = 0;  ///< Non-zero for a number that is in the low bits of one load.
  std::uint64_t sign = 0;  ///< Its sign bit, if it has one.
  std::uint32_t offset_bytes = 0;
  std::uint32_t text_bytes = 0;     ///< Non-zero for a string that always fills this much room at `offset_bytes`.
  const FieldPath* path = nullptr;  ///< Null if the type lacks the field.
};

struct Wanted {
  enum class Class : std::uint8_t { integer, real, view, text };
  Class what = Class::integer;
  unsigned size_bits = 0;
  bool optional = false;
};

/// One accessor for each event type from `first` on.
struct Accessors {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
  const Accessor* table = nullptr;
  std::shared_ptr<const void> owner;
};

/// Each type takes the first of `paths` that it has.
Accessors resolve(std::span<const EventType* const> types, std::span<const std::string_view> paths, Wanted wanted);

// These return false for a field in an option that was not selected, or past the end of an array.
bool read(const Event& event, const FieldPath& path, std::uint64_t& value);
bool read(const Event& event, const FieldPath& path, double& value);
bool read(const Event& event, const FieldPath& path, std::string_view& value);
bool read(const Event& event, const FieldPath& path, std::string& value);
[[noreturn]] void throw_absent(const Event& event, const FieldPath* path);

template <class T>
struct Unwrapped {
  using Type = T;
};
template <class T>
struct Unwrapped<std::optional<T>> {
  using Type = T;
};

template <class T>
constexpr Wanted wanted() {
  using Plain = typename Unwrapped<T>::Type;
  constexpr bool optional = !std::same_as<T, Plain>;
  if constexpr (std::integral<Plain>) {
    return {Wanted::Class::integer, std::same_as<Plain, bool> ? 64 : unsigned{sizeof(Plain)} * 8, optional};
  } else if constexpr (std::floating_point<Plain>) {
    return {Wanted::Class::real, 0, optional};
  } else if constexpr (std::same_as<Plain, std::string_view>) {
    return {Wanted::Class::view, 0, optional};
  } else {
    static_assert(std::same_as<Plain, std::string>, "a field is read as a number or a string, or an optional one");
    return {Wanted::Class::text, 0, optional};
  }
}

}  // namespace detail

/// A `Field` for the events of just one type, which spares `event[field]` a lookup. The `Field` must outlive it.
template <class T>
class BoundField {
 private:
  friend class Event;
  template <class>
  friend class Field;

  detail::Accessor accessor_;
};

/// A field of some event types, looked up once so that `event[field]` is cheap.
///
/// `T` is an integer type at least as wide as the field, `double`, `std::string_view` or `std::string`.
/// A type that lacks the field, or has one that does not fit, throws `Error` here, unless `T` is a `std::optional`.
template <class T>
class Field {
 public:
  Field() = default;
  Field(std::span<const EventType* const> types, std::string_view path) : Field{types, std::span{&path, 1}} {}
  /// For a field that has several names: each type takes the first that it has.
  Field(std::span<const EventType* const> types, std::span<const std::string_view> paths)
      : accessors_{detail::resolve(types, paths, detail::wanted<T>())} {}

  [[nodiscard]] bool exists_in(const EventType& type) const { return accessor(type.index).path != nullptr; }
  [[nodiscard]] BoundField<T> in(const EventType& type) const {
    BoundField<T> bound;
    bound.accessor_ = accessor(type.index);
    return bound;
  }

 private:
  friend class Event;

  [[nodiscard, gnu::always_inline]] const detail::Accessor& accessor(std::uint32_t type) const {
    static constexpr detail::Accessor absent;
    const std::uint32_t index = type - accessors_.first;
    return index < accessors_.count ? accessors_.table[index] : absent;
  }

  detail::Accessors accessors_;
};

}  // namespace tracebraid

#pragma GCC visibility pop
