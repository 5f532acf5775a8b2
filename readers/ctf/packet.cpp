#include "readers/ctf/packet.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "readers/salvage.hpp"

namespace tracebraid::ctf {
namespace {

/// Some writers copy the magic number as bytes, whatever its field's order. For a like reason, and like Babeltrace, we
/// do not compare a packet's UUID: streams are copied between traces that have the same layout.
bool is_magic(std::uint32_t value) { return value == 0xC1FC1FC1 || value == 0xC11FFCC1; }

class PacketVisitor final : public FieldVisitor {
 public:
  explicit PacketVisitor(PacketHeader& header) : header_{&header} {}

  void integer(const FieldType& type, std::uint64_t value) override {
    const auto has = [&type](std::uint64_t flag) { return (type.role & flag) != 0; };
    const Counter counter{value, low_mask(type.size_bits == 0 ? 64 : type.size_bits)};
    if (has(role::magic) && !is_magic(static_cast<std::uint32_t>(value)))
      throw DecodeError{"the block has the wrong magic number"};
    if (has(role::stream_class)) header_->stream_class = value;
    if (has(role::stream)) header_->stream = value;
    if (has(role::total_size)) header_->total_bits = value;
    if (has(role::content_size)) header_->content_bits = value;
    if (has(role::timestamp)) header_->begin = counter;
    if (has(role::end_timestamp)) header_->end = counter;
    if (has(role::discarded)) header_->discarded = counter;
    if (has(role::sequence)) header_->sequence = counter;
    // Some tracers write -1 for "none".
    if (has(role::cpu) && value <= limits::cpus.most) header_->cpu = static_cast<unsigned>(value);
  }

 private:
  PacketHeader* header_;
};

/// One damaged stamp looks like a wrap of the counter, and moves the rest of the packet far into the future.
/// Some tracers do close a packet a little before its last event, so the next packet has a say too.
void refuse_runaway_times(const Block& block, const PacketHeader& header) {
  const std::uint64_t begin = block.info().token;
  if (!header.end || header.end->value == 0 || header.end->after(begin) <= begin) return;
  const auto& correction = block.tracefile->trace->correction;
  const auto corrected = [&correction](Time time) {
    return correction ? (*correction)(std::clamp(time, earliest, latest)) : time;
  };
  const Time end = corrected(header.format->time_scale()(header.end->after(begin)));
  const Time greatest = corrected(block.steps_back ? std::ranges::max(block.records, {}, &Record::time).time()
                                                   : block.records.back().time());
  const auto& blocks = block.tracefile->blocks;
  const Time next = block.number + 1 < blocks.size() ? blocks[block.number + 1].start : latest;
  if (greatest > end && end <= next && (next == latest ? greatest - most_overshoot > end : greatest > next)) {
    throw DecodeError{"the times of the block's events run far past its end"};
  }
}

}  // namespace

PacketDecoder::PacketDecoder(Metadata& metadata, std::vector<EventType>& types)
    : shared_slot_count_{metadata.shared_slot_count}, metadata_is_cut_{metadata.cut.has_value()} {
  if (metadata.packet_header) header_ = settled(std::move(*metadata.packet_header));
  if (header_ && !header_->members.empty() && (header_->members[0].role & role::magic) != 0 &&
      header_->members[0].size_bits == 32) {
    magic_ = header_->members[0].byte_order == ByteOrder::little ? "\xC1\x1F\xFC\xC1" : "\xC1\xFC\x1F\xC1";
  }
  for (auto& [id, stream] : metadata.streams) formats_.try_emplace(id, stream, types);
}

PacketHeader PacketDecoder::read_header(Walker& walker) const {
  PacketHeader header;
  if (formats_.size() == 1) header.stream_class = formats_.begin()->first;
  std::fill_n(walker.slots + std::tuple_size_v<Slots> - shared_slot_count_, shared_slot_count_, 0);
  PacketVisitor visitor{header};
  if (header_) walker.visit(*header_, visitor);
  const auto format = formats_.find(header.stream_class);
  if (format == formats_.end())
    throw DecodeError{fmt::format("the metadata describes no stream with id {}", header.stream_class)};
  header.format = &format->second;
  header.context_bits = walker.position;
  if (const FieldType* context = header.format->packet_context()) walker.visit(*context, visitor);

  if (!header.content_bits) header.content_bits = header.total_bits;
  if (!header.total_bits) header.total_bits = header.content_bits;
  if (header.total_bits && (*header.total_bits % 8 != 0 || header.content_bits > header.total_bits ||
                            header.content_bits < walker.position)) {
    throw DecodeError{fmt::format("the block claims {} bits of content in {} bits", header.content_bits.value_or(0),
                                  *header.total_bits)};
  }
  return header;
}

void PacketDecoder::decode(Block& block) const {
  block.read();
  Slots slots;
  Walker walker{block.data, 0, block.bytes.size() * 8, 0, slots.data()};
  const PacketHeader header = read_header(walker);
  block.cpu = header.cpu;
  block.scope_begin_bits = header.context_bits;
  block.shared_slots.assign(slots.end() - shared_slot_count_, slots.end());
  const std::uint64_t content_bits = header.content_bits.value_or(block.info().size_bytes * 8);
  const bool is_cut = content_bits > walker.end;
  walker.end = std::min(walker.end, content_bits);

  const TimeScale& scale = header.format->time_scale();
  const auto origin = scale.nanosecond_origin();
  block.cycle_origin = origin.value_or(0);
  std::optional<DecodeError> failure;
  try {
    header.format->read_events(walker, block.info().token, static_cast<std::uint64_t>(block.cycle_origin), block);
  } catch (const DecodeError& error) {
    failure = error;
  }
  // The events before the failure are sound only if something other than bad bytes explains it.
  const bool is_explained = failure && (failure->past_end ? is_cut || !header.content_bits : metadata_is_cut_);
  const bool is_last_byte = failure && failure->past_end && !header.content_bits && !block.records.empty() &&
                            walker.end - block.end_bits(block.records.back()) < 8;
  if (failure && !is_explained) throw DecodeError{*failure};
  if (is_cut) {
    block.add_damage(block.records.size(), 0, cut_short(content_bits / 8, block.bytes.size()));
  } else if (failure && !is_last_byte) {
    block.add_damage(block.records.size(), failure->position_bits / 8, failure->what());
  }
  if (block.records.empty()) return;
  if (!origin) block.convert_cycles(scale);
  if (header.format->events_have_times() && block.event(block.records.back()).cycles() != 0)
    block.refuse_zeroed_events();
  refuse_runaway_times(block, header);
}

}  // namespace tracebraid::ctf
