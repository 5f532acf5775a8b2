#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <compare>
#include <memory>
#include <span>
#include <string>
#include <tracebraid/time.hpp>
#include <vector>

namespace tracebraid::timeline {

inline constexpr std::int32_t nobody = -1;

/// What a box stands for. Each kind of lane says what it keeps here.
struct Detail {
  std::shared_ptr<const std::string> name{};  ///< Most do not own it, and so cost nothing to copy.
  const std::string* second_name = nullptr;
  std::int64_t value = 0;
  std::int32_t tid = nobody;
};

/// A slice, a call or the like, or several short ones that are merged. Then the detail is the longest one's, and
/// means nothing if none took any time.
struct Box {
  Time begin{}, end{};
  Time covered{};  ///< The sum of the lengths.
  Time longest{};
  std::uint64_t count = 1;
  Detail detail{};
};

/// Whose row a lane is in: a CPU's or a thread's, by the kind of the lane.
struct Owner {
  std::uint32_t host = 0;  ///< The index of the first trace of that machine.
  std::int32_t id = nobody;

  auto operator<=>(const Owner&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Owner& owner) {
    return Hash::combine(std::move(hash), owner.host, owner.id);
  }
};

/// Boxes of different layers are never merged, so a summary knows how long a thread ran, and how long it slept.
using LaneKey = std::pair<Owner, std::uint8_t>;

/// How many boxes `Lanes` may hold.
struct Budget {
  std::size_t boxes = 0;
  std::size_t free_per_lane = 0;  ///< These do not count, or very many lanes would leave no detail to any.
};

/// Boxes of one kind, at one resolution: 0, or a power of two.
///
/// Time is cut into buckets as long as the resolution. A lane's boxes that are shorter than a bucket, and begin in the
/// same one, are merged. All others stay exact. Merging is associative, and a coarser resolution never gives more
/// boxes. So what `fit` leaves depends only on what was added: not on the order, nor on who merged some of it before.
class Lanes {
 public:
  explicit Lanes(Time resolution = {}) : resolution_{resolution} {}

  /// `describe` returns the `Detail`. It is not called for most of what is merged.
  template <std::invocable F>
  void add(const LaneKey& key, Time begin, Time end, const F& describe) {
    std::vector<Box>& boxes = lane(key);
    const Time length = end - begin;
    Box* const last = boxes.empty() ? nullptr : &boxes.back();
    if (last == nullptr || !takes(*last, begin, length) || (length >= last->longest && length != Time{}))
      return add(key, {begin, end, length, length, 1, describe()});
    last->begin = std::min(last->begin, begin);
    last->end = std::max(last->end, end);
    last->covered += length;
    ++last->count;
  }
  void add(const LaneKey& key, const Box& box);
  /// Takes the boxes of `other`, whose resolution must not be coarser. If these lanes were in order, they stay so.
  void merge(const Lanes& other);
  /// Merges all that can be, at the finest resolution that keeps to the budget and is no finer than the present one.
  /// The lanes must be in order.
  void fit(Budget budget);
  /// The same, if they are well over the budget. This is cheap enough to call after each `merge`.
  void trim(Budget budget);

  [[nodiscard]] Time resolution() const { return resolution_; }
  /// At resolution 0, it is empty.
  [[nodiscard]] TimeRange bucket_of(Time time) const {
    const Time begin{time.count() & -resolution_.count()};
    return {begin, begin + resolution_ - Time{1}};
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool is_exact() const;
  /// The resolution, or 0 if no box happens to be merged.
  [[nodiscard]] Time merged_below() const { return is_exact() ? Time{} : resolution_; }
  [[nodiscard]] std::span<const Box> boxes(const LaneKey& key) const;
  /// In no order.
  [[nodiscard]] std::vector<LaneKey> keys() const;

 private:
  std::vector<Box>& lane(const LaneKey& key) {
    if (latest_ >= lanes_.size() || lanes_[latest_].first != key) find_lane(key);
    return lanes_[latest_].second;
  }
  void find_lane(const LaneKey& key);
  [[nodiscard]] bool takes(const Box& box, Time begin, Time length) const {
    const auto differing_bits = static_cast<std::uint64_t>(box.begin.count() ^ begin.count());
    return differing_bits < static_cast<std::uint64_t>(resolution_.count()) &&
           std::max(box.longest, length) < resolution_;
  }
  void merge_neighbours(std::vector<Box>& boxes) const;

  Time resolution_;
  std::vector<std::pair<LaneKey, std::vector<Box>>> lanes_;
  absl::flat_hash_map<std::uint64_t, std::size_t> places_;
  std::size_t latest_ = 0;
  std::size_t size_ = 0;
};

/// The coarsest resolution that cuts a range into at least so many buckets.
Time resolution_for(TimeRange range, std::uint64_t buckets);

}  // namespace tracebraid::timeline
