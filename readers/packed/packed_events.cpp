#include "readers/packed/packed_events.hpp"

#include <algorithm>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "readers/packed/lanes.hpp"

namespace tracebraid::packed {
namespace {

/// A common little-endian header as constants, which takes the masks and shifts off the path from one event to the
/// next.
template <unsigned IdPosition, unsigned IdBits, unsigned TimePosition, unsigned TimeBits, LongForm Long = LongForm{}>
struct KnownHeader {
  static constexpr std::uint32_t size_bytes = (IdBits + TimeBits) / 8;
  static constexpr std::uint32_t id_byte = IdPosition / 8;
  static constexpr std::uint32_t id_shift = IdPosition % 8;
  static constexpr std::uint32_t id_bits = IdBits;
  static constexpr std::uint32_t time_byte = TimePosition / 8;
  static constexpr std::uint32_t time_shift = TimePosition % 8;
  static constexpr std::uint64_t time_mask = low_mask(TimeBits);
  static constexpr LongForm long_form = Long;

  static bool is(const Header& header) {
    return header == Header{ByteOrder::little, size_bytes, id_byte,   id_shift, id_bits,
                            time_byte,         time_shift, time_mask, long_form};
  }
};

constexpr std::uint32_t probe_bytes = 16;
constexpr std::uint32_t most_quick_string = 8 * probe_bytes;
constexpr std::uint32_t most_bytes_before_string = 256;

/// For choosing without a branch.
constexpr std::uint64_t all_ones_if(bool condition) { return -static_cast<std::uint64_t>(condition); }

/// A bit for each of `probe_bytes` that is zero.
inline std::uint32_t find_zeros(const std::uint8_t* bytes) {
#ifdef __SSE2__  // Every x86-64 processor has it.
  const __m128i probe = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes));
  return static_cast<std::uint32_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(probe, _mm_setzero_si128())));
#else
  const auto half = [bytes](unsigned offset) {
    constexpr std::uint64_t low_bits = 0x7F7F'7F7F'7F7F'7F7F;
    const auto word = load<std::uint64_t>(bytes + offset, ByteOrder::little);
    const std::uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits);
    return static_cast<std::uint32_t>(((zeros >> 7U) * 0x0102'0408'1020'4080) >> 56U) << offset;
  };
  return half(0) | half(8);
#endif
}

/// Just past the zero that ends a string, or past `limit`.
inline std::uint64_t skip_string(const std::uint8_t* data, std::uint64_t position, std::uint64_t limit) {
  for (; position <= limit; position += probe_bytes) {
    if (const std::uint32_t zeros = find_zeros(data + position); zeros != 0)
      return position + std::countr_zero(zeros) + 1;
  }
  return position;
}

}  // namespace

void PackedEvents::add_entry(std::uint64_t key, std::uint32_t extra_bytes, const Layout& layout, std::uint32_t index) {
  const auto is_whole_bytes = [](std::uint64_t bits) { return bits % 8 == 0 && bits < limits::block_size.most; };
  const auto is_string = [&](const Layout::Step& step) {
    return step.then == Layout::Step::Then::string && step.alignment_bits <= 8 && is_whole_bytes(step.skip_bits);
  };
  if (layout.alignment_bits > 8 || !is_whole_bytes(layout.tail_bits) || !std::ranges::all_of(layout.steps, is_string))
    return;
  by_id_.resize(std::max<std::size_t>(by_id_.size(), key + 1));
  const std::uint32_t header_bytes = header_.size_bytes + extra_bytes;
  const auto tail_bytes = static_cast<std::uint32_t>(layout.tail_bits / 8);
  by_id_[key] = {layout.is_fixed() ? header_bytes + tail_bytes : not_fixed + static_cast<std::uint32_t>(runs_.size()),
                 2 * index};
  shortcuts_.resize(by_id_.size());
  if (layout.is_fixed()) {
    shortcuts_[key] = {0, 1, header_bytes + tail_bytes};
    return;
  }
  if (const auto lone = layout.lone_field(); lone && header_bytes + lone->before_bytes <= most_bytes_before_string) {
    const std::uint32_t before = header_bytes + lone->before_bytes;
    shortcuts_[key] = {static_cast<std::uint16_t>(before), 0, before + 1 + lone->after_bytes};
  }
  runs_.push_back(static_cast<std::uint32_t>(layout.steps.size()));
  for (const Layout::Step& step : layout.steps) runs_.push_back(static_cast<std::uint32_t>(step.skip_bits / 8));
  runs_[runs_.size() - layout.steps.size()] += extra_bytes;
  runs_.push_back(tail_bytes);
}

void PackedEvents::add(std::uint64_t id, const Layout& layout, std::uint32_t index) { add_entry(id, 0, layout, index); }

void PackedEvents::add_long(std::uint64_t id, const Layout& layout, std::uint32_t index) {
  add_entry(low_mask(header_.id_bits) + 1 + id, header_.long_form.size_bytes - header_.size_bytes, layout, index);
}

void Reading::add_slowly() {
  const Found event = read_event(walker, cycles);
  const auto time_ns = static_cast<std::int64_t>(cycles + origin);
  block.steps_back |= !block.records.empty() && time_ns < block.records.back().time_ns;
  block.extend(1)[0] = {time_ns, static_cast<std::uint32_t>(event.begin_bits), block.route_of(event.type)};
}

/// Steps over the packed events of one block. Positions are in bytes.
template <ByteOrder Order, class Shape>
class PackedEvents::Steps {
 public:
  /// How far past an event's start `quickly_after` may read.
  static constexpr std::uint64_t reach_bytes = most_bytes_before_string + most_quick_string;

  Steps(const PackedEvents& events, Shape header, const std::uint8_t* data)
      : header_{header},
        by_id_{events.by_id_},
        shortcuts_{events.shortcuts_.data()},
        runs_{events.runs_.data()},
        data_{data} {}

  [[nodiscard]] std::uint64_t after(std::uint64_t position, std::uint64_t limit) const {
    const std::uint64_t id = id_at(position);
    if (id >= by_id_.size()) return nowhere;
    const std::uint32_t size_bytes = by_id_[id].size_bytes;
    std::uint64_t next = position + size_bytes;
    if (size_bytes >= not_fixed) {
      const std::uint32_t* run = &runs_[size_bytes - not_fixed];
      next = position + header_.size_bytes + run[1];
      for (std::uint32_t strings = *run++; strings > 0; --strings) next = skip_string(data_, next, limit) + *++run;
    }
    return next <= limit ? next : nowhere;
  }

  /// With no branch on whether the event has a string, which could not be predicted.
  [[nodiscard, gnu::always_inline]] std::uint32_t quickly_after(std::uint32_t position) const {
    const std::uint64_t id = id_at(position);
    if (id >= by_id_.size()) [[unlikely]] {
      return ~std::uint32_t{0};
    }
    const Shortcut& shortcut = shortcuts_[id];
    const std::uint32_t zeros = find_zeros(data_ + position + shortcut.string_byte) | shortcut.lacks_string;
    if (zeros == 0) [[unlikely]] {
      return after_long_string(position, shortcut);
    }
    return position + shortcut.other_bytes + std::countr_zero(zeros);
  }

  /// A place where an event seems to start, since a few in a row lead there, each soon after the one before.
  [[nodiscard]] std::uint64_t guess(std::uint64_t from, std::uint64_t limit) const {
    constexpr int witnesses = 2;
    const std::uint64_t soon = std::min<std::uint64_t>(header_.time_mask, ~std::uint32_t{0}) / 64;
    for (std::uint64_t first = from; first < limit; ++first) {
      std::uint64_t position = first;
      for (int seen = 1;; ++seen) {
        const std::uint64_t next = after(position, limit);
        if (next == nowhere || ((stamp_at(next) - stamp_at(position) - 1) & header_.time_mask) >= soon) break;
        if (seen == witnesses) return next;
        position = next;
      }
    }
    return nowhere;
  }

  /// Adds consecutive events, the last of which ends at `end`.
  [[gnu::noinline]] void add(std::span<const std::uint32_t> starts, std::uint64_t end, Reading& reading) const {
    const Steps self = *this;
    const std::uint32_t first_route = reading.block.route_of(0);
    const auto first_ns = static_cast<std::int64_t>(reading.cycles + reading.origin);
    std::uint64_t time_ns = reading.cycles + reading.origin;
    const std::uint64_t origin = reading.origin;
    std::uint64_t stamp = reading.cycles;
    bool steps_back = false;
    Record* record = reading.block.extend(starts.size()).data();
#pragma GCC unroll 4
    for (const std::uint32_t start : starts) {
      const std::uint64_t id = self.id_at(start);
      const bool is_long = self.has_long_form() && id > low_mask(self.header_.id_bits);
      const bool may_have_clock = self.header_.long_form.clock_byte != 0;
      // Going by the last stamp is quicker, but that is not the whole clock.
      const std::uint64_t previous = may_have_clock ? time_ns - origin : stamp;
      stamp = self.stamp_at(start);
      const std::uint64_t mask = self.header_.time_mask | all_ones_if(may_have_clock && is_long);
      const std::uint64_t later_ns = time_ns + ((stamp - previous) & mask);
      // A narrow stamp only moves the clock on, so then it is enough to see at the end whether time overflowed.
      if (may_have_clock || self.header_.time_mask > ~std::uint32_t{0})
        steps_back |= static_cast<std::int64_t>(later_ns) < static_cast<std::int64_t>(time_ns);
      time_ns = later_ns;
      const std::uint32_t more_bytes = self.header_.long_form.size_bytes - self.header_.size_bytes;
      const auto begin =
          static_cast<std::uint32_t>(start + self.header_.size_bytes + (more_bytes & all_ones_if(is_long)));
      *record++ = {static_cast<std::int64_t>(time_ns), begin * 8, first_route + self.by_id_[id].route};
    }
    reading.block.steps_back |= steps_back || static_cast<std::int64_t>(time_ns) < first_ns;
    reading.cycles = time_ns - reading.origin;
    reading.walker.position = end * 8;
  }

  /// Adds the events that start before `bound`, one after the other.
  void add_up_to(std::uint64_t bound, Reading& reading) const {
    std::array<std::uint32_t, 512> starts;
    Walker& walker = reading.walker;
    while (walker.position < bound * 8 && walker.position < walker.end && !reading.has_enough()) {
      std::uint64_t position = walker.position / 8;
      std::size_t count = 0;
      bool goes_on = walker.position % 8 == 0;
      while (goes_on && position < bound && count < starts.size()) {
        const std::uint64_t next = after(position, walker.end / 8);
        goes_on = next != nowhere;
        if (goes_on) starts[count++] = static_cast<std::uint32_t>(std::exchange(position, next));
      }
      if (count != 0) add({starts.data(), count}, position, reading);
      if (!goes_on && !reading.has_enough()) reading.add_slowly();
    }
  }

 private:
  [[nodiscard, gnu::always_inline]] std::uint32_t after_long_string(std::uint32_t position,
                                                                    const Shortcut& shortcut) const {
    for (std::uint32_t length = probe_bytes; length < most_quick_string; length += probe_bytes) {
      if (const std::uint32_t zeros = find_zeros(data_ + position + shortcut.string_byte + length); zeros != 0)
        return position + shortcut.other_bytes + length + std::countr_zero(zeros);
    }
    return ~std::uint32_t{0};
  }
  [[nodiscard]] bool has_long_form() const { return header_.long_form.size_bytes != 0; }
  [[nodiscard]] std::uint64_t short_id_at(std::uint64_t position) const {
    return load<std::uint64_t>(data_ + position + header_.id_byte, Order) >> header_.id_shift &
           low_mask(header_.id_bits);
  }
  /// All ones if the header has the long form, and otherwise 0.
  [[nodiscard]] std::uint64_t long_mask_at(std::uint64_t position) const {
    return all_ones_if(short_id_at(position) == low_mask(header_.id_bits));
  }
  /// The key of `by_id_`.
  [[nodiscard]] std::uint64_t id_at(std::uint64_t position) const {
    if (!has_long_form()) return short_id_at(position);
    const std::uint8_t* const place = data_ + position + header_.long_form.id_byte;
    const std::uint64_t id =
        header_.long_form.id_bits == 16 ? load<std::uint16_t>(place, Order) : load<std::uint32_t>(place, Order);
    return short_id_at(position) + ((id + 1) & long_mask_at(position));
  }
  /// Only the bits of `time_mask` belong to it, unless it is a long form's whole clock.
  [[nodiscard]] std::uint64_t stamp_at(std::uint64_t position) const {
    const std::uint64_t stamp = load<std::uint64_t>(data_ + position + header_.time_byte, Order) >> header_.time_shift;
    if (header_.long_form.clock_byte == 0) return stamp;
    const auto clock = load<std::uint64_t>(data_ + position + header_.long_form.clock_byte, Order);
    return stamp ^ ((stamp ^ clock) & long_mask_at(position));
  }

  Shape header_;
  std::span<const Entry> by_id_;
  const Shortcut* shortcuts_;
  const std::uint32_t* runs_;
  const std::uint8_t* data_;
};

template <class Kind>
void PackedEvents::read(const Kind& steps, Reading& reading) {
  const Walker& walker = reading.walker;
  const std::uint64_t end = (walker.end + 7) / 8;
  Lanes<Kind> lanes;
  for (bool pays = true; pays && end - (walker.position / 8) >= Lanes<Kind>::least_bytes + Kind::reach_bytes;) {
    const std::uint64_t begin = walker.position / 8;
    const std::uint64_t rest = end - Kind::reach_bytes - begin;
    const std::uint64_t size = rest / (1 + (rest / Lanes<Kind>::most_bytes));
    std::uint64_t found_bytes = 0;
    for (const auto& chain : lanes.find(steps, begin, begin + size)) {
      steps.add_up_to(chain.starts.front(), reading);
      if (walker.position != std::uint64_t{chain.starts.front()} * 8) continue;
      steps.add(chain.starts, chain.end, reading);
      found_bytes += chain.end - chain.starts.front();
    }
    pays = found_bytes > size / 4 && !reading.has_enough();
  }
  steps.add_up_to(end, reading);
}

void PackedEvents::read(Reading& reading) const {
  using Large = KnownHeader<0, 16, 16, 32>;  // LTTng's, and LTT 2.2's.
  using Compact = KnownHeader<0, 5, 5, 27>;
  using Extended = KnownHeader<0, 5, 5, 27, LongForm{13, 1, 32, 5}>;
  using Marker = KnownHeader<27, 5, 0, 27, LongForm{6, 4, 16, 0}>;
  using Prototype = KnownHeader<0, 8, 8, 32>;
  const std::uint8_t* const data = reading.walker.data;
  if (header_.order == ByteOrder::big) {
    read(Steps<ByteOrder::big, Header>{*this, header_, data}, reading);
  } else if (Large::is(header_)) {
    read(Steps<ByteOrder::little, Large>{*this, {}, data}, reading);
  } else if (Compact::is(header_)) {
    read(Steps<ByteOrder::little, Compact>{*this, {}, data}, reading);
  } else if (Extended::is(header_)) {
    read(Steps<ByteOrder::little, Extended>{*this, {}, data}, reading);
  } else if (Prototype::is(header_)) {
    read(Steps<ByteOrder::little, Prototype>{*this, {}, data}, reading);
  } else if (Marker::is(header_)) {
    read(Steps<ByteOrder::little, Marker>{*this, {}, data}, reading);
  } else {
    read(Steps<ByteOrder::little, Header>{*this, header_, data}, reading);
  }
}

}  // namespace tracebraid::packed
