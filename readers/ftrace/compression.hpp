#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tracebraid::ftrace {

enum class Compression : std::uint8_t { none, zstd, zlib };

/// Throws `DecodeError` if packed bytes claim a size that they cannot have, or that is past a limit.
void check_unpacked_size(std::uint64_t packed_bytes, std::uint64_t unpacked_bytes);
/// Throws `DecodeError` unless the bytes expand to exactly fill `into`.
void decompress(Compression compression, std::string_view packed, std::span<std::uint8_t> into);

}  // namespace tracebraid::ftrace
