#include "readers/perf/recording.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <bit>
#include <utility>

namespace tracebraid::perf {
namespace {

/// The parts of 8 bytes that can begin a sample, and those that can end another record, in their order.
constexpr std::array<std::uint64_t, 9> sample_parts{PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,   PERF_SAMPLE_TID,
                                                    PERF_SAMPLE_TIME,       PERF_SAMPLE_ADDR, PERF_SAMPLE_ID,
                                                    PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU,  PERF_SAMPLE_PERIOD};
constexpr std::array<std::uint64_t, 6> trailer_parts_from_the_end{
    PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_CPU, PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_ID, PERF_SAMPLE_TIME, PERF_SAMPLE_TID};

/// 8, plus 8 for each part present before `flag`.
unsigned offset_among(std::span<const std::uint64_t> parts, std::uint64_t present, std::uint64_t flag) {
  unsigned offset = 8;
  for (const std::uint64_t part : parts) {
    if (part == flag) return (present & flag) != 0 ? offset : 0;
    if ((present & part) != 0) offset += 8;
  }
  return offset;
}

template <class T>
T number_at(std::string_view bytes, std::uint64_t offset, ByteOrder order) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T))
    throw DecodeError{"a record is shorter than its parts"};
  return load<T>(&bytes[offset], order);
}

std::string counted_string(ByteReader& in) { return std::string{before_zero(in.bytes(in.u32()))}; }

[[noreturn]] void refuse_hardware_trace() {
  throw Error{"it holds a hardware instruction trace (AUX data, as from Intel PT or CoreSight), which we do not read"};
}

namespace feature {

constexpr unsigned tracing_data = 1;
constexpr unsigned hostname = 3;
constexpr unsigned release = 4;
constexpr unsigned version = 5;
constexpr unsigned architecture = 6;
constexpr unsigned event_names = 12;
constexpr unsigned auxtrace = 18;
constexpr unsigned folder_format = 24;

}  // namespace feature

}  // namespace

Attribute::Attribute(std::string_view bytes, ByteOrder order)
    : type{number_at<std::uint32_t>(bytes, 0, order)},
      config{number_at<std::uint64_t>(bytes, 8, order)},
      period{number_at<std::uint64_t>(bytes, 16, order)},
      sample_type{number_at<std::uint64_t>(bytes, 24, order)},
      read_format{number_at<std::uint64_t>(bytes, 32, order)},
      has_trailers{false},
      time_offset{offset_of(PERF_SAMPLE_TIME)},
      cpu_offset{offset_of(PERF_SAMPLE_CPU)},
      fixed_bytes{offset_among(sample_parts, sample_type, 0)} {
  // A big-endian compiler fills a bit field from the top.
  const auto flags = number_at<std::uint64_t>(bytes, 40, order);
  const auto flag = [&](unsigned bit) { return (flags >> (order == ByteOrder::little ? bit : 63 - bit) & 1U) != 0; };
  if (flag(10)) period = 0;
  has_trailers = flag(18);
}

unsigned Attribute::offset_of(std::uint64_t flag) const { return offset_among(sample_parts, sample_type, flag); }

unsigned Attribute::trailer_offset_of(std::uint64_t flag) const {
  return has_trailers ? offset_among(trailer_parts_from_the_end, sample_type, flag) : 0;
}

std::pair<std::uint64_t, std::uint64_t> Attribute::find_raw(std::string_view sample, ByteOrder order) const {
  std::uint64_t offset = fixed_bytes;
  const auto take_count = [&] {
    return std::min<std::uint64_t>(number_at<std::uint64_t>(sample, std::exchange(offset, offset + 8), order),
                                   sample.size());
  };
  if ((sample_type & PERF_SAMPLE_READ) != 0) {
    const auto words = [this](std::uint64_t flags) {
      return static_cast<std::uint64_t>(std::popcount(read_format & flags));
    };
    const std::uint64_t values = (read_format & PERF_FORMAT_GROUP) != 0 ? take_count() : 1;
    offset += 8 * (words(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING) +
                   values * (1 + words(PERF_FORMAT_ID | PERF_FORMAT_LOST)));
  }
  if ((sample_type & PERF_SAMPLE_CALLCHAIN) != 0) {
    const std::uint64_t depth = take_count();
    offset += 8 * depth;
  }
  const std::uint64_t end = offset + 4 + number_at<std::uint32_t>(sample, offset, order);
  if (end > sample.size()) throw DecodeError{"a sample is shorter than its parts"};
  return {offset + 4, end};
}

Recording::Recording(const File& file) : order{file.read(0, 1) == "P" ? ByteOrder::little : ByteOrder::big} {
  constexpr std::uint64_t pipe_header_bytes = 16;
  ByteReader in{file, 8, order, "the file's header"};
  data_begin = pipe_header_bytes;
  data_end = file.size();
  if (in.u64() == pipe_header_bytes) return;

  const std::uint64_t entry_bytes = in.u64();
  ByteReader entries{file, in.u64(), order, "the list of events"};
  const std::uint64_t entries_bytes = in.u64();
  data_begin = std::min(in.u64(), file.size());
  const std::uint64_t data_bytes = in.u64();
  in.skip(16);
  const std::uint64_t features = in.u64();
  if (entry_bytes <= 16 || entries_bytes < entry_bytes)
    throw Error{"its header lists no events: perf was probably killed before it wrote them"};
  for (std::uint64_t count = entries_bytes / entry_bytes; count > 0; --count) {
    const std::string attribute{entries.bytes(entry_bytes - 16)};
    ByteReader ids{file, entries.u64(), order, "the list of event ids"};
    add_attribute(attribute, {std::string{ids.bytes(entries.u64())}, order, "the list of event ids"});
  }
  if (data_bytes == 0 && data_begin < file.size()) {
    damage = "perf was killed before it finished the header, so the events' names and formats are missing";
  } else if (data_bytes > file.size() - data_begin) {
    damage = "the file is cut short, so the last records and the events' names and formats are missing";
  } else {
    data_end = data_begin + data_bytes;
    read_features(file, features);
  }
}

void Recording::add_attribute(std::string_view bytes, ByteReader ids) {
  if (attribute_by_id_.size() + attributes.size() > limits::field_types.most)
    throw Error{"the list of events is " + limits::field_types.exceeded()};
  const Attribute& added = attributes.emplace_back(bytes, order);
  while (ids.remaining() >= 8) attribute_by_id_[ids.u64()] = static_cast<std::uint32_t>(attributes.size() - 1);
  if (attributes.size() == 1)
    id_offset_ =
        added.offset_of((added.sample_type & PERF_SAMPLE_IDENTIFIER) != 0 ? PERF_SAMPLE_IDENTIFIER : PERF_SAMPLE_ID);
}

void Recording::read_features(const File& file, std::uint64_t flags) {
  // A 32-bit big-endian machine writes the set as two words, the low one first. Bit 0 is never set, and the host's name
  // always is.
  if ((flags >> feature::hostname & 1U) == 0 && (flags >> (32 + feature::hostname) & 1U) != 0)
    flags = std::rotl(flags, 32);
  if ((flags >> feature::auxtrace & 1U) != 0) refuse_hardware_trace();
  if ((flags >> feature::folder_format & 1U) != 0)
    throw Error{
        "it was recorded with --threads, as a folder, which we do not read; perf inject joins it into one file"};
  try {
    ByteReader places{file, data_end, order, "the list of the header's sections"};
    for (; flags != 0; flags &= flags - 1) {
      ByteReader section{file, places.u64(), order, "a section of the header"};
      places.skip(8);
      take_feature(static_cast<unsigned>(std::countr_zero(flags)), std::move(section));
    }
  } catch (const Error& error) {
    damage = error.what();
  }
}

void Recording::take_tracing_data(ByteReader in) {
  ftrace::TracingData data;
  data.read_preamble(in);
  data.read_sections(in);
  tracing_data = std::move(data);
}

void Recording::take_feature(std::uint64_t feature, ByteReader in) {
  if (feature == feature::hostname) properties["hostname"] = counted_string(in);
  if (feature == feature::release) properties["kernel_release"] = counted_string(in);
  if (feature == feature::version) properties["recorder_version"] = counted_string(in);
  if (feature == feature::architecture) properties["architecture"] = counted_string(in);
  if (feature == feature::event_names) {
    const std::uint32_t count = in.u32();
    const std::uint32_t attribute_bytes = in.u32();
    for (std::uint32_t index = 0; index < count && index < attributes.size(); ++index) {
      in.skip(attribute_bytes);
      const std::uint64_t ids = in.u32();
      attributes[index].name = counted_string(in);
      in.skip(8 * ids);
    }
  }
  if (feature == feature::tracing_data) take_tracing_data(std::move(in));
}

void Recording::take(std::uint32_t type, std::string_view bytes) {
  constexpr std::uint64_t name_update = 2;
  if (type == record::auxtrace_info || type == record::auxtrace) refuse_hardware_trace();
  if (type != record::attribute && type != record::feature && type != record::event_update) return;
  const std::string_view body = bytes.substr(record::header_bytes);
  ByteReader in{std::string{body}, order, "a record"};
  if (type == record::attribute) {
    in.skip(number_at<std::uint32_t>(body, 4, order));
    add_attribute(body, std::move(in));
  } else if (const std::uint64_t which = in.u64(); type == record::feature) {
    if (which != feature::tracing_data) take_feature(which, std::move(in));
  } else if (const auto found = attribute_by_id_.find(in.u64());
             which == name_update && found != attribute_by_id_.end()) {
    attributes[found->second].name = before_zero(in.bytes(in.remaining()));
  }
}

std::optional<std::uint32_t> Recording::attribute_of(std::string_view bytes, bool is_sample) const {
  if (attributes.size() <= 1) return attributes.empty() ? std::nullopt : std::optional{0U};
  // Without the identifier that stands last, all events have the same trailer.
  if (!is_sample && attributes.front().trailer_offset_of(PERF_SAMPLE_IDENTIFIER) == 0) return 0;
  const std::size_t offset = is_sample ? id_offset_ : bytes.size() - 8;
  if (offset == 0 || offset + 8 > bytes.size()) return std::nullopt;
  const auto found = attribute_by_id_.find(load<std::uint64_t>(&bytes[offset], order));
  return found == attribute_by_id_.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace tracebraid::perf
