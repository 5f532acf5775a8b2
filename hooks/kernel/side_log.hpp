#pragma once

#include <functional>
#include <span>
#include <tracebraid/hook.hpp>
#include <utility>
#include <vector>

namespace tracebraid::kernel {

/// Gathers items on the ordered stage, and has them consumed on the sideline, many at once and in order.
template <class Item>
class SideLog {
 public:
  SideLog(OrderedSetup& setup, std::function<void(std::span<const Item>)> consume)
      : consume_{std::move(consume)}, sideline_{setup.sideline()} {
    items_.reserve(job_size);
  }

  /// The item stays where it is until the next is added.
  [[gnu::always_inline]] const Item& add(const Item& item) {
    if (items_.size() == items_.capacity()) [[unlikely]] {
      hand_over();
    }
    // Spares the vector's own check, and the registers that its way to grow would take.
    if (items_.size() == items_.capacity()) __builtin_unreachable();
    return items_.emplace_back(item);
  }
  /// Consumes the rest. For a hook's `finish`, before which the sideline has ended.
  void finish() { consume_(std::exchange(items_, {})); }

 private:
  static constexpr std::size_t job_size = 1024;

  [[gnu::noinline]] void hand_over() {
    sideline_([this, items = std::exchange(items_, {})] { consume_(items); });
    items_.reserve(job_size);
  }

  std::vector<Item> items_;
  std::function<void(std::span<const Item>)> consume_;
  std::function<void(std::function<void()>)> sideline_;
};

/// Adds to histograms on the sideline. A bucket is seldom in the cache, and there the misses overlap.
class Samples {
 public:
  explicit Samples(OrderedSetup& setup)
      : log_{setup, [](std::span<const Sample> samples) {
               for (const auto& [histogram, value] : samples) histogram->add(value);
             }} {}

  /// Until `finish`, the histogram must not move, and nothing else may use it.
  void add(Histogram& histogram, std::uint64_t value) { log_.add({&histogram, value}); }
  void finish() { log_.finish(); }

 private:
  using Sample = std::pair<Histogram*, std::uint64_t>;

  SideLog<Sample> log_;
};

}  // namespace tracebraid::kernel
