#include "tools/timeline/lanes.hpp"

#include <bit>
#include <tuple>

namespace tracebraid::timeline {
namespace {

/// One word is much quicker to hash.
std::uint64_t word_of(const LaneKey& key) {
  const auto& [owner, layer] = key;
  return std::uint64_t{owner.host} << 40 | std::uint64_t{layer} << 32 | static_cast<std::uint32_t>(owner.id);
}

/// Decides ties by what the details say, which is the same on all workers.
auto rank_of(const Detail& detail) {
  const auto text = [](const std::string* name) { return name != nullptr ? *name : std::string_view{}; };
  return std::tuple{detail.value, detail.tid, text(detail.name.get()), text(detail.second_name)};
}

/// A span comes before those that are nested in it.
bool comes_before(const Box& one, const Box& other) {
  if (one.begin != other.begin) return one.begin < other.begin;
  if (one.longest != other.longest) return one.longest > other.longest;
  return rank_of(one.detail) < rank_of(other.detail);
}

void absorb(Box& into, const Box& box) {
  const bool is_tie = box.longest == into.longest && box.longest != Time{};
  if (box.longest > into.longest || (is_tie && rank_of(box.detail) < rank_of(into.detail))) {
    into.longest = box.longest;
    into.detail = box.detail;
  }
  into.begin = std::min(into.begin, box.begin);
  into.end = std::max(into.end, box.end);
  into.covered += box.covered;
  into.count += box.count;
}

}  // namespace

void Lanes::find_lane(const LaneKey& key) {
  const auto [place, is_new] = places_.try_emplace(word_of(key), lanes_.size());
  if (is_new) lanes_.emplace_back(key, std::vector<Box>{});
  latest_ = place->second;
}

void Lanes::add(const LaneKey& key, const Box& box) {
  std::vector<Box>& boxes = lane(key);
  if (!boxes.empty() && takes(boxes.back(), box.begin, box.longest)) return absorb(boxes.back(), box);
  boxes.push_back(box);
  ++size_;
}

void Lanes::merge(const Lanes& other) {
  for (const auto& [key, more] : other.lanes_) {
    std::vector<Box>& boxes = lane(key);
    const auto added = boxes.insert(boxes.end(), more.begin(), more.end());
    if (!std::is_sorted(added, boxes.end(), comes_before)) std::sort(added, boxes.end(), comes_before);
    std::inplace_merge(std::upper_bound(boxes.begin(), added, *added, comes_before), added, boxes.end(), comes_before);
  }
  size_ += other.size_;
}

void Lanes::merge_neighbours(std::vector<Box>& boxes) const {
  auto kept = boxes.begin();
  Box* last_short = nullptr;
  for (Box& box : boxes) {
    if (last_short != nullptr && takes(*last_short, box.begin, box.longest)) {
      absorb(*last_short, box);
      continue;
    }
    if (&*kept != &box) *kept = std::move(box);
    if (kept->longest < resolution_) last_short = &*kept;
    ++kept;
  }
  boxes.erase(kept, boxes.end());
  if (boxes.capacity() > 2 * boxes.size()) boxes.shrink_to_fit();
}

void Lanes::fit(Budget budget) {
  for (;; resolution_ = std::max(2 * resolution_, Time{1})) {
    std::size_t counted = 0;
    size_ = 0;
    for (auto& [key, boxes] : lanes_) {
      if (resolution_ != Time{}) merge_neighbours(boxes);
      size_ += boxes.size();
      counted += boxes.size() - std::min(boxes.size(), budget.free_per_lane);
    }
    if (counted <= budget.boxes || size_ == lanes_.size() || resolution_ > latest / 2) return;
  }
}

void Lanes::trim(Budget budget) {
  if (size_ > (budget.boxes + (budget.free_per_lane * lanes_.size())) / 4 * 5) fit(budget);
}

bool Lanes::is_exact() const {
  return std::ranges::all_of(lanes_, [](const auto& lane) {
    return std::ranges::all_of(lane.second, [](const Box& box) { return box.count == 1; });
  });
}

std::span<const Box> Lanes::boxes(const LaneKey& key) const {
  const auto found = places_.find(word_of(key));
  return found == places_.end() ? std::span<const Box>{} : lanes_[found->second].second;
}

std::vector<LaneKey> Lanes::keys() const {
  std::vector<LaneKey> all;
  for (const auto& [key, boxes] : lanes_) all.push_back(key);
  return all;
}

Time resolution_for(TimeRange range, std::uint64_t buckets) {
  return Time{std::bit_floor(static_cast<std::uint64_t>((range.end - range.begin).count()) / buckets)};
}

}  // namespace tracebraid::timeline
