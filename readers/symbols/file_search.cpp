#include "readers/symbols/file_search.hpp"

#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>

#include "engine/support/file.hpp"
#include "readers/symbols/build_id.hpp"
#include "readers/symbols/elf_file.hpp"

namespace tracebraid::symbols {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view debug_root = "/usr/lib/debug";

fs::path from_environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// No ".." in the path leads out of the root.
fs::path below(const fs::path& root, const fs::path& path) {
  return root / ("/" / path).lexically_normal().relative_path();
}

fs::path by_build_id(const std::string& id) { return fs::path{".build-id"} / id.substr(0, 2) / id.substr(2); }

std::int64_t modified_at_ns(const struct stat& status) {
  return (std::clamp<std::int64_t>(status.st_mtim.tv_sec, 0, 1LL << 33) * 1'000'000'000) + status.st_mtim.tv_nsec;
}

std::unique_ptr<ElfFile> first_with_id(const std::vector<fs::path>& paths, const std::string& build_id) {
  for (const fs::path& path : paths) {
    if (auto file = ElfFile::open(path); file && is_same_build(build_id, file->build_id())) return file;
  }
  return nullptr;
}

std::uint32_t checksum_of(const ElfFile& file) {
  std::vector<std::uint8_t> chunk(1U << 16);
  uLong sum = 0;
  for (std::uint64_t offset = 0;; offset += chunk.size()) {
    const std::size_t size = read_at(file.descriptor(), offset, chunk).value_or(0);
    sum = ::crc32_z(sum, chunk.data(), size);
    if (size < chunk.size()) return static_cast<std::uint32_t>(sum);
  }
}

}  // namespace

FileSearch::FileSearch(const Trace& trace, const OpenOptions& options) : symfs_{options.symfs} {
  if (!symfs_.empty()) caches_.push_back(symfs_ / ".debug");
  if (const fs::path cache = from_environment("PERF_BUILDID_DIR"); !cache.empty()) caches_.push_back(cache);
  if (const fs::path home = from_environment("HOME"); !home.empty()) caches_.push_back(home / ".debug");
  utsname own{};
  is_from_this_machine_ =
      ::uname(&own) == 0 && trace.host == own.nodename && trace.property("kernel_release") == own.release;
  if (struct stat status{}; ::stat(trace.path.c_str(), &status) == 0) recorded_at_ns_ = modified_at_ns(status);
}

std::vector<fs::path> FileSearch::in_roots(const fs::path& path) const {
  if (symfs_.empty()) return {below("/", path)};
  return {below(symfs_, path), below("/", path)};
}

std::vector<fs::path> FileSearch::in_caches(const std::string& build_id, std::string_view name) const {
  std::vector<fs::path> paths;
  for (const fs::path& cache : caches_) paths.push_back(cache / by_build_id(build_id) / name);
  return paths;
}

bool FileSearch::is_unchanged(const ElfFile& file, const FileIdentity& wanted) const {
  struct stat status{};
  if (::fstat(file.descriptor(), &status) != 0 || status.st_ino != wanted.inode) return false;
  // A file that is built again often gets the number of the one that it replaces, but never its generation.
  long generation = 0;
  const bool is_reused = wanted.generation != 0 && ::ioctl(file.descriptor(), FS_IOC_GETVERSION, &generation) == 0 &&
                         static_cast<std::uint32_t>(generation) != static_cast<std::uint32_t>(wanted.generation);
  return !is_reused && modified_at_ns(status) <= recorded_at_ns_;
}

/// The kernel maps the same one into every process, so ours may be the one that was recorded.
FileSearch::Found FileSearch::own_vdso(const FileIdentity& wanted) const {
  const auto* const start = reinterpret_cast<const char*>(::getauxval(AT_SYSINFO_EHDR));  // NOLINT(*-no-int-to-ptr)
  if (start == nullptr || start[EI_CLASS] != ELFCLASS64) return {};
  const auto* const header = reinterpret_cast<const Elf64_Ehdr*>(start);
  auto file = ElfFile::from_bytes({start, header->e_shoff + (header->e_shnum * sizeof(Elf64_Shdr))});
  const bool is_right =
      file && (wanted.build_id.empty() ? is_from_this_machine_ : is_same_build(wanted.build_id, file->build_id()));
  return {is_right ? std::move(file) : nullptr};
}

FileSearch::Found FileSearch::binary(const FileIdentity& wanted) const {
  const bool is_vdso = wanted.path == "[vdso]";
  const bool has_id = !wanted.build_id.empty();
  Found found = is_vdso ? own_vdso(wanted) : Found{};
  const std::vector<fs::path> paths = wanted.path.starts_with('/') ? in_roots(wanted.path) : std::vector<fs::path>{};
  for (const fs::path& path : paths) {
    const bool is_vouched_for = &path != &paths.back();
    // Another machine's file is missing, whatever this one has in its place.
    if (!has_id && !is_vouched_for && !is_from_this_machine_) continue;
    auto file = ElfFile::open(path);
    if (!file) continue;
    if (has_id ? is_same_build(wanted.build_id, file->build_id()) : is_vouched_for || is_unchanged(*file, wanted))
      return {std::move(file)};
    if (found.other_build.empty() && (is_vouched_for || is_from_this_machine_)) found.other_build = path;
  }
  if (!found.file && has_id)
    found.file = first_with_id(in_caches(wanted.build_id, is_vdso ? "vdso" : "elf"), wanted.build_id);
  return found;
}

std::unique_ptr<ElfFile> FileSearch::debug_file(const std::string& build_id, const std::vector<fs::path>& paths) const {
  std::vector<fs::path> places = in_roots(debug_root / by_build_id(build_id).concat(".debug"));
  std::ranges::copy(in_caches(build_id, "debug"), std::back_inserter(places));
  // What a debuginfod client has fetched earlier.
  if (const fs::path home = from_environment("HOME"); !home.empty())
    places.push_back(home / ".cache/debuginfod_client" / build_id / "debuginfo");
  for (const fs::path& path : paths) std::ranges::copy(in_roots(path), std::back_inserter(places));
  return first_with_id(places, build_id);
}

std::unique_ptr<ElfFile> FileSearch::debug_file(const ElfFile& binary, const std::string& path) const {
  GElf_Word checksum = 0;
  const char* const link = elfutils().dwelf_elf_gnu_debuglink(binary.handle(), &checksum);
  const fs::path folder = fs::path{path}.parent_path();
  const fs::path name = fs::path{link != nullptr ? link : path + ".debug"}.filename();
  std::vector<fs::path> paths{folder / ".debug" / name, below(debug_root, folder / name)};
  if (folder / name != path) paths.push_back(folder / name);
  if (const std::string build_id = binary.build_id(); !build_id.empty()) return debug_file(build_id, paths);
  if (link == nullptr) return nullptr;
  for (const fs::path& recorded : paths) {
    for (const fs::path& place : in_roots(recorded)) {
      if (auto file = ElfFile::open(place); file && checksum_of(*file) == checksum) return file;
    }
  }
  return nullptr;
}

fs::path FileSearch::perf_map(const std::string& path) const {
  if (!symfs_.empty()) return below(symfs_, path);
  // Anyone can write to /tmp.
  struct stat status{};
  const bool is_trusted = ::stat(path.c_str(), &status) == 0 && (status.st_uid == 0 || status.st_uid == ::geteuid());
  return is_from_this_machine_ && is_trusted ? path : "";
}

std::vector<fs::path> FileSearch::cached_kallsyms(const std::string& build_id) const {
  return build_id.empty() ? std::vector<fs::path>{} : in_caches(build_id, "kallsyms");
}

}  // namespace tracebraid::symbols
