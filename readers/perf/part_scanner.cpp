#include "readers/perf/part_scanner.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "readers/common/salvage.hpp"

namespace tracebraid::perf {
namespace {

constexpr std::uint64_t page_bytes = 4096;
/// Small enough to stay in a core's cache between the kernel's copy and our scan.
constexpr std::uint64_t window_bytes = 128U << 10;
constexpr std::uint64_t segment_bytes = 32U << 10;
/// Other kinds of record between two samples are cheaper to read and skip than to avoid.
constexpr std::uint64_t most_skipped_bytes = 4096;

bool changes_later_records(std::uint32_t type) {
  return type == record::attribute || type == record::simpleperf_event_ids || type == record::compressed ||
         type == record::compressed2;
}

bool is_aside(std::uint32_t type) {
  return type == record::lost || type == record::lost_samples || type == record::comm || type == record::fork ||
         type == record::tracing_data || changes_later_records(type) || Recording::describes(type);
}

bool maps_code(std::uint32_t type, std::uint16_t flags) {
  return (type == record::mmap || type == record::mmap2) && (flags & PERF_RECORD_MISC_MMAP_DATA) == 0;
}

/// The size that a record's header gives, or 0 if no writer makes such a header.
std::uint64_t possible_size(std::string_view header, ByteOrder order) {
  const auto type = load<std::uint32_t>(header.data(), order);
  const auto size = load<std::uint16_t>(&header[6], order);
  const bool is_known = (type != 0 && type < record::most_types) || type - record::first_private < record::most_types;
  return is_known && size >= record::header_bytes && (type >= record::attribute || size % 8 == 0) ? size : 0;
}

/// One of a sample's fixed parts, whose offset is 0 if it is absent.
template <class T, ByteOrder Order>
T part_at(std::string_view sample, unsigned offset, T otherwise) {
  return offset == 0 ? otherwise : load<T>(&sample[offset], Order);
}

/// `seen` has 2,048 places, and remembers the last thread with each hash. So a known thread may pass for new again.
inline bool is_new_thread(const Attribute& attribute, std::string_view sample, std::span<std::uint64_t> seen) {
  if (attribute.thread_offset == 0) return false;
  const auto ids = load<std::uint64_t>(&sample[attribute.thread_offset], native_order);
  // A tracepoint's sample tells more of its thread than another's.
  const std::uint64_t key = attribute.is_tracepoint ? ids : ~ids;
  return std::exchange(seen[(key * 0x9E37'79B9'7F4A'7C15) >> 53U], key) != key;
}

/// A leap in time ends a segment, so that a sample with a damaged time stands alone and can be judged.
bool continues(const Segment& segment, std::uint32_t cpu, std::uint64_t offset, Time time) {
  return cpu == segment.cpu && segment.bytes.size_bytes < segment_bytes &&
         offset - segment.bytes.end() < most_skipped_bytes && time <= segment.times.end + most_overshoot &&
         time >= segment.times.begin - most_overshoot;
}

}  // namespace

/// Fewer than `least_bytes` only where the data ends.
std::string_view PartScanner::bytes_from(std::uint64_t offset, std::uint64_t least_bytes) {
  if (offset < window_offset_ || std::min(offset + least_bytes, end_) > window_offset_ + window_.size()) {
    window_offset_ = offset / page_bytes * page_bytes;
    window_.resize(std::min(window_bytes, end_ - std::min(window_offset_, end_)));
    window_.resize(file_->read(window_offset_, window_.span()));
  }
  const std::string_view bytes{reinterpret_cast<const char*>(window_.data()), window_.size()};
  return bytes.substr(std::min(offset - window_offset_, bytes.size()));
}

/// Throws `DecodeError` if its header is impossible.
std::string_view PartScanner::record_at(std::uint64_t offset) {
  const std::string_view header = bytes_from(offset, record::header_bytes);
  if (header.size() < record::header_bytes) throw DecodeError{"the data ends inside a record's header"};
  const std::uint64_t size = possible_size(header, order_);
  if (size == 0) {
    throw DecodeError{fmt::format("a record of type {} and size {} is impossible",
                                  load<std::uint32_t>(header.data(), order_), load<std::uint16_t>(&header[6], order_))};
  }
  const std::string_view bytes = bytes_from(offset, size);
  if (size > bytes.size()) throw DecodeError{cut_short(size, bytes.size())};
  return bytes.substr(0, size);
}

/// Whether a few possible records follow one another from there. It leaves the window where it is.
bool PartScanner::starts_chain(std::uint64_t offset) const {
  constexpr int length = 3;
  for (int seen = 0; seen < length && offset < end_; ++seen) {
    const std::string header = file_->read(offset, record::header_bytes);
    const std::uint64_t size = header.size() == record::header_bytes ? possible_size(header, order_) : 0;
    if (size == 0) return false;
    offset += size;
  }
  return offset <= end_;
}

std::uint64_t PartScanner::find_records(std::uint64_t offset, std::uint64_t limit) {
  constexpr std::uint64_t most_fixed_bytes = 80;
  for (; offset < limit; ++offset) {
    const std::string_view bytes = bytes_from(offset, most_fixed_bytes);
    if (bytes.size() < record::header_bytes) break;
    if (load<std::uint32_t>(bytes.data(), order_) != record::sample) continue;
    const std::uint64_t size = possible_size(bytes, order_);
    if (size != 0 && recording_->attribute_of_sample(bytes.substr(0, size)) != nullptr && starts_chain(offset))
      return offset;
  }
  return limit;
}

void PartScanner::note_thread(const Attribute& attribute, std::string_view sample, Part& part) {
  constexpr std::uint64_t common_pid_offset = 4;
  SampledThread thread{
      .pid = static_cast<std::int32_t>(load<std::uint32_t>(&sample[attribute.thread_offset], order_)),
      .tid = static_cast<std::int32_t>(load<std::uint32_t>(&sample[attribute.thread_offset + 4], order_))};
  if (attribute.is_tracepoint && (attribute.sample_type & PERF_SAMPLE_RAW) != 0) {
    try {
      const std::uint64_t begin = attribute.find_raw(sample, order_).first;
      thread.kernel_tid =
          static_cast<std::int32_t>(record::number_at<std::uint32_t>(sample, begin + common_pid_offset, order_));
    } catch (const DecodeError&) {
      return;  // Decoding the block will report the damage.
    }
  }
  part.threads.push_back(thread);
}

/// The loop in which opening spends its time. It takes samples for as long as they lie whole in the window, and
/// returns the offset of the first record that it has left.
template <ByteOrder Order>
std::uint64_t PartScanner::take_samples(std::uint64_t offset, std::uint64_t limit, Part& part) {
  const Recording& recording = *recording_;
  std::string_view rest = bytes_from(offset, record::header_bytes);
  // The open segment is kept here, where it can stay in registers.
  Segment segment = segment_is_open_ ? part.segments.back() : Segment{.bytes = {0, segment_bytes}};
  while (offset < limit && rest.size() >= record::header_bytes &&
         load<std::uint32_t>(rest.data(), Order) == record::sample) {
    const std::size_t size = load<std::uint16_t>(&rest[6], Order);
    if (size > rest.size() || size % 8 != 0) break;
    const std::string_view sample = rest.substr(0, size);
    const Attribute* const attribute = recording.attribute_of_sample(sample);
    if (attribute == nullptr || size < attribute->fixed_bytes) break;
    const auto stamp = part_at<std::uint64_t, Order>(sample, attribute->time_offset, 0);
    auto cpu = part_at<std::uint32_t, Order>(sample, attribute->cpu_offset, Segment::no_cpu);
    Time time{stamp};
    if (stamp >= static_cast<std::uint64_t>(latest.count())) [[unlikely]] {
      if (!attribute->is_off_cpu_total(stamp)) break;
      time = latest;
      cpu = Segment::no_cpu;
    }
    if (!continues(segment, cpu, offset, time)) [[unlikely]] {
      if (cpu > limits::cpus.most && cpu != Segment::no_cpu) break;
      if (std::exchange(segment_is_open_, true)) part.segments.back() = segment;
      segment = {.bytes = {offset, 0}, .times = {time, time}, .cpu = cpu};
      part.segments.emplace_back();
    }
    segment.times = {std::min(segment.times.begin, time), std::max(segment.times.end, time)};
    ++segment.samples;
    if (is_new_thread(*attribute, sample, seen_threads_)) note_thread(*attribute, sample, part);
    offset += size;
    rest.remove_prefix(size);
    segment.bytes.size_bytes = offset - segment.bytes.offset_bytes;
  }
  if (segment_is_open_) part.segments.back() = segment;
  return offset;
}

std::uint64_t PartScanner::take_samples(std::uint64_t offset, std::uint64_t limit, Part& part) {
  return order_ == ByteOrder::little ? take_samples<ByteOrder::little>(offset, limit, part)
                                     : take_samples<ByteOrder::big>(offset, limit, part);
}

/// It has a time and a CPU, and so belongs to a segment as a sample does.
void PartScanner::add_switch(const SwitchRecord& record, Stretch bytes, Part& part) {
  const Time time{record.time};
  if (!std::exchange(segment_is_open_, true) || !continues(part.segments.back(), record.cpu, bytes.offset_bytes, time))
    part.segments.push_back({.bytes = bytes, .times = {time, time}, .cpu = record.cpu});
  Segment& segment = part.segments.back();
  segment.times = {std::min(segment.times.begin, time), std::max(segment.times.end, time)};
  segment.bytes.size_bytes = bytes.end() - segment.bytes.offset_bytes;
  ++segment.samples;
}

/// Takes one record of any kind, and perhaps the samples after it. Throws `DecodeError` if it is damaged.
std::uint64_t PartScanner::take_record(std::uint64_t offset, Part& part) {
  const std::string_view bytes = record_at(offset);
  const auto type = load<std::uint32_t>(bytes.data(), order_);
  if (type == record::sample) {
    if (const std::uint64_t next = take_samples(offset, offset + 1, part); next != offset) return next;
    const Attribute* const attribute = recording_->attribute_of_sample(bytes);
    if (attribute == nullptr) throw DecodeError{"a sample belongs to no event of the recording"};
    if (attribute->cpu_offset != 0 &&
        record::number_at<std::uint32_t>(bytes, attribute->cpu_offset, order_) + 1 > limits::cpus.most + 1)
      throw DecodeError{"a sample is " + limits::cpus.exceeded()};
    throw DecodeError{"a sample is too short, or its time impossible"};
  }
  if (const auto change = SwitchRecord::read(*recording_, bytes)) add_switch(*change, {offset, bytes.size()}, part);
  if (!is_aside(type) && !maps_code(type, load<std::uint16_t>(&bytes[4], order_))) return offset + bytes.size();

  // perf writes the description of the events after its record, and simpleperf inside.
  const bool has_appendix = type == record::tracing_data && bytes.size() <= 16;
  const std::uint64_t appendix_bytes =
      has_appendix ? align_up(record::number_at<std::uint32_t>(bytes, 8, order_), 8) : 0;
  part.asides.push_back({part.segments.size(), offset, std::string{bytes}});
  part.is_interrupted = changes_later_records(type);
  if (type == record::lost || has_appendix) segment_is_open_ = false;
  return offset + bytes.size() + appendix_bytes;
}

Part PartScanner::scan(std::uint64_t begin, std::uint64_t limit) {
  Part part;
  part.begin = part.end = begin;
  segment_is_open_ = false;
  while (part.end < limit && !part.is_interrupted) {
    part.end = take_samples(part.end, limit, part);
    if (part.end >= limit) break;
    try {
      part.end = take_record(part.end, part);
    } catch (const DecodeError& error) {
      part.asides.push_back({part.segments.size(), part.end, {}, error.what()});
      segment_is_open_ = false;
      part.end = find_records(part.end + 1, end_);
    }
  }
  return part;
}

}  // namespace tracebraid::perf
