#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "readers/perf/records.hpp"

namespace tracebraid::perf {

/// One recorded event: a `perf_event_attr`, and where the parts of its samples lie.
struct Attribute {
  /// Throws `DecodeError` if the bytes are too few.
  Attribute(std::string_view bytes, ByteOrder order);

  /// The offset in a sample record of the part that a `PERF_SAMPLE_` flag adds, or 0 if the sample has none.
  [[nodiscard]] unsigned offset_of(std::uint64_t flag) const;
  /// The same for the end of any other record, counted back from there.
  [[nodiscard]] unsigned trailer_offset_of(std::uint64_t flag) const;

  /// Where a sample's tracepoint record starts and ends. Throws `DecodeError` if that is outside the sample.
  [[nodiscard, gnu::always_inline]] std::pair<std::uint64_t, std::uint64_t> find_raw(std::string_view sample,
                                                                                     ByteOrder order) const {
    const std::uint64_t offset = has_lists ? skip_lists(sample, order) : fixed_bytes;
    const std::uint64_t end = offset + 4 + record::number_at<std::uint32_t>(sample, offset, order);
    if (end > sample.size()) throw DecodeError{"a sample is shorter than its parts"};
    return {offset + 4, end};
  }

  /// `perf record --off-cpu` ends the file with totals for each thread and stack, whose times are placeholders.
  [[nodiscard]] bool is_off_cpu_total(std::uint64_t time) const;
  [[nodiscard]] bool has_raw_off_cpu_values() const {
    return (sample_type & PERF_SAMPLE_RAW) != 0 && name == off_cpu_name;
  }
  [[nodiscard]] bool has_callers() const;
  /// Whether its samples have a stack, if only of one function.
  [[nodiscard]] bool tells_code() const;
  /// The offset in a sample of what follows the counters' values.
  [[nodiscard]] std::uint64_t skip_values(std::string_view sample, ByteOrder order) const;
  static constexpr std::string_view off_cpu_name = "offcpu-time";

  std::uint32_t type;
  std::uint64_t config;
  std::uint64_t period;  ///< 0 if the kernel adjusts it.
  std::uint64_t sample_type;
  std::uint64_t read_format;
  bool is_tracepoint;
  bool has_lists;  ///< Counter values or a call chain follow the fixed part of a sample.
  bool has_trailers = false;
  bool starts_on_exec = false;  ///< So it follows one command.
  bool writes_backward = false;
  bool writes_switches = false;  ///< And with them their thread, time and CPU.
  unsigned time_offset, cpu_offset, thread_offset, ip_offset, period_offset, fixed_bytes;
  std::uint64_t branch_type;
  std::uint64_t user_registers;  ///< A bit for each that a sample holds.
  unsigned most_frames;          ///< Of a call chain.
  std::size_t id_count = 0;      ///< It has an id for each CPU and thread on which it was opened.
  std::string name;

 private:
  [[nodiscard]] std::uint64_t skip_lists(std::string_view sample, ByteOrder order) const;
};

}  // namespace tracebraid::perf
