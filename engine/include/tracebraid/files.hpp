#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>

#pragma GCC visibility push(default)

namespace tracebraid {

/// An absolute path without links, dots or a final slash, as far as it exists.
std::filesystem::path resolved(const std::filesystem::path& path);
/// Compares the names alone, so both paths should be resolved.
bool is_at_or_below(const std::filesystem::path& path, const std::filesystem::path& above);

/// The bytes of a file or a pipe, up to a count; "-" is standard input. Throws `Error` with the file's name.
std::string read_file(const std::filesystem::path& path, std::uint64_t most_bytes = UINT64_MAX);

/// A file or folder that is removed when this object goes, or by `remove_temporary_paths`. It need not exist yet.
class TemporaryPath {
 public:
  explicit TemporaryPath(std::filesystem::path path);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  /// A new hidden name beside `target`, from which a finished file can be renamed.
  static TemporaryPath beside(const std::filesystem::path& target);
  /// Hold this while creating anything temporary, so that nothing appears once all has been removed.
  /// Throws `Error` if that has happened.
  static std::unique_lock<std::recursive_mutex> lock_to_create();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Removes every `TemporaryPath`, for a program that is about to die of a signal.
void remove_temporary_paths();

}  // namespace tracebraid

#pragma GCC visibility pop
