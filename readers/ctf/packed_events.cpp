#include "readers/ctf/packed_events.hpp"

#include <algorithm>

#include "engine/decode/layout.hpp"
#include "readers/ctf/metadata.hpp"

namespace tracebraid::ctf {
namespace {

/// LTTng's two headers as constants, which takes the masks and shifts off the path from one event to the next.
template <unsigned IdBits, unsigned TimeBits>
struct LttngHeader {
  static constexpr std::uint32_t size_bytes = (IdBits + TimeBits) / 8;
  static constexpr std::uint32_t id_byte = 0;
  static constexpr std::uint32_t id_bits = IdBits;
  static constexpr std::uint32_t time_byte = IdBits / 8;
  static constexpr std::uint32_t time_shift = IdBits % 8;
  static constexpr std::uint64_t time_mask = low_mask(TimeBits);

  static bool is(const auto& header) {
    return header.size_bytes == size_bytes && header.id_byte == id_byte && header.id_bits == id_bits &&
           header.time_byte == time_byte && header.time_shift == time_shift && header.time_mask == time_mask;
  }
};

/// Just past the zero that ends a string. The block's padding is such a zero.
inline std::uint64_t skip_string(const std::uint8_t* data, std::uint64_t position) {
  constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
  const auto zeros = [data](std::uint64_t at) {
    const auto word = load<std::uint64_t>(data + at, ByteOrder::little);
    return (word - ones) & ~word & (ones << 7U);
  };
  for (;; position += 16) {
    const std::uint64_t first = zeros(position);
    const std::uint64_t second = zeros(position + 8);
    if ((first | second) == 0) continue;
    // Arithmetic, not a branch: which half holds the zero cannot be predicted.
    const std::uint64_t in_second = -static_cast<std::uint64_t>(first == 0);
    return position + 1 + (in_second & 8U) +
           (static_cast<unsigned>(std::countr_zero(first | (second & in_second))) / 8);
  }
}

}  // namespace

std::optional<PackedEvents> PackedEvents::under(std::span<const HeaderField> header) {
  PackedEvents events;
  Header& packed = events.header_;
  std::uint32_t position = 0;
  for (const auto& [alignment_bits, type] : header) {
    packed.order = header.front().type->byte_order;
    if (alignment_bits > 8 || type->byte_order != packed.order) return std::nullopt;
    position = static_cast<std::uint32_t>(align_up(position, alignment_bits));
    const std::uint32_t reach = (position % 8) + type->size_bits;
    if ((type->role & role::event_class) != 0) {
      if (position % 8 != 0 || packed.id_bits != 0) return std::nullopt;
      packed.id_byte = position / 8;
      packed.id_bits = type->size_bits;
    }
    if ((type->role & role::timestamp) != 0) {
      if (reach > 64 || packed.time_mask != 0) return std::nullopt;
      packed.time_byte = position / 8;
      packed.time_shift = packed.order == ByteOrder::little ? position % 8 : 64 - reach;
      packed.time_mask = low_mask(type->size_bits);
    }
    position += type->size_bits;
  }
  packed.size_bytes = position / 8;
  if (packed.id_bits == 0 || position % 8 != 0 || packed.size_bytes + 8 > padding_bytes) return std::nullopt;
  return events;
}

void PackedEvents::add(const EventType& type, std::uint32_t index) {
  const Layout& layout = *type.layout;
  const auto is_whole_bytes = [](std::uint64_t bits) { return bits % 8 == 0 && bits < limits::block_size.most; };
  const auto is_string = [&](const Layout::Step& step) {
    return step.then == Layout::Step::Then::string && step.alignment_bits <= 8 && is_whole_bytes(step.skip_bits);
  };
  if (layout.alignment_bits > 8 || !is_whole_bytes(layout.tail_bits) || !std::ranges::all_of(layout.steps, is_string))
    return;
  by_id_.resize(std::max<std::size_t>(by_id_.size(), type.id + 1));
  const auto tail_bytes = static_cast<std::uint32_t>(layout.tail_bits / 8);
  by_id_[type.id] = {
      layout.is_fixed() ? header_.size_bytes + tail_bytes : not_fixed + static_cast<std::uint32_t>(runs_.size()),
      index};
  if (layout.is_fixed()) return;
  runs_.push_back(static_cast<std::uint32_t>(layout.steps.size()));
  for (const Layout::Step& step : layout.steps) runs_.push_back(static_cast<std::uint32_t>(step.skip_bits / 8));
  runs_.push_back(tail_bytes);
}

template <ByteOrder Order, class Shape>
[[gnu::noinline]] void PackedEvents::read(const Shape header, Walker& walker, std::uint64_t& cycles,
                                          std::uint64_t origin, Block& block) const {
  const std::span<const Entry> by_id{by_id_};
  const std::uint8_t* const data = walker.data;
  const std::uint64_t end = walker.end / 8;
  std::uint64_t position = walker.position / 8;
  std::uint64_t clock = cycles;
  EventWriter writer{block};
  while (true) {
    const std::uint8_t* const at = data + position;
    __builtin_prefetch(at + 1024);
    const auto word = load<std::uint64_t>(at + header.id_byte, Order);
    const std::uint64_t id =
        Order == ByteOrder::little ? word & low_mask(header.id_bits) : word >> (64 - header.id_bits);
    if (id >= by_id.size()) break;
    const Entry& event = by_id[id];
    std::uint64_t next = position + event.size_bytes;
    if (next > end) {
      if (event.size_bytes < not_fixed) break;
      const std::uint32_t* run = &runs_[event.size_bytes - not_fixed];
      next = position + header.size_bytes + run[1];
      // A string that starts at the end finds the padding, and so ends past it.
      for (std::uint32_t strings = *run++; strings > 0 && next <= end; --strings)
        next = skip_string(data, next) + *++run;
      if (next > end) break;
    }
    clock =
        extend_counter(clock, load<std::uint64_t>(at + header.time_byte, Order) >> header.time_shift, header.time_mask);
    writer.add(clock + origin, event.type, (position + header.size_bytes) * 8, next * 8);
    position = next;
  }
  walker.position = position * 8;
  cycles = clock;
}

void PackedEvents::read(Walker& walker, std::uint64_t& cycles, std::uint64_t origin, Block& block) const {
  using Large = LttngHeader<16, 32>;
  using Compact = LttngHeader<5, 27>;
  if (header_.order == ByteOrder::big) {
    read<ByteOrder::big>(header_, walker, cycles, origin, block);
  } else if (Large::is(header_)) {
    read<ByteOrder::little>(Large{}, walker, cycles, origin, block);
  } else if (Compact::is(header_)) {
    read<ByteOrder::little>(Compact{}, walker, cycles, origin, block);
  } else {
    read<ByteOrder::little>(header_, walker, cycles, origin, block);
  }
}

}  // namespace tracebraid::ctf
