#include "readers/ftrace/pages.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tracebraid::ftrace {
namespace {

constexpr unsigned delta_bits = 27;
constexpr std::uint32_t most_short_words = 28;
constexpr std::uint32_t padding_record = 29;
constexpr std::uint32_t time_extend = 30;
constexpr unsigned absolute_bits = 59;

constexpr std::uint64_t missed_events = 1U << 31;
constexpr std::uint64_t missed_count_stored = 1U << 30;

}  // namespace

PageDecoder::PageDecoder(const FileHeader& header, std::vector<EventType>& types)
    : records_{header.data, false, types},
      cpus_{header.cpus},
      compression_{header.compression},
      scale_{header.scale},
      order_{header.data.order},
      long_bytes_{header.data.long_bytes},
      commit_offset_{header.data.commit_offset},
      data_offset_{header.data.data_offset} {}

/// Returns the stamp of the last record.
template <ByteOrder Order>
std::uint64_t PageDecoder::read_records(Block& block, std::uint64_t position, std::uint64_t end,
                                        std::uint64_t stamp) const {
  const std::uint8_t* const data = block.data;
  const auto origin = static_cast<std::uint64_t>(block.cycle_origin);
  EventWriter writer{block};
  while (position < end) {
    const auto word = load<std::uint32_t>(data + position, Order);
    const std::uint32_t kind = Order == ByteOrder::little ? word & 31U : word >> delta_bits;
    const std::uint64_t delta = Order == ByteOrder::little ? word >> 5U : word & low_mask(delta_bits);
    std::uint64_t begin = position + 4;
    std::uint64_t next = begin + (std::uint64_t{4} * kind);
    if (kind - 1 >= most_short_words) [[unlikely]] {
      const std::uint64_t extra = load<std::uint32_t>(data + begin, Order);
      if (kind > padding_record) {
        const std::uint64_t wide = extra << delta_bits | delta;
        stamp = kind == time_extend ? stamp + wide : (stamp & ~low_mask(absolute_bits)) | wide;
        position += 8;
        continue;
      }
      if (kind == padding_record && delta == 0) break;
      if (extra < 4) throw DecodeError{"a record has no size", position * 8};
      next = begin + align_up(extra, 4);
      begin += 4;
    }
    if (next > end) throw DecodeError{"a record runs past the end of its page", position * 8};
    stamp += delta;
    if (kind != padding_record) writer.add(stamp + origin, records_.check(data, begin, next), begin * 8, next * 8);
    position = next;
  }
  return stamp;
}

void PageDecoder::decode_page(Block& block, std::uint64_t begin, std::uint64_t page_bytes) const {
  const std::uint64_t page_end = std::min<std::uint64_t>(begin + page_bytes, block.bytes.size());
  if (begin + data_offset_ > page_end) throw DecodeError{"the file ends inside a page's header", begin * 8};
  const auto long_at = [&](std::uint64_t offset) { return load_bits(block.data, offset * 8, long_bytes_ * 8, order_); };
  const auto stamp_at = [&](std::uint64_t offset) { return load<std::uint64_t>(block.data + offset, order_); };
  const std::uint64_t stamp = stamp_at(begin);
  const std::uint64_t commit = long_at(begin + commit_offset_);
  const std::uint64_t end = begin + data_offset_ + (commit & low_mask(delta_bits));
  if (stamp == 0 && commit == 0)
    throw DecodeError{"a page is all zeros, or its compressed chunk is damaged", begin * 8};
  if (end > page_end)
    throw DecodeError{fmt::format("a page claims {} bytes, but has {}", end - begin, page_end - begin), begin * 8};

  const std::size_t first_event = block.records.size();
  const std::uint64_t last = order_ == ByteOrder::little
                                 ? read_records<ByteOrder::little>(block, begin + data_offset_, end, stamp)
                                 : read_records<ByteOrder::big>(block, begin + data_offset_, end, stamp);
  // A clock can step back a little, but a page that is far out of line with both its neighbours is damaged.
  constexpr std::uint64_t tolerance = 1'000'000'000;
  const std::uint64_t before =
      first_event == 0 ? 0 : static_cast<std::uint64_t>(block.records[first_event - 1].time_ns - block.cycle_origin);
  const std::uint64_t after = page_end + 8 <= block.bytes.size() ? stamp_at(page_end) : ~tolerance;
  if (before <= after && after != 0 &&
      (stamp + tolerance < before ||
       (last > after && last - after > tolerance && (first_event != 0 || stamp > after)))) {
    throw DecodeError{"a page's times fit neither the page before it nor the one after", begin * 8};
  }
  if ((commit & missed_events) != 0) {
    const bool has_count = (commit & missed_count_stored) != 0 && end + long_bytes_ <= page_end;
    block.add_loss(first_event, has_count ? std::optional{long_at(end)} : std::nullopt,
                   cpus_[block.info().token].is_compressed ? 0 : begin);
  }
}

void PageDecoder::read_chunks(Block& block) const {
  const File file{block.tracefile->files.front()};
  ByteReader in{file.read(block.info().offset_bytes, block.info().size_bytes), order_, "a compressed chunk"};
  if (in.remaining() < block.info().size_bytes) throw DecodeError{"the file ends inside a compressed chunk"};
  while (in.remaining() != 0) {
    const std::uint32_t packed_bytes = in.u32();
    const std::uint32_t unpacked_bytes = in.u32();
    check_unpacked_size(packed_bytes, unpacked_bytes);
    const std::string_view packed = in.bytes(packed_bytes);
    block.resize(block.bytes.size() + unpacked_bytes);
    try {
      decompress(compression_, packed, block.bytes.span().last(unpacked_bytes));
    } catch (const DecodeError&) {
      std::ranges::fill(block.bytes.span().last(unpacked_bytes), 0);
    }
  }
}

void PageDecoder::decode(Block& block) const {
  const CpuData& cpu = cpus_[block.info().token];
  bool is_whole = true;
  if (cpu.is_compressed) {
    read_chunks(block);
  } else {
    is_whole = block.read();
  }
  block.cycle_origin = scale_.multiplier == 0 ? scale_.offset_ns : 0;
  for (std::uint64_t begin = 0; begin < block.bytes.size(); begin += cpu.page_bytes) {
    const std::size_t count = block.records.size();
    try {
      decode_page(block, begin, cpu.page_bytes);
    } catch (const DecodeError& error) {
      block.truncate(count);
      const bool extends_hole =
          !block.holes.empty() && block.holes.back().events_before == count && block.holes.back().gap.damaged();
      if (!extends_hole) block.add_damage(count, cpu.is_compressed ? 0 : error.position_bits / 8, error.what());
    }
  }
  if (!is_whole) block.add_damage(block.records.size(), block.bytes.size(), "the file has shrunk since it was opened");
  records_.render_printk(block);
  if (scale_.multiplier != 0) block.convert_cycles(scale_);
}

}  // namespace tracebraid::ftrace
