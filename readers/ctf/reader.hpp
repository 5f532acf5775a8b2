#pragma once

#include "readers/common/reader.hpp"
#include "readers/ctf/packet.hpp"

namespace tracebraid::ctf {

extern const Reader reader;

/// Gives a trace all that its metadata says, which is used up. Returns its decoder.
std::shared_ptr<const PacketDecoder> describe(Metadata& metadata, const std::filesystem::path& metadata_file,
                                              Trace& trace);

}  // namespace tracebraid::ctf
