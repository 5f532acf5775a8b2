#include "tests/writers/bytes.hpp"

#include <zlib.h>
#include <zstd.h>

#include <fstream>
#include <sstream>
#include <stdexcept>

namespace writers {

Bytes& Bytes::pad_to(std::size_t size_bytes) {
  if (size() > size_bytes) throw std::length_error{"the events do not fit in their block"};
  data.resize(size_bytes);
  return *this;
}

std::uint64_t append_file(const std::filesystem::path& file, std::string_view bytes) {
  std::filesystem::create_directories(file.parent_path());
  if (!(std::ofstream{file, std::ios::binary | std::ios::app} << bytes << std::flush))
    throw std::runtime_error{"cannot write " + file.string()};
  return std::filesystem::file_size(file) - bytes.size();
}

void write_file(const std::filesystem::path& file, std::string_view bytes) {
  std::filesystem::remove(file);
  append_file(file, bytes);
}

std::string read_file(const std::filesystem::path& file) {
  std::ostringstream contents;
  contents << std::ifstream{file, std::ios::binary}.rdbuf();
  return std::move(contents).str();
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (auto at = digits.find_first_not_of(" \n"); at != std::string_view::npos;
       at = digits.find_first_not_of(" \n", at + 2)) {
    bytes += static_cast<char>(std::stoi(std::string{digits.substr(at, 2)}, nullptr, 16));
  }
  return bytes;
}

std::string zstd_packed(std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  return packed;
}

std::string zlib_packed(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  packed.resize(size);
  return packed;
}

}  // namespace writers
