#include "readers/ltt/marker_blocks.hpp"

#include <fmt/core.h>

namespace tracebraid::ltt {
namespace {

constexpr unsigned stamp_bits = 27;
// An event starts with a word that holds its stamp, and its id or one of three codes for a longer header.
constexpr unsigned with_counter = 29;
constexpr unsigned with_id = 31;
constexpr std::uint64_t no_size = ~std::uint64_t{0};

struct EventHeader {
  std::uint32_t id = 0;
  std::uint64_t size_bytes = no_size;
};

/// Reads at most 24 bytes, which a block's padding covers; the caller checks the position afterwards.
inline EventHeader read_event_header(const std::uint8_t* data, ByteOrder order, Padding padding,
                                     std::uint64_t& position, std::uint64_t& cycles) {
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

/// Steps over one event, whatever its header. Positions are in bytes.
[[gnu::always_inline]] inline packed::Found read_event(const std::uint8_t* data, ByteOrder order, Padding padding,
                                                       const PayloadTable& payloads, std::uint64_t& position,
                                                       std::uint64_t end, std::uint64_t& cycles) {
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
  return {payload.type, begin * 8};
}

/// `fast_path` may be null.
void read_events(Block& block, const MarkerHeader& header, const PayloadTable& payloads,
                 const packed::PackedEvents* fast_path) {
  const std::uint8_t* const data = block.data;
  const ByteOrder order = header.order;
  const Padding padding = header.padding;
  const std::uint64_t end = std::min<std::uint64_t>(header.used_bytes, block.bytes.size());
  if (fast_path != nullptr) {
    Walker walker{data, MarkerHeader::size_bytes * 8, end * 8};
    packed::Reading reading{walker, block, header.begin_cycles, 0, [&](Walker& at, std::uint64_t& cycles) {
                              std::uint64_t position = at.position / 8;
                              const auto found = read_event(data, order, padding, payloads, position, end, cycles);
                              at.position = position * 8;
                              return found;
                            }};
    fast_path->read(reading);
    return;
  }
  std::uint64_t cycles = header.begin_cycles;
  EventWriter writer{block};
  for (std::uint64_t position = MarkerHeader::size_bytes; position < end;) {
    const auto found = read_event(data, order, padding, payloads, position, end, cycles);
    writer.add(cycles, found.type, found.begin_bits, position * 8);
  }
}

/// A block's place and times, and its header's counts since the trace began.
struct Tally {
  std::uint64_t offset_bytes;
  TimeRange times;
  std::uint32_t lost_events, corrupt_blocks;
};

void add_losses(std::span<const Tally> tallies, std::uint32_t Tally::* counter, Tracefile& tracefile) {
  const bool counts_events = counter == &Tally::lost_events;
  std::vector<std::uint64_t> counts{0};
  for (const Tally& tally : tallies) counts.push_back(tally.*counter);
  const std::vector<std::size_t> strays = repair_stray_counts(counts);
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    const auto lost = static_cast<std::uint32_t>(counts[index + 1] - counts[index]);
    const bool is_stray = std::ranges::binary_search(strays, index + 1) || lost > low_mask(31);
    if (lost == 0 && !is_stray) continue;
    const Time from = index == 0 ? tallies[0].times.begin : tallies[index - 1].times.end;
    Gap gap{.kind = is_stray ? Gap::Kind::damaged : Gap::Kind::lost,
            .begin = from,
            .end = std::max(from, tallies[index].times.end),
            .file = tracefile.files.front(),
            .offset_bytes = tallies[index].offset_bytes,
            .cause = is_stray ? "the block's count of losses does not fit those around it"
                              : "the tracer dropped " + counted(lost, counts_events ? "event" : "corrupt block")};
    if (counts_events && !is_stray) gap.lost = lost;
    distrust_impossible_loss(gap);
    tracefile.losses.push_back(std::move(gap));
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
  std::vector<Tally> tallies;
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
              found.end_cycles == 0 ? earliest : clock(found.end_cycles)};
    return BlockChain::Size{found.used_bytes, found.total_bytes};
  };
  const auto note_block = [&] {
    const MarkerHeader& now = header.value();
    const Time begin = clock(now.begin_cycles);
    tallies.push_back({probed.offset_bytes, {begin, std::max(begin, probed.end)}, now.lost_events, now.corrupt_blocks});
    return now.used_bytes > MarkerHeader::size_bytes;
  };
  index_blocks(file, {.magic = magic(order_), .magic_offset = MarkerHeader::magic_offset, .probe = probe}, tracefile,
               probed, note_block);
  add_losses(tallies, &Tally::lost_events, tracefile);
  add_losses(tallies, &Tally::corrupt_blocks, tracefile);
  if (!tallies.empty() && file.path().filename().native().starts_with("flight-"))
    tracefile.recorded.begin = tallies[0].times.begin;
}

void MarkerDecoder::pack_channels() {
  packed::Header header{.order = order_, .size_bytes = 4, .long_form = {.size_bytes = 6, .id_byte = 4, .id_bits = 16}};
  header.place_id(order_ == ByteOrder::little ? stamp_bits : 0, 32 - stamp_bits);
  header.place_time(order_ == ByteOrder::little ? 0 : 32 - stamp_bits, stamp_bits);
  for (const auto& [name, payloads] : channels) packed_.emplace(name, payloads.packed_under(header, with_counter));
}

void MarkerDecoder::decode(Block& block) const {
  block.read();
  const MarkerHeader header{{reinterpret_cast<const char*>(block.data), block.bytes.size()}};
  const auto channel = channels.find(block.tracefile->channel);
  if (channel == channels.end()) throw DecodeError{"the metadata describes no event of this channel"};
  const auto packed = packed_.find(channel->first);
  const bool is_packed = packed != packed_.end() && header.order == order_ && header.padding.for_size(4) == 1;
  read_up_to_cut(block, header.used_bytes,
                 [&] { read_events(block, header, channel->second, is_packed ? &packed->second : nullptr); });
  block.convert_cycles(clock);

  TimeRange declared{clock(header.begin_cycles), header.end_cycles == 0 ? earliest : clock(header.end_cycles)};
  // The kernel's buffers are all made when the trace is. A program's may be older.
  if (block.cpu && declared.end >= clock.start) declared.begin = std::max(declared.begin, clock.start);
  refuse_times_outside(block, declared, block.tracefile->slack + most_overshoot);
  refuse_shifted_first_block(block, header.end_cycles);
}

}  // namespace tracebraid::ltt
