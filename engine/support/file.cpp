#include "engine/support/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <tracebraid/error.hpp>

#include "engine/support/limits.hpp"

namespace tracebraid {
namespace {

[[noreturn]] void fail(const std::filesystem::path& path, int code) {
  throw FileError{path, std::generic_category().message(code)};
}

}  // namespace

// O_NONBLOCK: opening a named pipe would otherwise wait for a writer.
File::File(std::filesystem::path path)
    : path_{std::move(path)}, descriptor_{::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)} {
  if (descriptor_ < 0) fail(path_, errno);
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    throw FileError{path_, "not a regular file"};
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

File::~File() { ::close(descriptor_); }

std::optional<std::size_t> read_at(int descriptor, std::uint64_t offset, std::span<std::uint8_t> into) {
  std::size_t done = 0;
  while (done < into.size()) {
    const auto count = ::pread(descriptor, &into[done], into.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count > 0) {
      done += static_cast<std::size_t>(count);
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  return done;
}

std::size_t File::read(std::uint64_t offset, std::span<std::uint8_t> into) const {
  if (offset >= size_) return 0;
  const auto done = read_at(descriptor_, offset, into.first(std::min<std::uint64_t>(into.size(), size_ - offset)));
  if (!done) fail(path_, errno);
  return *done;
}

std::string File::read(std::uint64_t offset, std::uint64_t most_bytes) const {
  std::string bytes(std::min(most_bytes, size_ - std::min(offset, size_)), '\0');
  bytes.resize(read(offset, {reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()}));
  return bytes;
}

void File::expect_reads_in_order() const { ::posix_fadvise(descriptor_, 0, 0, POSIX_FADV_SEQUENTIAL); }

bool File::is_only_on_disk(std::uint64_t offset) const {
  char byte = 0;
  const iovec into{&byte, 1};
  return ::preadv2(descriptor_, &into, 1, static_cast<off_t>(offset), RWF_NOWAIT) < 0 && errno == EAGAIN;
}

void File::evict(std::uint64_t offset, std::uint64_t size_bytes) const {
  ::posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size_bytes), POSIX_FADV_DONTNEED);
}

std::string read_metadata_file(const std::filesystem::path& path) {
  const File file{path};
  if (file.size() > limits::metadata_size.most) throw FileError{path, limits::metadata_size.exceeded()};
  return file.read(0, file.size());
}

}  // namespace tracebraid
