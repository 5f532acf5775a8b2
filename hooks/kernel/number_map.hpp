#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

namespace tracebraid::kernel {

/// A map for numbers that are nearly always small, as those of descriptors and system calls are. An absent value is
/// `T{}`.
template <class T>
class NumberMap {
 public:
  T& operator[](std::int64_t number) {
    return static_cast<std::uint64_t>(number) < small_count_ ? small_[number] : add(number);
  }

  [[nodiscard]] const T& get(std::int64_t number) const {
    return static_cast<std::uint64_t>(number) < small_count_ ? small_[number] : *find_large(number);
  }

  /// Calls `function(number, T&)`, also for some absent values.
  void for_each(const auto& function) {
    for (std::size_t number = 0; number < small_.size(); ++number)
      function(static_cast<std::int64_t>(number), small_[number]);
    for (auto& [number, value] : large_) function(number, value);
  }

 private:
  static constexpr std::uint64_t small_numbers = 512;

  [[gnu::noinline]] T& add(std::int64_t number) {
    if (static_cast<std::uint64_t>(number) >= small_numbers) return large_[number];
    small_.resize(small_count_ = number + 1);
    return small_.back();
  }

  [[nodiscard, gnu::noinline]] const T* find_large(std::int64_t number) const {
    static constexpr T absent{};
    const auto found = large_.find(number);
    return found == large_.end() ? &absent : &found->second;
  }

  std::uint64_t small_count_ = 0;  ///< The size of `small_`, which takes a division to work out.
  std::vector<T> small_;
  absl::flat_hash_map<std::int64_t, T> large_;
};

}  // namespace tracebraid::kernel
