#include "readers/common/pipe_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tracebraid/error.hpp>

namespace tracebraid {
namespace {

constexpr std::size_t pipe_bytes = 1U << 20;

}  // namespace

PipeInput::PipeInput(const std::filesystem::path& path)
    : name_{path == "-" ? "standard input" : path.string()}, is_own_{path != "-"} {
  if (!is_own_ && ::isatty(STDIN_FILENO) != 0) throw Error{"standard input is a terminal; pipe a trace into it"};
  descriptor_ = is_own_ ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK) : STDIN_FILENO;
  struct stat status{};
  if (descriptor_ < 0 || ::fstat(descriptor_, &status) != 0)
    throw FileError{name_, std::generic_category().message(errno)};
  is_file_ = S_ISREG(status.st_mode);
  if (is_file_) ::fcntl(descriptor_, F_SETFL, ::fcntl(descriptor_, F_GETFL) | O_NONBLOCK);
  // So that the writer can go on while we work. Where the system refuses, it only waits sooner.
  if (S_ISFIFO(status.st_mode)) ::fcntl(descriptor_, F_SETPIPE_SZ, static_cast<int>(pipe_bytes));
}

PipeInput::~PipeInput() {
  if (is_own_) ::close(descriptor_);
}

bool PipeInput::read(std::chrono::milliseconds patience) {
  if (has_ended_) return false;
  pollfd wanted{descriptor_, POLLIN, 0};
  // tracefs says that it is readable only once a buffer is half full, so it is read anyway.
  if (::poll(&wanted, 1, static_cast<int>(patience.count())) <= 0 && !is_file_) return false;
  const std::size_t earlier = bytes_.size();
  const std::size_t most = earlier + (pipe_bytes / 4);
  bytes_.reserve(most);
  ssize_t count = 0;
  // It also gives only a page at a time.
  do {
    count = ::read(descriptor_, bytes_.data() + bytes_.size(), most - bytes_.size());
    bytes_.resize(bytes_.size() + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  } while (is_file_ && count > 0 && bytes_.size() < most);
  if (count < 0 && errno != EAGAIN && errno != EINTR) throw FileError{name_, std::generic_category().message(errno)};
  has_ended_ = count == 0;
  return bytes_.size() != earlier;
}

void PipeInput::drop(std::size_t size_bytes) {
  std::shift_left(bytes_.begin(), bytes_.end(), static_cast<std::ptrdiff_t>(size_bytes));
  bytes_.resize(bytes_.size() - size_bytes);
}

}  // namespace tracebraid
