#include "readers/perf/samples.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>

namespace tracebraid::perf {
namespace {

/// For a file that lacks the names that perf gives.
std::string name_of(const Attribute& attribute) {
  constexpr std::array hardware{"cycles",       "instructions", "cache-references",
                                "cache-misses", "branches",     "branch-misses"};
  constexpr std::array software{"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations"};
  if (!attribute.name.empty()) return attribute.name;
  if (attribute.type == PERF_TYPE_HARDWARE && attribute.config < hardware.size()) return hardware[attribute.config];
  if (attribute.type == PERF_TYPE_SOFTWARE && attribute.config < software.size()) return software[attribute.config];
  if (attribute.type == PERF_TYPE_TRACEPOINT) return fmt::format("tracepoint:{}", attribute.config);
  return fmt::format("event:{}:{:#x}", attribute.type, attribute.config);
}

/// A fixed period is not in the samples. The decoder writes it over each one's header.
bool needs_period(const Attribute& attribute) { return attribute.period_offset == 0 && attribute.period != 0; }

/// A sample that is no tracepoint record: a view of the sample itself.
EventType sample_type(const Attribute& attribute, ByteOrder order) {
  FieldType payload;
  payload.members.push_back(needs_period(attribute) ? integer_type("period", 8, false, native_order) : padding_type(8));
  for (unsigned offset = 8; offset < attribute.fixed_bytes; offset += 8) {
    const auto is_at = [&](std::uint64_t flag) { return attribute.offset_of(flag) == offset; };
    if (is_at(PERF_SAMPLE_TID)) {
      payload.members.push_back(integer_type("pid", 4, true, order));
      payload.members.push_back(integer_type("tid", 4, true, order));
    } else if (is_at(PERF_SAMPLE_IP) || is_at(PERF_SAMPLE_ADDR)) {
      payload.members.emplace_back(integer_type(is_at(PERF_SAMPLE_IP) ? "ip" : "addr", 8, false, order)).base = 16;
    } else {
      payload.members.push_back(is_at(PERF_SAMPLE_PERIOD) ? integer_type("period", 8, false, order) : padding_type(8));
    }
  }
  EventType type;
  type.name = name_of(attribute);
  type.id = attribute.config;
  type.payload = settled(std::move(payload));
  compile(type);
  return type;
}

/// From perf 6.16 on, a sample of `--off-cpu` describes the thread that slept in its raw part: the ids, the time off
/// the CPU, and the call chain. The fixed parts are those of whoever ran when it was written, so we overwrite them.
void take_off_cpu_values(const Attribute& attribute, std::span<std::uint8_t> sample, ByteOrder order) {
  const auto [begin, end] = attribute.find_raw({reinterpret_cast<const char*>(sample.data()), sample.size()}, order);
  const auto raw = sample.subspan(begin, end - begin);
  const auto copy = [&](std::size_t word, std::uint64_t part) {
    const unsigned offset = attribute.offset_of(part);
    if (offset != 0) std::ranges::copy(raw.subspan(8 * word, 8), &sample[offset]);
  };
  if (raw.size() < 3 * 8) throw DecodeError{"an off-CPU sample is shorter than its parts"};
  copy(0, PERF_SAMPLE_TID);
  copy(1, PERF_SAMPLE_PERIOD);
  // After the chain's length, its first entry only says that user space follows.
  if (raw.size() >= 5 * 8 && load<std::uint64_t>(&raw[2 * 8], order) >= 2) copy(4, PERF_SAMPLE_IP);
}

/// Samples of equal time stay in the order in which the kernel wrote them.
void sort_by_time(Block& block, bool is_newest_first) {
  std::vector<std::pair<Record, std::uint32_t>> events;
  events.reserve(block.records.size());
  for (const Record& record : block.records) events.emplace_back(record, block.ends[block.index_of(record)]);
  if (is_newest_first) std::ranges::reverse(events);
  std::ranges::stable_sort(events, {}, [](const auto& event) { return event.first.time_ns; });
  for (std::size_t index = 0; index < events.size(); ++index)
    std::tie(block.records[index], block.ends[index]) = events[index];
  block.steps_back = false;
  for (Block::Hole& hole : block.holes) {
    hole.events_before = 0;
    hole.next_event = events.size();
  }
}

}  // namespace

SampleDecoder::SampleDecoder(Recording recording, SampleIndex index, ThreadTable threads, std::vector<EventType>& types)
    : recording_{std::move(recording)},
      index_{std::move(index)},
      threads_{std::move(threads)},
      records_{std::exchange(recording_.tracing_data, {}).value_or(ftrace::TracingData{}), true, types},
      attributes_by_type_(types.size()) {
  for (const Attribute& attribute : recording_.attributes) {
    const bool is_record = attribute.is_tracepoint && (attribute.sample_type & PERF_SAMPLE_RAW) != 0 &&
                           records_.describes(attribute.config);
    sample_types_.push_back(is_record ? std::nullopt : std::optional{static_cast<std::uint32_t>(types.size())});
    if (!is_record) {
      types.push_back(sample_type(attribute, recording_.order));
      attributes_by_type_.push_back(&attribute);
      writes_periods_ |= needs_period(attribute);
    } else if (const auto type = records_.type_in_place(attribute.config)) {
      if (const Attribute*& known = attributes_by_type_[*type]; known == nullptr || attribute.has_callers())
        known = &attribute;
    }
  }
  const auto is_recorded_switch = [&](const EventType& type) {
    return type.name == "sched:sched_switch" && attributes_by_type_[&type - types.data()] != nullptr;
  };
  switches_.emplace(recording_, std::ranges::any_of(types, is_recorded_switch), types);
  attributes_by_type_.resize(types.size());
}

// An event is a part of its sample, and the decoder leaves in the block what it takes to get back to the whole:
// - A tracepoint's event begins after the size of its record. That fits 16 bits, and the other 16 say how far back the
//   sample begins.
// - Where a period takes the place of a header, the flags move to after the block's records: a byte for each 8 of
// theirs.
std::optional<StoredSample> SampleDecoder::sample_of(const Event& event) const {
  const Block& block = Block::of(event);
  const Attribute* attribute = attribute_of(event.type_index() - block.first_type);
  if (attribute == nullptr) return std::nullopt;
  const ByteOrder order = recording_.order;
  const auto* start = reinterpret_cast<const char*>(event.place.fields);
  const bool is_record = !sample_types_[static_cast<std::size_t>(attribute - recording_.attributes.data())];
  if (!is_record && needs_period(*attribute)) {
    const auto offset = static_cast<std::size_t>(event.place.fields - block.data);
    return StoredSample{attribute,
                        {start, (block.ends[event.place.index] / 8) - offset},
                        block.data[block.info().size_bytes + (offset / 8)]};
  }
  if (is_record) start -= load<std::uint32_t>(start - 4, order) >> 16U;
  const std::string_view bytes{start, load<std::uint16_t>(start + 6, order)};
  if (is_record) attribute = recording_.attribute_of_sample(bytes);
  return StoredSample{attribute, bytes, load<std::uint16_t>(start + 4, order) & 0xFFU};
}

void SampleDecoder::gather(Block& block) const {
  const File& file = block.file();
  const std::uint64_t size_bytes = block.info().size_bytes;
  block.resize(writes_periods_ ? size_bytes + (size_bytes / 8) + 1 : size_bytes);
  auto room = block.bytes.span();
  for (const Stretch& stretch : index_.contents[block.info().token]) {
    if (file.read(stretch.offset_bytes, room.first(stretch.size_bytes)) != stretch.size_bytes)
      throw DecodeError{"the file has shrunk since it was opened"};
    room = room.subspan(stretch.size_bytes);
  }
}

/// Throws `DecodeError` at a bad sample, with `offset` past it.
template <ByteOrder Order>
void SampleDecoder::add_samples(Block& block, std::size_t& offset, bool& has_printk) const {
  std::uint8_t* const data = block.bytes.data();
  const std::size_t size_bytes = block.info().size_bytes;
  EventWriter writer{block};
  for (std::size_t next = offset; next < size_bytes;) {
    const std::size_t at = next;
    const std::string_view sample{reinterpret_cast<const char*>(data) + at, load<std::uint16_t>(data + at + 6, Order)};
    const bool fits = sample.size() >= record::header_bytes && sample.size() <= size_bytes - at;
    if (!fits) [[unlikely]] {
      offset = size_bytes;
      throw DecodeError{"the file has changed since it was opened"};
    }
    offset = next = at + sample.size();
    if (load<std::uint32_t>(data + at, Order) != record::sample) [[unlikely]] {
      if (const auto event = switches_->event_of(sample)) writer.add(event->second, event->first, at * 8, next * 8);
      continue;
    }

    const Attribute* const attribute = recording_.attribute_of_sample(sample);
    if (attribute == nullptr || sample.size() < attribute->fixed_bytes)
      throw DecodeError{"the file has changed since it was opened"};
    const std::uint64_t stamp =
        attribute->time_offset == 0 ? 0 : load<std::uint64_t>(&sample[attribute->time_offset], Order);
    if (const auto& type = sample_types_[static_cast<std::size_t>(attribute - recording_.attributes.data())]) {
      if (attribute->has_raw_off_cpu_values()) take_off_cpu_values(*attribute, {data + at, sample.size()}, Order);
      if (needs_period(*attribute)) {
        data[size_bytes + (at / 8)] = data[at + (Order == ByteOrder::little ? 4 : 5)];
        std::memcpy(data + at, &attribute->period, sizeof attribute->period);
      }
      writer.add(std::min(stamp, static_cast<std::uint64_t>(index_.last_time.count())), *type, at * 8, next * 8);
    } else {
      const auto [begin, end] = attribute->find_raw(sample, Order);
      const auto distance =
          load<std::uint16_t>(std::bit_cast<std::array<char, 2>>(static_cast<std::uint16_t>(begin)).data(), Order);
      std::memcpy(data + at + begin - (Order == ByteOrder::little ? 2 : 4), &distance, sizeof distance);
      writer.add(stamp, records_.check(data, at + begin, at + end, Order, has_printk), (at + begin) * 8,
                 (at + end) * 8);
    }
  }
}

void SampleDecoder::decode(Block& block) const {
  gather(block);
  bool has_printk = false;
  for (std::size_t offset = 0; offset < block.info().size_bytes;) {
    try {
      recording_.order == ByteOrder::little ? add_samples<ByteOrder::little>(block, offset, has_printk)
                                            : add_samples<ByteOrder::big>(block, offset, has_printk);
    } catch (const DecodeError& error) {
      if (block.holes.empty()) block.add_damage(block.records.size(), 0, error.what());
      block.holes.back().next_event = block.records.size();
    }
  }
  if (block.steps_back) sort_by_time(block, recording_.overwrites());
  if (has_printk) records_.render_printk(block);
  switches_->render(block, threads_);
}

}  // namespace tracebraid::perf
