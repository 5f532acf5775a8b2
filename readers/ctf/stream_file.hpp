#pragma once

#include <filesystem>
#include <vector>

#include "readers/ctf/packet.hpp"

namespace tracebraid::ctf {

/// A packet, or a stretch of damage, as found in a file.
struct Packet {
  PacketHeader header;  ///< Its `format` is null for damage.
  BlockInfo block;
  bool has_events = true;
  Time begin = earliest;  ///< As the header says. Like `block.end`, it is `earliest` if the header does not.
};

struct StreamFile {
  std::filesystem::path path;
  std::vector<Packet> packets;

  /// Null if there is no valid packet.
  [[nodiscard]] const Packet* first_valid() const;
};

/// Reads each packet's header and its first event's time. A file that cannot be read is one stretch of damage.
StreamFile scan_stream_file(const std::filesystem::path& path, const PacketDecoder& decoder);

}  // namespace tracebraid::ctf
