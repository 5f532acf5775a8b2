#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "readers/ctf/stream_format.hpp"

namespace tracebraid::ctf {

/// A counter as a packet stores it, which may be narrower than 64 bits.
struct Counter {
  std::uint64_t value = 0;
  std::uint64_t mask = 0;

  [[nodiscard]] std::uint64_t after(std::uint64_t previous) const { return extend_counter(previous, value, mask); }
};

/// What a packet's header and context say.
struct PacketHeader {
  const StreamFormat* format = nullptr;
  std::uint64_t stream_class = 0;
  std::optional<std::uint64_t> stream, total_bits, content_bits;
  std::optional<Counter> begin, end, discarded, sequence;
  std::optional<unsigned> cpu;
  enum class Owner : std::uint8_t { unknown, this_trace, another_trace } owner = Owner::unknown;  ///< By its UUID.
  std::uint64_t context_bits = 0;  ///< Where the context starts.
};

/// Decodes the packets of one trace, under either version of the metadata.
class PacketDecoder final : public Decoder {
 public:
  /// Moves the metadata's events into `types`.
  PacketDecoder(Metadata& metadata, std::vector<EventType>& types);

  /// The bytes with which every packet starts, if there are any.
  [[nodiscard]] const std::string& magic() const { return magic_; }
  /// Leaves the walker at the first event. Throws `DecodeError` unless the header is valid.
  PacketHeader read_header(Walker& walker) const;

  /// Nothing if the metadata has no such stream class.
  [[nodiscard]] std::optional<Time> time_of(std::uint64_t stream_class, std::uint64_t cycles) const {
    const auto format = formats_.find(stream_class);
    return format == formats_.end() ? std::nullopt : std::optional{format->second.time_scale()(cycles)};
  }

  /// `BlockInfo::token` is the clock's value where the packet begins.
  void decode(Block& block) const override;

 private:
  std::shared_ptr<const FieldType> header_;
  std::map<std::uint64_t, StreamFormat> formats_;

  std::string magic_;
  std::string uuid_;
  std::uint32_t shared_slot_count_;
  bool metadata_is_cut_;
};

}  // namespace tracebraid::ctf
