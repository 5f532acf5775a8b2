#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace tracebraid {

struct FreePages {
  void operator()(void* pages) const;
};

/// Page-aligned, because the kernel copies several times faster into such memory. Rounds `size_bytes` up.
void* allocate_pages(std::size_t& size_bytes);

/// A growing array that, unlike `std::vector`, does not write to elements before its user does.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  [[nodiscard]] T* data() const { return items_.get(); }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::span<T> span() const { return {data(), size_}; }
  T& operator[](std::size_t index) const { return data()[index]; }

  void reserve(std::size_t count) {
    if (count <= capacity_) return;
    std::size_t size_bytes = std::max(count, capacity_ + (capacity_ / 2)) * sizeof(T);
    std::unique_ptr<T, FreePages> larger{static_cast<T*>(allocate_pages(size_bytes))};
    std::copy_n(data(), size_, larger.get());
    items_ = std::move(larger);
    capacity_ = size_bytes / sizeof(T);
  }
  void resize(std::size_t count) {
    reserve(count);
    size_ = count;
  }
  void clear() { size_ = 0; }

 private:
  std::unique_ptr<T, FreePages> items_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace tracebraid
