#include "readers/symbols/stack_table.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <tracebraid/error.hpp>

namespace tracebraid::symbols {
namespace {

std::size_t hash_of(std::span<const Location* const> locations) {
  std::uint64_t hash = 0;
  for (const Location* location : locations)
    hash = std::rotl((hash ^ reinterpret_cast<std::uintptr_t>(location)) * 0x9E37'79B9'7F4A'7C15, 29);
  return hash;
}

[[noreturn]] void refuse_stacks(const Limit& limit) {
  throw Error{"the call stacks are " + limit.exceeded() + "; choose fewer with --begin, --end or --comm"};
}

}  // namespace

bool StackTable::Stack::is(std::span<const Location* const> other, Ending other_ending) const {
  return ending == other_ending && std::ranges::equal(locations, other);
}

const Location* StackTable::location(const Code& code, std::uint64_t address) {
  const std::scoped_lock lock{locations_mutex_};
  const Location& found = locations_.try_emplace({&code, address}, code, address).first->second;
  if (locations_.size() > most_.addresses.most) refuse_stacks(most_.addresses);
  return &found;
}

const StackTable::Stack& StackTable::find_or_add(std::size_t hash, std::span<const Location* const> locations,
                                                 Ending ending) {
  const std::scoped_lock lock{stacks_mutex_};
  for (auto found = by_hash_.find(hash); found != by_hash_.end(); found = by_hash_.find(++hash)) {
    if (found->second->is(locations, ending)) return *found->second;
  }
  if (stacks_.size() >= most_.stacks.most) refuse_stacks(most_.stacks);
  if (frame_count_ + locations.size() > most_.frames.most) refuse_stacks(most_.frames);
  const auto unnamed = std::ranges::find_if_not(locations, &Location::is_known_to_be_named);
  frame_count_ += locations.size();
  stacks_.push_back({{locations.begin(), locations.end()},
                     ending,
                     StackId{stacks_.size() + 1},
                     static_cast<std::size_t>(unnamed - locations.begin())});
  return *(by_hash_[hash] = &stacks_.back());
}

StackId StackTable::intern(std::span<const Location* const> locations, Ending ending, Recent& recent) {
  if (locations.empty()) return StackId::none;
  if (locations.size() > limits::stack_depth.most) {
    locations = locations.first(limits::stack_depth.most);
    ending = Ending::our_depth;
  }
  const std::size_t hash = hash_of(locations);
  const Stack*& known = recent.stacks_[hash & (recent.stacks_.size() - 1)];
  if (known == nullptr || !known->is(locations, ending)) known = &find_or_add(hash, locations, ending);
  return known->id;
}

const StackTable::Stack& StackTable::stack(StackId id) const {
  const std::scoped_lock lock{stacks_mutex_};
  return stacks_.at(static_cast<std::size_t>(id) - 1);
}

std::vector<const Frame*> StackTable::frames(StackId id) const {
  const auto& locations = stack(id).locations;
  std::vector<const Frame*> all;
  all.reserve(locations.size());
  for (const Location* location : std::views::reverse(locations)) {
    for (const Frame& frame : location->frames()) all.push_back(&frame);
  }
  return all;
}

}  // namespace tracebraid::symbols
