#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace tracebraid::symbols {

/// A value that the first thread to need it makes. After that, getting it costs one load.
template <class T>
class Lazy {
 public:
  template <class Make>
  T& get(const Make& make) const {
    if (!is_made_.load(std::memory_order_acquire)) [[unlikely]] {
      const std::scoped_lock lock{mutex_};
      if (!value_) value_.emplace(make());
      is_made_.store(true, std::memory_order_release);
    }
    return *value_;
  }
  /// Null until then.
  [[nodiscard]] T* if_made() const { return is_made_.load(std::memory_order_acquire) ? &*value_ : nullptr; }

 private:
  mutable std::atomic<bool> is_made_ = false;
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace tracebraid::symbols
