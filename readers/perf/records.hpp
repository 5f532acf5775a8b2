#pragma once

#include <cstdint>
#include <string_view>

#include "engine/decode/walker.hpp"

/// The kinds of record that matter to us, as `linux/perf_event.h`, perf's `event.h` and simpleperf's `record.h` number
/// them. Each record starts with its type (32 bits), some flags (16) and its size (16).
namespace tracebraid::perf::record {

inline constexpr std::uint32_t mmap = 1;
inline constexpr std::uint32_t lost = 2;
inline constexpr std::uint32_t comm = 3;
inline constexpr std::uint32_t exit = 4;
inline constexpr std::uint32_t fork = 7;
inline constexpr std::uint32_t sample = 9;
inline constexpr std::uint32_t mmap2 = 10;
inline constexpr std::uint32_t lost_samples = 13;
inline constexpr std::uint32_t thread_switch = 14;
inline constexpr std::uint32_t cpu_switch = 15;

// The recorder adds these to the kernel's.
inline constexpr std::uint32_t attribute = 64;
inline constexpr std::uint32_t tracing_data = 66;
inline constexpr std::uint32_t build_id = 67;
inline constexpr std::uint32_t id_index = 69;
inline constexpr std::uint32_t auxtrace_info = 70;
inline constexpr std::uint32_t auxtrace = 71;
inline constexpr std::uint32_t thread_map = 73;
inline constexpr std::uint32_t event_update = 78;
inline constexpr std::uint32_t feature = 80;
inline constexpr std::uint32_t compressed = 81;
inline constexpr std::uint32_t compressed2 = 83;
inline constexpr std::uint32_t most_types = 128;

// Other writers number theirs from here.
inline constexpr std::uint32_t first_private = 32768;
inline constexpr std::uint32_t simpleperf_split = 32772;
inline constexpr std::uint32_t simpleperf_split_end = 32773;
inline constexpr std::uint32_t simpleperf_event_ids = 32774;
inline constexpr std::uint32_t simpleperf_tracing_data = 32777;
inline constexpr std::uint32_t simpleperf_symbols = 32769;

inline constexpr std::uint64_t header_bytes = 8;

/// Throws `DecodeError` if the number is not inside the bytes.
template <class T>
T number_at(std::string_view bytes, std::uint64_t offset, ByteOrder order) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) [[unlikely]] {
    throw DecodeError{"a record is shorter than its parts"};
  }
  return load<T>(&bytes[offset], order);
}

}  // namespace tracebraid::perf::record
