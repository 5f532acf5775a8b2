#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include "engine/support/arena.hpp"

namespace tracebraid {

/// A growing array that, unlike `std::vector`, does not write to elements before its user does.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  /// An arena must outlive the buffer.
  explicit Buffer(Arena* arena = nullptr) : arena_{arena} {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(pages_); }

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(pages_.data()); }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size_; }
  [[nodiscard]] T& back() const { return data()[size_ - 1]; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return pages_.size() / sizeof(T); }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::span<T> span() const { return {data(), size_}; }
  T& operator[](std::size_t index) const { return data()[index]; }

  void reserve(std::size_t count) {
    if (count <= capacity()) return;
    // With some slack from the start, or blocks of nearly one size would in time make every buffer grow by half.
    const std::size_t size_bytes = std::max(count + (count / 32), capacity() + (capacity() / 2)) * sizeof(T);
    const auto larger = arena_ != nullptr ? arena_->allocate(size_bytes) : allocate_pages(size_bytes);
    std::ranges::copy(pages_.first(size_ * sizeof(T)), larger.begin());
    release(std::exchange(pages_, larger));
  }
  void resize(std::size_t count) {
    reserve(count);
    size_ = count;
  }
  void clear() { size_ = 0; }

 private:
  void release(std::span<std::byte> pages) { arena_ != nullptr ? arena_->release(pages) : free_pages(pages); }

  Arena* arena_;
  std::span<std::byte> pages_;
  std::size_t size_ = 0;
};

}  // namespace tracebraid
