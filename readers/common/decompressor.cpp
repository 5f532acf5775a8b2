#include "readers/common/decompressor.hpp"

#include <bzlib.h>
#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <span>

namespace tracebraid {

/// One stream, in the hands of its library.
class Decompressor::Stream {
 public:
  struct Step {
    std::size_t input_left = 0;
    std::size_t room_left = 0;
    bool has_ended = false;       ///< Its checksum, if it has one, was right.
    const char* fault = nullptr;  ///< Null unless the data is corrupt.
  };

  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  virtual Step expand(std::string_view input, std::span<char> room) = 0;
};

namespace {

constexpr std::size_t buffer_bytes = 1U << 17;
constexpr const char* failed_check = "it fails its checks";

/// gzip or zlib, through ISA-L, which inflates over twice as fast as zlib itself.
class DeflateStream final : public Decompressor::Stream {
 public:
  explicit DeflateStream(bool is_gzip) : awaits_gzip_header_{is_gzip} {
    isal_inflate_init(&state_);
    isal_gzip_header_init(&gzip_header_);
    state_.crc_flag = is_gzip ? ISAL_GZIP_NO_HDR_VER : ISAL_ZLIB;
  }

  Step expand(std::string_view input, std::span<char> room) override {
    state_.avail_in = static_cast<std::uint32_t>(input.size());
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
    state_.avail_out = static_cast<std::uint32_t>(room.size());
    state_.next_out = reinterpret_cast<std::uint8_t*>(room.data());
    // If `isal_inflate` read the header, it would forget its place in one that spans two inputs.
    const int status = awaits_gzip_header_ ? isal_read_gzip_header(&state_, &gzip_header_) : isal_inflate(&state_);
    if (status == ISAL_DECOMP_OK) awaits_gzip_header_ = false;
    return {state_.avail_in, state_.avail_out, state_.block_state == ISAL_BLOCK_FINISH,
            status < 0 ? failed_check : nullptr};
  }

 private:
  inflate_state state_;
  isal_gzip_header gzip_header_{};
  bool awaits_gzip_header_;
};

class XzStream final : public Decompressor::Stream {
 public:
  XzStream() {
    if (lzma_stream_decoder(&state_, UINT64_MAX, 0) != LZMA_OK) throw std::bad_alloc{};
  }
  ~XzStream() override { lzma_end(&state_); }

  Step expand(std::string_view input, std::span<char> room) override {
    state_.avail_in = input.size();
    state_.next_in = reinterpret_cast<const std::uint8_t*>(input.data());
    state_.avail_out = room.size();
    state_.next_out = reinterpret_cast<std::uint8_t*>(room.data());
    const lzma_ret status = lzma_code(&state_, LZMA_RUN);
    const bool is_sound = status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR;
    const char* const fault = status == LZMA_MEM_ERROR ? "it needs more memory than there is" : failed_check;
    return {state_.avail_in, state_.avail_out, status == LZMA_STREAM_END, is_sound ? nullptr : fault};
  }

 private:
  lzma_stream state_ = LZMA_STREAM_INIT;
};

class ZstdStream final : public Decompressor::Stream {
 public:
  ZstdStream() {
    if (!state_) throw std::bad_alloc{};
  }

  Step expand(std::string_view input, std::span<char> room) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    const std::size_t status = ZSTD_decompressStream(state_.get(), &out, &in);
    const char* const fault = ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr;
    return {in.size - in.pos, out.size - out.pos, status == 0, fault};
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Bzip2Stream final : public Decompressor::Stream {
 public:
  Bzip2Stream() {
    if (BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) throw std::bad_alloc{};
  }
  ~Bzip2Stream() override { BZ2_bzDecompressEnd(&state_); }

  Step expand(std::string_view input, std::span<char> room) override {
    state_.avail_in = static_cast<unsigned>(input.size());
    state_.next_in = const_cast<char*>(input.data());
    state_.avail_out = static_cast<unsigned>(room.size());
    state_.next_out = room.data();
    const int status = BZ2_bzDecompress(&state_);
    return {state_.avail_in, state_.avail_out, status == BZ_STREAM_END, status < 0 ? failed_check : nullptr};
  }

 private:
  bz_stream state_{};
};

std::unique_ptr<Decompressor::Stream> make_stream(Codec codec) {
  if (codec == Codec::xz) return std::make_unique<XzStream>();
  if (codec == Codec::zstd) return std::make_unique<ZstdStream>();
  if (codec == Codec::bzip2) return std::make_unique<Bzip2Stream>();
  return std::make_unique<DeflateStream>(codec == Codec::gzip);
}

}  // namespace

std::optional<Codec> codec_of(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return Codec::gzip;
  if (start.starts_with("\xFD\x37zXZ")) return Codec::xz;
  // pzstd starts with a frame that holds no data.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18")) return Codec::zstd;
  const bool has_block_size = start.size() > 3 && start[3] >= '1' && start[3] <= '9';
  return start.starts_with("BZh") && has_block_size ? std::optional{Codec::bzip2} : std::nullopt;
}

Decompressor::Decompressor(const File& file, std::uint64_t offset_bytes, Codec codec)
    : file_{&file}, offset_bytes_{offset_bytes}, codec_{codec}, output_(buffer_bytes) {}

Decompressor::~Decompressor() = default;

bool Decompressor::has_input() {
  if (input_.empty()) {
    input_ = buffer_ = file_->read(offset_bytes_, buffer_bytes);
    offset_bytes_ += input_.size();
  }
  return !input_.empty();
}

bool Decompressor::start_stream() {
  // atrace writes one stream, and then whatever its shell prints.
  if (codec_ == Codec::zlib && given_bytes_ != 0) return false;
  // Tapes, and xz itself, pad a stream with zeros.
  while (has_input() && input_.front() == '\0')
    input_.remove_prefix(std::min(input_.find_first_not_of('\0'), input_.size()));
  if (input_.empty()) return false;
  stream_offset_bytes_ = offset_bytes_ - input_.size();
  stream_ = make_stream(codec_);
  return true;
}

std::string_view Decompressor::expand() {
  while (damage_.empty() && (stream_ || start_stream())) {
    // Without input, a library may still have bytes to give.
    const bool is_at_end = !has_input();
    const Stream::Step step = stream_->expand(input_, output_);
    input_.remove_prefix(input_.size() - step.input_left);
    const std::string_view bytes{output_.data(), output_.size() - step.room_left};
    given_bytes_ += bytes.size();
    if (step.fault != nullptr) {
      is_corrupt_ = true;
      damage_ = fmt::format("the compressed data from byte {} on is corrupt ({})", stream_offset_bytes_, step.fault);
    } else if (step.has_ended) {
      stream_.reset();
      checked_bytes_ = given_bytes_;
    } else if (is_at_end && bytes.empty()) {
      damage_ = "the compressed data is cut short";
    }
    if (!bytes.empty()) return bytes;
  }
  return {};
}

std::string_view Decompressor::next() noexcept {
  try {
    return expand();
  } catch (const std::exception& error) {
    damage_ = error.what();
    return {};
  }
}

}  // namespace tracebraid
