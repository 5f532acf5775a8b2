#include "readers/ltt/marker_blocks.hpp"

#include <fmt/core.h>

namespace tracebraid::ltt {
namespace {

constexpr unsigned stamp_bits = 27;
constexpr std::uint64_t no_size = ~std::uint64_t{0};

struct EventHeader {
  std::uint32_t id = 0;
  std::uint64_t size_bytes = no_size;
};

/// Reads at most 24 bytes, which a block's padding covers; the caller checks the position afterwards.
inline EventHeader read_event_header(const std::uint8_t* data, ByteOrder order, Padding padding,
                                     std::uint64_t& position, std::uint64_t& cycles) {
  constexpr unsigned with_id = 31;
  constexpr unsigned with_counter = 29;
  position = align_up(position, padding.for_size(4));
  const auto word = load<std::uint32_t>(data + position, order);
  position += 4;
  cycles = extend_counter(cycles, word, low_mask(stamp_bits));
  const unsigned code = word >> stamp_bits;
  if (code < with_counter) [[likely]] {
    return {code};
  }
  EventHeader header{load<std::uint16_t>(data + position, order)};
  position += 2;
  if (code == with_id) return header;
  header.size_bytes = load<std::uint16_t>(data + position, order);
  position += 2;
  if (header.size_bytes == 0xFFFF) {
    header.size_bytes = load<std::uint32_t>(data + position, order);
    position += 4;
  }
  if (code == with_counter) {
    position = align_up(position, padding.for_size(8));
    cycles = load<std::uint64_t>(data + position, order);
    position += 8;
  }
  return header;
}

void read_events(Block& block, const MarkerHeader& header, const PayloadTable& payloads) {
  const std::uint8_t* const data = block.data;
  const ByteOrder order = header.order;
  const Padding padding = header.padding;
  const std::uint64_t end = std::min<std::uint64_t>(header.used_bytes, block.bytes.size());
  std::uint64_t cycles = header.begin_cycles;
  EventWriter writer{block};
  for (std::uint64_t position = MarkerHeader::size_bytes; position < end;) {
    const std::uint64_t start = position;
    const EventHeader event = read_event_header(data, order, padding, position, cycles);
    if (position > end) throw DecodeError{"an event's header runs past the end of the block", start * 8, true};
    const auto& payload = payloads.at(event.id, start);
    const std::uint64_t begin = align_up(position, payload.alignment_bytes);
    position = payload.end_from(data, begin, end);
    if (event.size_bytes != no_size && event.size_bytes != position - begin) {
      throw DecodeError{
          fmt::format("an event claims {} bytes, but its format gives {}", event.size_bytes, position - begin),
          start * 8};
    }
    writer.add(cycles, payload.type, begin * 8, position * 8);
  }
}

ByteOrder checked_order(std::string_view bytes) {
  if (bytes.size() < MarkerHeader::size_bytes) throw DecodeError{"the file ends inside a block's header"};
  const auto order = order_of_magic(bytes, MarkerHeader::magic_offset);
  if (!order) throw DecodeError{"the block has the wrong magic number"};
  if (bytes[20] != 2 || bytes[21] < 3 || bytes[21] > 6) {
    throw DecodeError{fmt::format("LTT marker format {}.{} is not supported; we read 2.3 to 2.6",
                                  static_cast<std::uint8_t>(bytes[20]), static_cast<std::uint8_t>(bytes[21]))};
  }
  return *order;
}

}  // namespace

MarkerHeader::MarkerHeader(std::string_view bytes)
    : order{checked_order(bytes)},
      begin_cycles{load<std::uint64_t>(bytes.data(), order)},
      end_cycles{load<std::uint64_t>(&bytes[8], order)},
      minor_version{static_cast<std::uint8_t>(bytes[21])},
      pointer_bytes{static_cast<std::uint8_t>(bytes[22])},
      padding{Padding::declared(static_cast<std::uint8_t>(bytes[23]), minor_version == 5)},
      wall_seconds{load<std::uint64_t>(&bytes[24], order)},
      wall_microseconds{load<std::uint64_t>(&bytes[32], order)},
      frequency{load<std::uint64_t>(&bytes[40], order)},
      frequency_scale{load<std::uint32_t>(&bytes[48], order)},
      used_bytes{load<std::uint32_t>(&bytes[52], order)},
      total_bytes{load<std::uint32_t>(&bytes[56], order)},
      lost_events{load<std::uint32_t>(&bytes[60], order)},
      corrupt_blocks{load<std::uint32_t>(&bytes[64], order)} {
  if (minor_version < 5) used_bytes = total_bytes - used_bytes;
  if (used_bytes < size_bytes || used_bytes > total_bytes) {
    throw DecodeError{fmt::format("the block claims to use {} of {} bytes", used_bytes, total_bytes)};
  }
  if (frequency == 0 || frequency_scale == 0) throw DecodeError{"the block's clock has no frequency"};
}

MarkerDecoder::MarkerDecoder(const MarkerHeader& first)
    : clock{{static_cast<double>(first.frequency), static_cast<double>(first.frequency_scale)}, first.begin_cycles},
      order_{first.order} {}

void MarkerDecoder::index(Tracefile& tracefile) const {
  const File file{tracefile.files.front()};
  // A stamp that steps back looks like a wrap, and puts events a whole period late until a full stamp comes.
  tracefile.slack = clock.scale(std::uint64_t{4} << stamp_bits);
  std::optional<MarkerHeader> header;
  std::optional<MarkerHeader> previous;
  BlockInfo probed;
  const auto probe = [&](std::uint64_t offset) {
    std::string bytes = file.read(offset, MarkerHeader::size_bytes + padding_bytes);
    const MarkerHeader& found = header.emplace(bytes);
    bytes.resize(MarkerHeader::size_bytes + padding_bytes);
    std::uint64_t position = MarkerHeader::size_bytes;
    std::uint64_t cycles = found.begin_cycles;
    read_event_header(reinterpret_cast<const std::uint8_t*>(bytes.data()), found.order, found.padding, position,
                      cycles);
    probed = {0, offset, std::min<std::uint64_t>(found.used_bytes, file.size() - offset), clock(cycles),
              clock(found.end_cycles)};
    return BlockChain::Size{found.used_bytes, found.total_bytes};
  };
  const auto note_losses = [&] {
    const MarkerHeader& now = header.value();
    const Time from = clock(previous ? previous->end_cycles : now.begin_cycles);
    const auto lose = [&](std::optional<std::uint64_t> events, const std::string& what) {
      tracefile.losses.push_back({Gap::Kind::lost,
                                  from,
                                  std::max(from, probed.end),
                                  {},
                                  events,
                                  nullptr,
                                  file.path().string(),
                                  probed.offset_bytes,
                                  "the tracer dropped " + what});
    };
    if (const std::uint32_t lost = now.lost_events - (previous ? previous->lost_events : 0); lost != 0)
      lose(lost, counted(lost, "event"));
    if (const std::uint32_t bad = now.corrupt_blocks - (previous ? previous->corrupt_blocks : 0); bad != 0)
      lose({}, counted(bad, "corrupt block"));
    if (!previous && file.path().filename().native().starts_with("flight-")) tracefile.recorded.begin = from;
    previous = now;
    return now.used_bytes > MarkerHeader::size_bytes;
  };
  index_blocks(file, {.magic = magic(order_), .magic_offset = MarkerHeader::magic_offset, .probe = probe}, tracefile,
               probed, note_losses);
}

void MarkerDecoder::decode(Block& block) const {
  block.read();
  const MarkerHeader header{{reinterpret_cast<const char*>(block.data), block.bytes.size()}};
  const auto channel = channels.find(block.tracefile->channel);
  if (channel == channels.end()) throw DecodeError{"the metadata describes no event of this channel"};
  read_up_to_cut(block, header.used_bytes, [&] { read_events(block, header, channel->second); });
  block.convert_cycles(clock);
}

}  // namespace tracebraid::ltt
