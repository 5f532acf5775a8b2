#include "readers/symbols/address_spaces.hpp"

#include <algorithm>

namespace tracebraid::symbols {

AddressSpace::Index AddressSpace::make_index() const {
  Index index;
  auto& [bounds, nodes] = index;
  for (const Mapping& mapping : mappings_) bounds.insert(bounds.end(), {mapping.begin, mapping.end});
  std::ranges::sort(bounds);
  bounds.erase(std::ranges::unique(bounds).begin(), bounds.end());
  nodes.resize(2 * bounds.size());
  const auto leaf_at = [&index](std::uint64_t bound) {
    return index.bounds.size() + (std::ranges::lower_bound(index.bounds, bound) - index.bounds.begin());
  };
  for (const Mapping& mapping : mappings_) {
    for (std::size_t low = leaf_at(mapping.begin), high = leaf_at(mapping.end); low < high; low /= 2, high /= 2) {
      if (low % 2 != 0) nodes[low++].push_back(&mapping);
      if (high % 2 != 0) nodes[--high].push_back(&mapping);
    }
  }
  return index;
}

AddressSpace::Found AddressSpace::find_own(std::uint64_t address, std::uint64_t time) const {
  const auto& [bounds, nodes] = index_.get([this] { return make_index(); });
  Found found;
  const auto after = std::ranges::upper_bound(bounds, address);
  if (after == bounds.begin()) return found;
  for (std::size_t node = bounds.size() + (after - bounds.begin()) - 1; node != 0; node /= 2) {
    const auto later = std::ranges::upper_bound(nodes[node], time, {}, &Mapping::time);
    if (later != nodes[node].end()) found.validity.narrow({.until = (*later)->time});
    // Mappings lie in the order in which they were made.
    if (later != nodes[node].begin()) found.mapping = std::max(found.mapping, later[-1], std::less{});
  }
  if (found.mapping != nullptr) found.validity.since = found.mapping->time;
  return found;
}

AddressSpace::Found AddressSpace::find(std::uint64_t address, std::uint64_t time) const {
  Found found = find_own(address, time);
  for (const AddressSpace* child = this; found.mapping == nullptr && child->parent_ != nullptr; child = child->parent_)
    found.mapping = child->parent_->find_own(address, child->forked_at_).mapping;
  return found;
}

AddressSpace& AddressSpaces::start(std::uint64_t time, std::int64_t pid) {
  AddressSpace& space = spaces_.emplace_back();
  space.since_ = time;
  by_pid_[pid].push_back(&space);
  return space;
}

void AddressSpaces::add_mapping(std::int64_t pid, const Mapping& mapping) {
  const auto known = by_pid_.find(pid);
  AddressSpace& space = known != by_pid_.end() ? *known->second.back() : start(0, pid);
  space.mappings_.push_back(mapping);
}

void AddressSpaces::add_fork(std::uint64_t time, std::int64_t pid, std::int64_t parent_pid) {
  const AddressSpace* const parent = of(parent_pid, time).first;
  AddressSpace& child = start(time, pid);
  if (parent == nullptr) return;
  // Passing over a parent that has mapped nothing itself keeps a long line of forks quick to search.
  const bool is_bare = parent->mappings_.empty();
  child.parent_ = is_bare ? parent->parent_ : parent;
  child.forked_at_ = is_bare ? parent->forked_at_ : time;
}

std::pair<const AddressSpace*, Validity> AddressSpaces::of(std::int64_t pid, std::uint64_t time) const {
  const auto known = by_pid_.find(pid);
  if (known == by_pid_.end()) return {};
  const auto later = std::ranges::upper_bound(known->second, time, {}, &AddressSpace::since_);
  const AddressSpace* const space = later != known->second.begin() ? later[-1] : nullptr;
  Validity validity{.since = space != nullptr ? space->since_ : 0};
  if (later != known->second.end()) validity.until = (*later)->since_;
  return {space, validity};
}

}  // namespace tracebraid::symbols
