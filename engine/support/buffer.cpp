#include "engine/support/buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace tracebraid {

void FreePages::operator()(void* pages) const { std::free(pages); }

void* allocate_pages(std::size_t& size_bytes) {
  constexpr std::size_t page = 4096;
  constexpr std::size_t huge_page = 2U << 20;
  // One fault for a huge page costs far less than the hundreds that it replaces.
  const bool huge = size_bytes >= huge_page / 2;
  const std::size_t alignment = huge ? huge_page : page;
  size_bytes = (size_bytes + alignment - 1) / alignment * alignment;
  void* pages = std::aligned_alloc(alignment, size_bytes);
  if (pages == nullptr) throw std::bad_alloc{};
  if (huge) ::madvise(pages, size_bytes, MADV_HUGEPAGE);
  return pages;
}

}  // namespace tracebraid
