#include "readers/ftrace/compression.hpp"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>

#include "engine/decode/walker.hpp"

namespace tracebraid::ftrace {

void check_unpacked_size(std::uint64_t packed_bytes, std::uint64_t unpacked_bytes) {
  const auto refuse = [&](const Limit& limit) {
    throw DecodeError{fmt::format("{} compressed bytes claim to hold {}, which is {}", packed_bytes, unpacked_bytes,
                                  limit.exceeded())};
  };
  if (unpacked_bytes > limits::block_size.most) refuse(limits::block_size);
  if (unpacked_bytes > limits::mebibyte && unpacked_bytes / limits::unpacked_ratio.most > packed_bytes)
    refuse(limits::unpacked_ratio);
}

void decompress(Compression compression, std::string_view packed, std::span<std::uint8_t> into) {
  std::size_t size = into.size();
  if (compression == Compression::zstd) {
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
    size = ZSTD_decompressDCtx(context.get(), into.data(), into.size(), packed.data(), packed.size());
    if (ZSTD_isError(size) != 0)
      throw DecodeError{std::string{"the compressed data is damaged: "} + ZSTD_getErrorName(size)};
  } else if (const int status =
                 uncompress(into.data(), &size, reinterpret_cast<const Bytef*>(packed.data()), packed.size());
             status != Z_OK) {
    throw DecodeError{std::string{"the compressed data is damaged: "} + zError(status)};
  }
  if (size != into.size())
    throw DecodeError{fmt::format("the compressed data holds {} bytes, not {}", size, into.size())};
}

}  // namespace tracebraid::ftrace
