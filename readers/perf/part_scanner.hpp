#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/buffer.hpp"
#include "readers/perf/recording.hpp"
#include "readers/perf/runs.hpp"
#include "readers/perf/switches.hpp"
#include "readers/perf/threads.hpp"

namespace tracebraid::perf {

/// What a stretch of a perf.data's records holds.
struct Part {
  /// A record that is no sample but matters, or damage.
  struct Aside {
    std::size_t segments_before = 0;
    std::uint64_t offset_bytes = 0;
    std::string record{};
    std::string damage{};
  };

  std::uint64_t begin = 0;
  std::uint64_t end = 0;  ///< Where the next record starts.
  /// The last aside changes how later records are read, so the scan stopped there.
  bool is_interrupted = false;
  std::vector<Segment> segments;
  std::vector<Aside> asides;
  std::vector<SampledThread> threads;
};

/// Reads the headers of the records in any part of one file. It changes nothing, so several can work at once.
class PartScanner {
 public:
  /// `end` is where the file's records end.
  PartScanner(const File& file, std::uint64_t end, const Recording& recording, Arena& arena)
      : file_{&file}, end_{end}, recording_{&recording}, order_{recording.order}, window_{&arena} {}

  /// Takes the records that start from `begin`, which must be the start of one, up to `limit`.
  Part scan(std::uint64_t begin, std::uint64_t limit);
  /// The first place before `limit` where records seem to start, or `limit`.
  /// They have no magic number, so we trust only a sample of a known event that more records follow.
  std::uint64_t find_records(std::uint64_t offset, std::uint64_t limit);

 private:
  std::string_view bytes_from(std::uint64_t offset, std::uint64_t least_bytes);
  std::string_view record_at(std::uint64_t offset);
  [[nodiscard]] bool starts_chain(std::uint64_t offset) const;
  std::uint64_t take_samples(std::uint64_t offset, std::uint64_t limit, Part& part);
  template <ByteOrder Order>
  std::uint64_t take_samples(std::uint64_t offset, std::uint64_t limit, Part& part);
  std::uint64_t take_record(std::uint64_t offset, Part& part);
  void add_switch(const SwitchRecord& record, Stretch bytes, Part& part);
  void note_thread(const Attribute& attribute, std::string_view sample, Part& part);

  const File* file_;
  std::uint64_t end_;
  const Recording* recording_;
  ByteOrder order_;
  Buffer<std::uint8_t> window_;
  std::uint64_t window_offset_ = 0;
  bool segment_is_open_ = false;
  /// Keeps `Part::threads` short: the last key seen with each hash.
  std::vector<std::uint64_t> seen_threads_ = std::vector<std::uint64_t>(2048);
};

}  // namespace tracebraid::perf
