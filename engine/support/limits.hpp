#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tracebraid {

/// A bound on untrusted input. docs/limits.md lists them all.
struct Limit {
  std::string_view name;
  std::uint64_t most;
  std::string_view unit;

  /// "over the nesting limit of 100 levels".
  [[nodiscard]] std::string exceeded() const {
    return "over the " + std::string{name} + " limit of " + std::to_string(most) + " " + std::string{unit};
  }
};

namespace limits {

inline constexpr std::uint64_t mebibyte = 1U << 20;

inline constexpr Limit nesting{"nesting", 100, "levels"};
/// An event's place in its block is a 32-bit count of bits.
inline constexpr Limit block_size{"block size", 500 * mebibyte, "bytes"};
inline constexpr Limit block_events{"block events", 1U << 25, "events"};
inline constexpr Limit metadata_size{"metadata size", 256 * mebibyte, "bytes"};
inline constexpr Limit field_types{"field types", 2'000'000, "types"};
inline constexpr Limit slots{"lengths and selectors", 512, "per event type"};
inline constexpr Limit sequence_length{"sequence length", 1U << 28, "elements"};
inline constexpr Limit empty_elements{"zero-size elements", 65'536, "per event"};
inline constexpr Limit cpus{"CPU number", 65'535, "CPUs"};
inline constexpr Limit disorder{"disorder", 1024, "interleaved runs per CPU"};
inline constexpr Limit line_length{"line length", 500'000, "bytes"};
inline constexpr Limit text_title{"title", mebibyte, "bytes"};
inline constexpr Limit text_types{"text event types", 16'384, "types"};
inline constexpr Limit text_ties{"ties", 256, "steps back to a lower CPU"};
inline constexpr Limit packet_size{"packet size", 256 * mebibyte, "bytes"};
inline constexpr Limit packet_events{"packet events", 2'000'000, "events"};
inline constexpr Limit inflation{"inflation", 64 * mebibyte, "bytes"};
inline constexpr Limit damaged_packets{"damaged packets", 100'000, "packets"};
inline constexpr Limit perfetto_tables{"Perfetto tables", 256 * mebibyte, "bytes"};
inline constexpr Limit perfetto_types{"Perfetto event types", 4096, "types"};
inline constexpr Limit perfetto_fields{"Perfetto fields", 256, "fields"};
inline constexpr Limit annotation_size{"annotation size", mebibyte, "bytes"};
inline constexpr Limit stack_depth{"stack depth", 1024, "frames"};
inline constexpr Limit distinct_stacks{"distinct stacks", 1U << 23, "stacks"};
inline constexpr Limit stack_frames{"stack frames", 1U << 28, "frames in all distinct stacks"};
inline constexpr Limit code_addresses{"code addresses", 1U << 22, "distinct addresses"};
inline constexpr Limit kept_size{"kept size", 1024 * mebibyte, "bytes"};
inline constexpr Limit relay_streams{"relay streams", 100'000, "streams"};
inline constexpr Limit unpacked_size{"unpacked size", std::uint64_t{1} << 38, "bytes"};
inline constexpr Limit unpacked_ratio{"unpacked ratio", 10'000, "times the packed size"};
inline constexpr Limit unpacked_files{"unpacked files", 1'000'000, "files"};

}  // namespace limits
}  // namespace tracebraid
