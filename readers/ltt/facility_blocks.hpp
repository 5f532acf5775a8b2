#pragma once

#include "readers/ltt/common.hpp"
#include "readers/ltt/marker_format.hpp"

namespace tracebraid::ltt {

/// The header of every block of the facility formats, 0.6 and 0.7.
struct FacilityHeader {
  static constexpr std::size_t most_bytes = 135;

  /// Throws `DecodeError` unless `bytes` start with a valid one.
  explicit FacilityHeader(std::string_view bytes);
  /// Where `bytes` have the magic number of one of the two versions, if they do.
  static std::optional<std::size_t> find_magic(std::string_view bytes);

  std::size_t magic_offset = 0;
  std::size_t size_bytes = 0;
  ByteOrder order = ByteOrder::little;
  unsigned minor_version = 0;
  Time begin_time{}, end_time{};  ///< Only in 0.6.
  std::uint64_t begin_cycles = 0, end_cycles = 0;
  std::uint32_t used_bytes = 0, total_bytes = 0;
  std::uint32_t architecture = 0;
  std::uint32_t float_order = 0;
  unsigned word_bytes = 0;
  bool is_flight_recorder = false;
  bool has_short_stamps = false;
  bool has_counter = true;  ///< Otherwise stamps are microseconds since the block began.
  Padding padding;
  double nanoseconds_factor = 1e6;
  std::uint64_t frequency = 0;
  std::uint64_t start_cycles = 0;
  std::uint64_t wall_seconds = 0, wall_microseconds = 0;
};

struct FacilityScale {
  double factor;
  double frequency;

  Time operator()(std::uint64_t cycles) const { return to_time(static_cast<double>(cycles) * factor / frequency); }
};

class FacilityDecoder final : public Decoder {
 public:
  explicit FacilityDecoder(const FacilityHeader& first);

  static std::uint32_t id_of(std::uint32_t facility, std::uint32_t event) { return facility << 8U | event; }

  void index(Tracefile& tracefile) const;
  void decode(Block& block) const override;

  SplitClock<FacilityScale> clock;
  PayloadTable payloads;

 private:
  template <ByteOrder Order>
  void read_events(Block& block, const FacilityHeader& header) const;

  ByteOrder order_;
  std::size_t magic_offset_;
};

}  // namespace tracebraid::ltt
