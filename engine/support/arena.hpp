#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <span>
#include <vector>

namespace tracebraid {

/// Page-aligned memory, because the kernel copies several times faster into such. It may be more than was asked for.
std::span<std::byte> allocate_pages(std::size_t size_bytes);
void free_pages(std::span<std::byte> pages);

/// Packs the buffers of one pass into huge pages. One fault for a huge page costs far less than the hundreds that it
/// replaces, but a buffer by itself would leave most of one unused. It may be shared among threads.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Like `allocate_pages`.
  std::span<std::byte> allocate(std::size_t size_bytes);
  void release(std::span<std::byte> pages);

 private:
  std::mutex mutex_;
  std::vector<std::span<std::byte>> regions_;
  std::span<std::byte> unused_;
  std::multimap<std::size_t, std::byte*> released_;
};

}  // namespace tracebraid
