#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/decode/block.hpp"

namespace tracebraid::ctf {

/// One integer of an event header's usual form.
struct HeaderField {
  std::uint32_t alignment_bits;
  const FieldType* type;
};

struct Found {
  std::uint32_t type;  ///< Among the trace's.
  std::uint64_t begin_bits;
};

/// A packet that is being read.
struct Reading {
  Walker& walker;
  Block& block;
  std::uint64_t cycles;
  std::uint64_t origin;  ///< Added to cycles, to time an event.
  /// Steps over one event of any kind, and moves the clock.
  std::function<Found(Walker& walker, std::uint64_t& cycles)> read_event;

  /// Adds the next event, whatever its kind.
  void add_slowly();
};

/// The fast path, for what most traces consist of: events without padding, made of fixed fields and strings.
class PackedEvents {
 public:
  /// Nothing unless such a header is packed to bytes.
  static std::optional<PackedEvents> under(std::span<const HeaderField> header);

  /// Takes the event type if it is packed too. `index` is its place among the trace's types.
  void add(const EventType& type, std::uint32_t index);
  /// Adds the events from the walker's position to its end.
  void read(Reading& reading) const;

 private:
  /// Too large for any block, so that one comparison finds both the block's end and an event that is not fixed.
  static constexpr std::uint32_t not_fixed = 1U << 31;

  struct Header {
    ByteOrder order = ByteOrder::little;
    std::uint32_t size_bytes = 0;
    std::uint32_t id_byte = 0;
    std::uint32_t id_bits = 0;
    std::uint32_t time_byte = 0;
    std::uint32_t time_shift = 0;
    std::uint64_t time_mask = 0;
  };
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

}  // namespace tracebraid::ctf
