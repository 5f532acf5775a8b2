#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <tracebraid/open.hpp>
#include <vector>

namespace tracebraid::symbols {

class ElfFile;

/// What a recording says about a file that was mapped.
struct FileIdentity {
  std::string path;
  std::string build_id{};
  std::uint64_t inode = 0;
  std::uint64_t generation = 0;  ///< Of the inode, or 0.

  auto operator<=>(const FileIdentity&) const = default;
};

/// Looks for the recorded machine's files on this one.
///
/// A file with the recorded build id is right wherever it lies. If no id was recorded, the user vouches for what is
/// below `--symfs`; but a file of this machine's must be the very one that was mapped, unchanged since.
class FileSearch {
 public:
  struct Found {
    std::unique_ptr<ElfFile> file;
    std::filesystem::path other_build{};  ///< A file that is in the right place, but not the right one.
  };

  /// The trace must have its path, host and environment.
  FileSearch(const Trace& trace, const OpenOptions& options);

  [[nodiscard]] Found binary(const FileIdentity& wanted) const;
  /// The separate file with the binary's symbols and DWARF, or null. `path` is the binary's on the recorded machine.
  [[nodiscard]] std::unique_ptr<ElfFile> debug_file(const ElfFile& binary, const std::string& path) const;
  /// A debug file with that id: where such files are kept by their ids, or else at one of the recorded machine's paths.
  [[nodiscard]] std::unique_ptr<ElfFile> debug_file(const std::string& build_id,
                                                    const std::vector<std::filesystem::path>& paths) const;
  /// Where the list of a process's generated functions would be, or nothing.
  [[nodiscard]] std::filesystem::path perf_map(const std::string& path) const;
  /// Where perf may have kept a copy of the symbols of the kernel with that id.
  [[nodiscard]] std::vector<std::filesystem::path> cached_kallsyms(const std::string& build_id) const;

  /// Whether the recording names this host and its kernel's release.
  [[nodiscard]] bool is_from_this_machine() const { return is_from_this_machine_; }

 private:
  [[nodiscard]] std::vector<std::filesystem::path> in_roots(const std::filesystem::path& path) const;
  [[nodiscard]] std::vector<std::filesystem::path> in_caches(const std::string& build_id, std::string_view name) const;
  [[nodiscard]] bool is_unchanged(const ElfFile& file, const FileIdentity& wanted) const;
  [[nodiscard]] Found own_vdso(const FileIdentity& wanted) const;

  std::filesystem::path symfs_;
  std::vector<std::filesystem::path> caches_;  ///< perf's, of files by their build ids.
  bool is_from_this_machine_ = false;
  std::int64_t recorded_at_ns_ = 0;
};

}  // namespace tracebraid::symbols
