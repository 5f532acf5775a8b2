#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/decode/block.hpp"
#include "engine/decode/layout.hpp"

namespace tracebraid::packed {

struct Found {
  std::uint32_t type;  ///< Among the trace's.
  std::uint64_t begin_bits;
};

/// A block that is being read.
struct Reading {
  Walker& walker;
  Block& block;
  std::uint64_t cycles;
  std::uint64_t origin;  ///< Added to cycles, to time an event.
  /// Steps over one event of any kind, and moves the clock.
  std::function<Found(Walker& walker, std::uint64_t& cycles)> read_event;
  /// For a format that counts a block's events, and leaves anything after them. Reading stops soon after so many.
  std::size_t enough_events = SIZE_MAX;

  [[nodiscard]] bool has_enough() const { return block.records.size() >= enough_events; }
  /// Adds the next event, whatever its kind.
  void add_slowly();
};

/// What a header becomes when its id is all ones. Places count from its start.
struct LongForm {
  std::uint32_t size_bytes = 0;  ///< 0 if there is no long form, or if it is too rare for the fast path.
  std::uint32_t id_byte = 0;     ///< Of the true id.
  std::uint32_t id_bits = 0;
  std::uint32_t clock_byte = 0;  ///< Of all 64 bits of the clock. 0 if the short form's stamp still counts.

  bool operator==(const LongForm&) const = default;
};

/// An event header of whole bytes, with an id and perhaps the low bits of the clock.
/// Each is found by loading the 64-bit word at its byte, shifting that right, and masking it.
struct Header {
  ByteOrder order = ByteOrder::little;
  std::uint32_t size_bytes = 0;
  std::uint32_t id_byte = 0;
  std::uint32_t id_shift = 0;
  std::uint32_t id_bits = 0;
  std::uint32_t time_byte = 0;
  std::uint32_t time_shift = 0;
  std::uint64_t time_mask = 0;
  LongForm long_form{};

  /// These two take bits as `load_bits` counts them. The field must lie within 8 bytes.
  constexpr void place_id(std::uint32_t position_bits, std::uint32_t width_bits) {
    id_byte = position_bits / 8;
    id_shift = shift_of(position_bits, width_bits);
    id_bits = width_bits;
  }
  constexpr void place_time(std::uint32_t position_bits, std::uint32_t width_bits) {
    time_byte = position_bits / 8;
    time_shift = shift_of(position_bits, width_bits);
    time_mask = low_mask(width_bits);
  }
  [[nodiscard]] constexpr std::uint32_t shift_of(std::uint32_t position_bits, std::uint32_t width_bits) const {
    return order == ByteOrder::little ? position_bits % 8 : 64 - (position_bits % 8) - width_bits;
  }
  bool operator==(const Header&) const = default;
};

/// The fast path of CTF and LTT, for what most traces consist of: events without padding, made of fixed fields and
/// strings. Any other event goes to `Reading::read_event`.
class PackedEvents {
 public:
  /// The header must leave 8 of `padding_bytes` free.
  explicit PackedEvents(const Header& header) : header_{header} {}

  /// Takes the events with that id, if they are packed too. `index` is their type's place among the trace's.
  void add(std::uint64_t id, const Layout& layout, std::uint32_t index);
  /// The same, for the events whose header has the long form.
  void add_long(std::uint64_t id, const Layout& layout, std::uint32_t index);
  /// Adds the events from the walker's position to its end.
  void read(Reading& reading) const;

 private:
  /// Too large for any block, so that one comparison finds both the block's end and an event that is not fixed.
  static constexpr std::uint32_t not_fixed = 1U << 31;

  struct Entry {
    std::uint32_t size_bytes = not_fixed;  ///< With its header. Or `not_fixed` plus the place of its `runs_`.
    std::uint32_t route = 0;               ///< As if its trace were the first.
  };
  /// Lets one formula step over an event with one short string, or with none.
  struct Shortcut {
    std::uint16_t string_byte = 0;
    std::uint16_t lacks_string = 1;
    std::uint32_t other_bytes = not_fixed;  ///< All but the characters of the string.
  };

  /// `key` is an id in the header, or one more than all those plus a long form's id. That form takes `extra_bytes`
  /// more.
  void add_entry(std::uint64_t key, std::uint32_t extra_bytes, const Layout& layout, std::uint32_t index);

  template <ByteOrder Order, class Shape>
  class Steps;
  template <class Kind>
  static void read(const Kind& steps, Reading& reading);

  Header header_;
  std::vector<Entry> by_id_;
  std::vector<Shortcut> shortcuts_;
  /// For each type with strings: their count, then the fixed bytes before each and after the last.
  /// The first list has no end that any block could hold, and serves the types that we do not take.
  std::vector<std::uint32_t> runs_{0, not_fixed};
};

}  // namespace tracebraid::packed
