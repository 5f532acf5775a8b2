#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

/// Writers of small traces in every format, for tests, fuzzers and benchmarks. They share no code with the readers.
namespace writers {

/// Bytes under construction, in one byte order.
struct Bytes {
  bool is_big_endian = false;
  std::string data{};

  Bytes& number(std::uint64_t value, std::size_t size_bytes) {
    data.append(size_bytes, '\0');
    return set(data.size() - size_bytes, value, size_bytes);
  }
  Bytes& set(std::size_t offset, std::uint64_t value, std::size_t size_bytes) {
    for (std::size_t byte = 0; byte < size_bytes; ++byte, value >>= 8U)
      data[offset + (is_big_endian ? size_bytes - 1 - byte : byte)] = static_cast<char>(value);
    return *this;
  }
  Bytes& u8(std::uint64_t value) { return number(value, 1); }
  Bytes& u16(std::uint64_t value) { return number(value, 2); }
  Bytes& u32(std::uint64_t value) { return number(value, 4); }
  Bytes& u64(std::uint64_t value) { return number(value, 8); }
  Bytes& raw(std::string_view bytes) {
    data += bytes;
    return *this;
  }
  Bytes& string(std::string_view text) { return raw(text).u8(0); }
  Bytes& align(std::size_t bytes) { return pad_to((size() + bytes - 1) / bytes * bytes); }
  /// Throws if there are already more.
  Bytes& pad_to(std::size_t size_bytes);
  [[nodiscard]] std::size_t size() const { return data.size(); }
};

/// Both make the folders above the file. Returns the offset at which the bytes went.
std::uint64_t append_file(const std::filesystem::path& file, std::string_view bytes);
void write_file(const std::filesystem::path& file, std::string_view bytes);
std::string read_file(const std::filesystem::path& file);
/// From pairs of hexadecimal digits, with any blanks between them.
std::string from_hex(std::string_view digits);
std::string zstd_packed(std::string_view bytes);
std::string zlib_packed(std::string_view bytes);

}  // namespace writers
