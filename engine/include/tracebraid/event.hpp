#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <tracebraid/field.hpp>
#include <tracebraid/trace.hpp>
#include <tracebraid/value.hpp>

namespace tracebraid {

namespace detail {

/// What the events of one decoded block share.
struct BlockView {
  const std::uint8_t* data = nullptr;  ///< Padded, so that a wide load at any field is safe.
  const EventType* const* types = nullptr;
  const Tracefile* tracefile = nullptr;
  std::optional<unsigned> cpu;
  std::uint32_t number = 0;  ///< Its place in `Tracefile::blocks`.
};

/// Where an event is. Its fields stay in the block until someone asks for them.
struct Record {
  static constexpr std::uint32_t filtered_out = 1U << 31;

  std::int64_t time_ns;
  const BlockView* block;
  std::uint32_t begin_bits;
  std::uint32_t end_bits;
  std::uint32_t type;
  std::uint32_t place;  ///< Its index in the block, and the flag `filtered_out`.

  [[nodiscard]] std::uint32_t index() const { return place & ~filtered_out; }
};

}  // namespace detail

/// An event, and every view read from it, lasts until the callback returns or the cursor moves.
class Event {
 public:
  [[nodiscard]] Time time() const { return Time{record.time_ns}; }
  [[nodiscard]] std::optional<unsigned> cpu() const { return record.block->cpu; }
  [[nodiscard]] std::string_view name() const { return type().name; }
  [[nodiscard]] const EventType& type() const { return *record.block->types[record.type]; }
  /// The same as `type().index`, and cheaper.
  [[nodiscard]] std::uint32_t type_index() const { return record.type; }
  [[nodiscard]] const Tracefile& tracefile() const { return *record.block->tracefile; }
  /// Which of `tracefile().blocks` holds the event.
  [[nodiscard]] std::uint32_t block_number() const { return record.block->number; }
  /// The raw value of the tracer's clock.
  [[nodiscard]] std::uint64_t cycles() const;
  [[nodiscard]] std::span<const std::uint8_t> payload_bytes() const;

  template <class T>
  T operator[](const Field<T>& field) const;

  /// The field at a path, as `EventType::find` takes it. `field` throws `Error` where `find` returns nothing.
  [[nodiscard]] std::optional<Value> find(std::string_view path) const;
  [[nodiscard]] Value field(std::string_view path) const;

  /// Shows the visitor one scope, as a structure, if the event has it.
  void visit(Scope scope, FieldVisitor& visitor) const;
  /// Shows it the contexts and then the payload.
  void visit(FieldVisitor& visitor) const;

  detail::Record record;  ///< The engine's; not part of the API.
};

static_assert(sizeof(Event) == 32);

// Forced inline: returning an optional through memory would cost more than reading the field.
template <class T>
[[gnu::always_inline]] inline T Event::operator[](const Field<T>& field) const {
  using Plain = typename detail::Unwrapped<T>::Type;
  const detail::Accessor& accessor = field.accessor(record.type);
  if constexpr (std::integral<Plain>) {
    if (accessor.mask != 0) [[likely]] {
      std::uint64_t word = 0;
      std::memcpy(&word, record.block->data + (record.begin_bits / 8) + accessor.offset_bytes, sizeof word);
      word = accessor.swapped ? __builtin_bswap64(word) : word;
      const std::int64_t extended = static_cast<std::int64_t>(word << accessor.left_shift) >> accessor.right_shift;
      return static_cast<Plain>(static_cast<std::uint64_t>(extended) & accessor.mask);
    }
  }
  using Number = std::conditional_t<std::integral<Plain>, std::uint64_t, double>;
  std::conditional_t<std::is_arithmetic_v<Plain>, Number, Plain> value{};
  if (accessor.path != nullptr && detail::read(*this, *accessor.path, value))
    return static_cast<Plain>(std::move(value));
  if constexpr (std::same_as<T, Plain>) {
    detail::throw_absent(*this, accessor.path);
  } else {
    return std::nullopt;
  }
}

}  // namespace tracebraid
