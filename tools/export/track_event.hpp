#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "tools/export/packets.hpp"
#include "tools/print/digits.hpp"

namespace tracebraid::tools::perfetto {

/// Writes the packet of one track event, straight into a `PacketWriter`'s buffer. Nothing else may be written there
/// until `end`.
///
/// Nearly all of an export is these, so they are encoded directly: a `Message` moves each nested one once it knows its
/// size. All is forced inline, so that the position stays in a register.
class TrackEvent {
 public:
  enum class Type : std::uint8_t { slice_begin = 1, slice_end = 2, instant = 3 };

  [[gnu::always_inline]] TrackEvent(PacketWriter& writer, Track track, Type type)
      : writer_{&writer}, machine_{track.machine}, room_{writer.room(piece_bytes)}, next_{room_.data() + head_bytes} {
    put_number(track_event::type, static_cast<std::uint64_t>(type));
    put_number(track_event::track_uuid, track.id);
  }

  [[gnu::always_inline]] void set_name(std::string_view name, NameCache& cache) {
    make_room(piece_bytes);
    put_number(track_event::name_id, writer_->names().id_of(machine_, interned_data::event_names, name, cache));
  }

  /// `field` is one of `annotation`'s integer values.
  [[gnu::always_inline]] void add_integer(std::string_view name, NameCache& cache, Number field, std::uint64_t value) {
    field %= 16;  // This tells the compiler that its tag takes one byte.
    char* const size = begin_short_argument(name, cache);
    value < 128 ? put_number(field, value) : put_long_number(field, value);
    *size = static_cast<char>(next_ - size - 1);
  }

  void add_real(std::string_view name, NameCache& cache, double value) {
    char* const size = begin_short_argument(name, cache);
    put_tag(annotation::double_value, Wire::fixed64);
    next_ = write_word(next_, std::bit_cast<std::uint64_t>(value), sizeof value);
    *size = static_cast<char>(next_ - size - 1);
  }

  [[gnu::always_inline]] void add_string(std::string_view name, NameCache& cache, std::string_view value) {
    value = writer_->as_text(value);
    make_room(piece_bytes + value.size());
    const std::uint32_t id = writer_->names().id_of(machine_, interned_data::annotation_names, name, cache);
    put_length(track_event::annotation, prefix_bytes(id) + prefix_bytes(value.size()) + value.size());
    put_number(annotation::name_id, id);
    put_length(annotation::string_value, value.size());
    next_ = std::ranges::copy(value, next_).out;
  }

  [[gnu::always_inline]] void end(Time time) {
    make_room(piece_bytes);
    const auto event_bytes = static_cast<std::size_t>(next_ - room_.data()) - head_bytes;
    put_number(packet::sequence_id, machine_ + 1);
    if (machine_ != 0) put_number(packet::machine_id, machine_);
    put_long_number(packet::timestamp, stamp_of(time));

    const auto body_bytes = static_cast<std::size_t>(next_ - room_.data()) - head_bytes;
    const std::size_t packet_bytes = prefix_bytes(event_bytes) + body_bytes;
    const std::size_t true_head_bytes = prefix_bytes(packet_bytes) + prefix_bytes(event_bytes);
    if (true_head_bytes != head_bytes) [[unlikely]] {
      std::memmove(&room_[true_head_bytes], &room_[head_bytes], body_bytes);
    }
    next_ = room_.data();
    put_length(trace::packet, packet_bytes);
    put_length(packet::track_event, event_bytes);
    writer_->add_written(true_head_bytes + body_bytes);
  }

  /// Ends the slice that was begun last on the track.
  [[gnu::always_inline]] static void end_slice(PacketWriter& writer, Track track, Time time) {
    TrackEvent{writer, track, Type::slice_end}.end(time);
  }

 private:
  using Wire = protozero::pbf_wire_type;

  /// The tags and sizes of the packet and of the event, if it is as short as most are.
  static constexpr std::size_t head_bytes = 4;
  /// Room for what any one of the functions above writes, but for the characters of a string.
  static constexpr std::size_t piece_bytes = 64;

  /// Of a one-byte tag and a number.
  static std::size_t prefix_bytes(std::uint64_t number) {
    return number < 128 ? 2 : 1 + static_cast<std::size_t>(protozero::length_of_varint(number));
  }

  [[gnu::always_inline]] void make_room(std::size_t size_bytes) {
    const auto used_bytes = static_cast<std::size_t>(next_ - room_.data());
    if (used_bytes + size_bytes > room_.size()) [[unlikely]] {
      room_ = writer_->room(used_bytes + size_bytes);
      next_ = room_.data() + used_bytes;
    }
  }

  /// Returns where its size goes, which takes one byte.
  [[gnu::always_inline]] char* begin_short_argument(std::string_view name, NameCache& cache) {
    make_room(piece_bytes);
    const std::uint32_t id = writer_->names().id_of(machine_, interned_data::annotation_names, name, cache);
    put_tag(track_event::annotation, Wire::length_delimited);
    char* const size = next_++;
    put_number(annotation::name_id, id);
    return size;
  }

  [[gnu::always_inline]] void put_varint(std::uint64_t value) {
    if (value < 128) [[likely]] {
      *next_++ = static_cast<char>(value);
    } else {
      next_ += protozero::add_varint_to_buffer(next_, value);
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
    write_word(next_, word | in_each_byte(0x80), 8);
    next_[8] = static_cast<char>(value >> 56U | 0x80U);
    const unsigned last = last_byte_by_top_bit[std::bit_width(value | 1U) - 1];
    next_[last] = static_cast<char>(value >> (7 * last));
    next_ += last + 1;
  }

  static constexpr auto last_byte_by_top_bit = [] {
    std::array<std::uint8_t, 64> table{};
    for (std::size_t bit = 0; bit < table.size(); ++bit) table[bit] = static_cast<std::uint8_t>(bit / 7);
    return table;
  }();

  PacketWriter* writer_;
  std::uint32_t machine_;
  std::span<char> room_;  ///< From the start of the packet on.
  char* next_;
};

}  // namespace tracebraid::tools::perfetto
