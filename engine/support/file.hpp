#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace tracebraid {

/// A regular file, open for reading. Failures throw `Error` with the file's name.
///
/// It uses `pread`, never `mmap`: a mapped file that shrinks kills the process.
class File {
 public:
  explicit File(std::filesystem::path path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// As it was when the file was opened.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Returns how many bytes there were, which is fewer than asked for only at the end of the file.
  std::size_t read(std::uint64_t offset, std::span<std::uint8_t> into) const;
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t most_bytes) const;

  // These concern only the kernel's page cache, and never fail.

  void expect_reads_in_order() const;
  /// False also if the file system does not tell.
  [[nodiscard]] bool is_only_on_disk(std::uint64_t offset) const;
  /// Drops the whole pages in a range from the cache.
  void evict(std::uint64_t offset, std::uint64_t size_bytes) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

/// `pread` until `into` is full or the file ends. Returns how many bytes it read, or nothing and sets `errno`.
std::optional<std::size_t> read_at(int descriptor, std::uint64_t offset, std::span<std::uint8_t> into);

/// The bytes of a file that describes a trace. Refuses one over the metadata size limit.
std::string read_metadata_file(const std::filesystem::path& path);

}  // namespace tracebraid
