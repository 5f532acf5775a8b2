#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "readers/ftrace/tracing_data.hpp"

namespace tracebraid::perf {

/// The kinds of record that matter to us, as `linux/perf_event.h` and perf's `event.h` number them.
namespace record {

inline constexpr std::uint32_t lost = 2;
inline constexpr std::uint32_t comm = 3;
inline constexpr std::uint32_t fork = 7;
inline constexpr std::uint32_t sample = 9;
inline constexpr std::uint32_t attribute = 64;
inline constexpr std::uint32_t tracing_data = 66;
inline constexpr std::uint32_t auxtrace_info = 70;
inline constexpr std::uint32_t auxtrace = 71;
inline constexpr std::uint32_t event_update = 78;
inline constexpr std::uint32_t feature = 80;
inline constexpr std::uint32_t compressed = 81;
inline constexpr std::uint32_t compressed2 = 83;
inline constexpr std::uint64_t header_bytes = 8;

}  // namespace record

/// One recorded event: a `perf_event_attr`, and where the parts of its samples lie.
struct Attribute {
  /// Throws `DecodeError` if the bytes are too few.
  Attribute(std::string_view bytes, ByteOrder order);

  /// The offset in a sample record of the part that a `PERF_SAMPLE_` flag adds, or 0 if the sample has none.
  [[nodiscard]] unsigned offset_of(std::uint64_t flag) const;
  /// The same for the end of any other record, counted back from there.
  [[nodiscard]] unsigned trailer_offset_of(std::uint64_t flag) const;
  /// Where a sample's tracepoint record starts and ends. Throws `DecodeError` if that is outside the sample.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> find_raw(std::string_view sample, ByteOrder order) const;

  std::uint32_t type;
  std::uint64_t config;
  std::uint64_t period;  ///< 0 if the kernel adjusts it.
  std::uint64_t sample_type;
  std::uint64_t read_format;
  bool has_trailers;
  unsigned time_offset, cpu_offset, fixed_bytes;
  std::string name;
};

/// What a perf.data says about its records: from the file's header, or from records of their own in a pipe's output.
class Recording {
 public:
  /// Reads a file's header. Throws `Error` unless its events are described.
  explicit Recording(const File& file);

  /// Takes a record that describes the recording, and ignores others.
  void take(std::uint32_t type, std::string_view bytes);
  void take_tracing_data(ByteReader in);
  /// The place in `attributes` of a sample, or of another record with a trailer; nothing if its id is unknown.
  [[nodiscard]] std::optional<std::uint32_t> attribute_of(std::string_view bytes, bool is_sample) const;

  ByteOrder order;
  std::uint64_t data_begin = 0;
  std::uint64_t data_end = 0;
  std::string damage;  ///< What is missing from the header.
  std::vector<Attribute> attributes;
  std::optional<ftrace::TracingData> tracing_data;
  std::map<std::string, std::string> properties;

 private:
  void add_attribute(std::string_view bytes, ByteReader ids);
  void read_features(const File& file, std::uint64_t flags);
  void take_feature(std::uint64_t feature, ByteReader in);

  std::unordered_map<std::uint64_t, std::uint32_t> attribute_by_id_;
  unsigned id_offset_ = 0;
};

}  // namespace tracebraid::perf
