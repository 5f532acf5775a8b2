#include "readers/perf/attribute.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace tracebraid::perf {
namespace {

using record::number_at;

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

/// The length of a list, which is kept too small to overflow an offset.
std::uint64_t count_at(std::string_view sample, std::uint64_t offset, ByteOrder order) {
  return std::min<std::uint64_t>(number_at<std::uint64_t>(sample, offset, order), sample.size());
}

/// The structure has grown over the years, and begins with its size. What it does not reach is 0.
template <class T>
T later_member(std::string_view bytes, std::size_t offset, ByteOrder order) {
  const std::size_t size = std::min<std::size_t>(number_at<std::uint32_t>(bytes, 4, order), bytes.size());
  return offset + sizeof(T) <= size ? number_at<T>(bytes, offset, order) : 0;
}

}  // namespace

Attribute::Attribute(std::string_view bytes, ByteOrder order)
    : type{number_at<std::uint32_t>(bytes, 0, order)},
      config{number_at<std::uint64_t>(bytes, 8, order)},
      period{number_at<std::uint64_t>(bytes, 16, order)},
      sample_type{number_at<std::uint64_t>(bytes, 24, order)},
      read_format{number_at<std::uint64_t>(bytes, 32, order)},
      is_tracepoint{type == PERF_TYPE_TRACEPOINT},
      has_lists{(sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN)) != 0},
      time_offset{offset_of(PERF_SAMPLE_TIME)},
      cpu_offset{offset_of(PERF_SAMPLE_CPU)},
      thread_offset{offset_of(PERF_SAMPLE_TID)},
      ip_offset{offset_of(PERF_SAMPLE_IP)},
      period_offset{offset_of(PERF_SAMPLE_PERIOD)},
      fixed_bytes{offset_among(sample_parts, sample_type, 0)},
      branch_type{later_member<std::uint64_t>(bytes, 72, order)},
      user_registers{later_member<std::uint64_t>(bytes, 80, order)},
      most_frames{later_member<std::uint16_t>(bytes, 108, order)} {
  if (most_frames == 0) most_frames = PERF_MAX_STACK_DEPTH;
  // A big-endian compiler fills a bit field from the top.
  const auto flags = number_at<std::uint64_t>(bytes, 40, order);
  const auto flag = [&](unsigned bit) { return (flags >> (order == ByteOrder::little ? bit : 63 - bit) & 1U) != 0; };
  if (flag(10)) period = 0;
  starts_on_exec = flag(12);
  has_trailers = flag(18);
  writes_backward = flag(27);
  writes_switches = flag(26) && has_trailers && thread_offset != 0 && time_offset != 0 && cpu_offset != 0;
}

unsigned Attribute::offset_of(std::uint64_t flag) const { return offset_among(sample_parts, sample_type, flag); }

unsigned Attribute::trailer_offset_of(std::uint64_t flag) const {
  return has_trailers ? offset_among(trailer_parts_from_the_end, sample_type, flag) : 0;
}

bool Attribute::is_off_cpu_total(std::uint64_t time) const {
  return type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_BPF_OUTPUT && time >= ~low_mask(32);
}

bool Attribute::has_callers() const {
  return (sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) != 0 || has_raw_off_cpu_values();
}

bool Attribute::tells_code() const {
  const bool is_dummy = type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_DUMMY;
  return !is_dummy && (has_callers() || (!is_tracepoint && ip_offset != 0));
}

std::uint64_t Attribute::skip_values(std::string_view sample, ByteOrder order) const {
  if ((sample_type & PERF_SAMPLE_READ) == 0) return fixed_bytes;
  const auto words = [this](std::uint64_t flags) {
    return static_cast<std::uint64_t>(std::popcount(read_format & flags));
  };
  const bool is_group = (read_format & PERF_FORMAT_GROUP) != 0;
  const std::uint64_t values = is_group ? count_at(sample, fixed_bytes, order) : 1;
  return fixed_bytes +
         (8 * (words(PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING) +
               values * (1 + words(PERF_FORMAT_ID | PERF_FORMAT_LOST))));
}

std::uint64_t Attribute::skip_lists(std::string_view sample, ByteOrder order) const {
  const std::uint64_t offset = skip_values(sample, order);
  return (sample_type & PERF_SAMPLE_CALLCHAIN) != 0 ? offset + 8 + (8 * count_at(sample, offset, order)) : offset;
}

}  // namespace tracebraid::perf
