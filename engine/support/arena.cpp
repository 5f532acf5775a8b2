#include "engine/support/arena.hpp"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "engine/decode/bits.hpp"

namespace tracebraid {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t huge_page_bytes = 2U << 20;
constexpr std::size_t region_bytes = 32U << 20;
/// Larger buffers fill huge pages well enough by themselves, and go back to the system when they are released.
constexpr std::size_t most_packed_bytes = region_bytes / 4;

}  // namespace

std::span<std::byte> allocate_pages(std::size_t size_bytes) {
  const bool is_huge = size_bytes >= huge_page_bytes / 2;
  const std::size_t alignment = is_huge ? huge_page_bytes : page_bytes;
  size_bytes = align_up(size_bytes, alignment);
  void* pages = std::aligned_alloc(alignment, size_bytes);
  if (pages == nullptr) throw std::bad_alloc{};
  if (is_huge) ::madvise(pages, size_bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(pages), size_bytes};
}

void free_pages(std::span<std::byte> pages) { std::free(pages.data()); }

Arena::~Arena() { std::ranges::for_each(regions_, free_pages); }

std::span<std::byte> Arena::allocate(std::size_t size_bytes) {
  size_bytes = align_up(size_bytes, page_bytes);
  if (size_bytes > most_packed_bytes) return allocate_pages(size_bytes);
  const std::scoped_lock lock{mutex_};
  std::span<std::byte> pages;
  if (const auto fit = released_.lower_bound(size_bytes); fit != released_.end() && fit->first <= 2 * size_bytes) {
    pages = {fit->second, fit->first};
    released_.erase(fit);
  } else {
    if (unused_.size() < size_bytes) {
      unused_ = regions_.emplace_back(allocate_pages(region_bytes));
      ASAN_POISON_MEMORY_REGION(unused_.data(), unused_.size());
    }
    pages = unused_.first(size_bytes);
    unused_ = unused_.subspan(size_bytes);
  }
  ASAN_UNPOISON_MEMORY_REGION(pages.data(), pages.size());
  return pages;
}

void Arena::release(std::span<std::byte> pages) {
  if (pages.size() > most_packed_bytes) {
    free_pages(pages);
  } else if (!pages.empty()) {
    const std::scoped_lock lock{mutex_};
    ASAN_POISON_MEMORY_REGION(pages.data(), pages.size());
    released_.emplace(pages.size(), pages.data());
  }
}

}  // namespace tracebraid
