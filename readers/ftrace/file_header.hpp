#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tracebraid/time.hpp>
#include <vector>

#include "readers/ftrace/compression.hpp"
#include "readers/ftrace/tracing_data.hpp"

namespace tracebraid::ftrace {

/// Where one CPU's pages of one buffer instance are.
struct CpuData {
  std::string instance;
  unsigned cpu = 0;
  std::uint64_t offset_bytes = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t page_bytes = 0;
  bool is_compressed = false;
};

/// Stamps to time, as the file's options ask.
struct StampScale {
  std::uint32_t multiplier = 0;  ///< 0 if stamps are nanoseconds.
  std::uint32_t shift = 0;
  std::int64_t offset_ns = 0;

  Time operator()(std::uint64_t stamp) const {
    const __int128_t ns = multiplier == 0 ? stamp : __int128_t{stamp} * multiplier >> shift;
    return Time{static_cast<std::int64_t>(std::min<__int128_t>(ns + offset_ns, latest.count()))};
  }
};

/// Everything in a trace.dat, of version 6 or 7, but its pages.
struct FileHeader {
  /// Throws `Error`.
  explicit FileHeader(const File& file);

  TracingData data;
  Compression compression = Compression::none;
  std::vector<CpuData> cpus;
  StampScale scale;
  bool has_date = false;  ///< The offset makes stamps count from the Unix epoch.
  std::string clock;
  std::string uname;
  std::string recorder_version;

 private:
  void read_version6(const File& file, ByteReader& in);
  void read_cpu_table(ByteReader& in, const std::string& instance, std::uint32_t cpu_count);
  void read_version7(const File& file, ByteReader& in);
  [[nodiscard]] ByteReader section(const File& file, std::uint64_t offset, std::uint16_t id,
                                   const std::string& what) const;
  void read_buffer(const File& file, ByteReader& option);
  void read_option(std::uint16_t id, ByteReader& option);
  void add_cpu(CpuData cpu);
};

}  // namespace tracebraid::ftrace
