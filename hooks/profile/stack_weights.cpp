#include "hooks/profile/stack_weights.hpp"

#include <algorithm>
#include <numeric>
#include <tracebraid/text.hpp>

namespace tracebraid {
namespace hooks {
namespace {

/// Gives each function a number, in the order in which they are met.
class FunctionNumbers {
 public:
  std::uint32_t of(const Frame* frame) {
    const auto [known, is_new] = by_frame_.try_emplace(frame);
    if (is_new) known->second = add(*frame);
    return known->second;
  }

  /// Moves the functions to the profile in their final order. Returns the place there of each number.
  std::vector<std::uint32_t> move_to(Profile& profile) {
    std::vector<std::uint32_t> places(functions_.size());
    for (const auto& [name, number] : by_name_) {
      places[number] = static_cast<std::uint32_t>(profile.functions.size());
      profile.functions.push_back(std::move(functions_[number]));
    }
    return places;
  }

 private:
  std::uint32_t add(const Frame& frame) {
    const Module& module = *frame.module;
    const auto [known, is_new] = by_name_.try_emplace({frame.function, module.name}, functions_.size());
    if (is_new) functions_.push_back({std::string{frame.function}, module.name, {}});
    Profile::Function& function = functions_[known->second];
    // Frames of one name may disagree, and the outcome must not depend on which came first.
    if (frame.file > function.file) function.file = frame.file;
    function.is_kernel |= module.is_kernel;
    function.is_named |= frame.is_named;
    return known->second;
  }

  absl::flat_hash_map<const Frame*, std::uint32_t> by_frame_;
  std::map<std::pair<std::string_view, std::string_view>, std::uint32_t> by_name_;
  std::vector<Profile::Function> functions_;
};

std::uint64_t sum_over(std::span<const Profile::Stack> stacks, std::uint64_t Profile::Stack::* member) {
  return std::transform_reduce(stacks.begin(), stacks.end(), std::uint64_t{}, std::plus{}, std::mem_fn(member));
}

}  // namespace

void StackWeights::add_pending() {
  constexpr std::size_t ahead = 8;
  for (std::size_t index = 0; index < pending_.size(); ++index) {
    if (index + ahead < pending_.size()) sums_.prefetch(pending_[index + ahead].first);
    add_up(sums_[pending_[index].first], pending_[index].second);
  }
  pending_.clear();
}

StackWeights::Entries StackWeights::entries() const {
  Entries all{sums_.begin(), sums_.end()};
  all.insert(all.end(), pending_.begin(), pending_.end());
  return all;
}

void StackWeights::merge(const StackWeights& other) {
  add_pending();
  pending_ = other.entries();
  add_pending();
}

Profile StackWeights::named(const Stacks& stacks, Results& results) const {
  // The outcome is the same in any order. In this one, the stacks are read as they lie in memory.
  Entries all = entries();
  std::ranges::sort(all, {}, [](const auto& entry) { return entry.first.stack; });
  FunctionNumbers numbers;
  absl::flat_hash_map<std::pair<std::string_view, std::vector<std::uint32_t>>, Sums> by_names;
  decltype(by_names)::key_type names;
  std::vector<StackCount> used;
  for (const auto& [key, sums] : all) {
    const auto& [stack, comm] = key;
    names.first = comm.empty() ? "[unknown]" : comm;
    names.second.clear();
    for (const Frame* frame : stacks.frames(stack)) names.second.push_back(numbers.of(frame));
    add_up(by_names[names], sums);
    used.push_back({stack, sums.second});
  }
  stacks.add_notes(used, results);

  Profile profile;
  const std::vector<std::uint32_t> places = numbers.move_to(profile);
  for (const auto& [key, sums] : by_names) {
    profile.stacks.push_back({std::string{key.first}, key.second, sums.first, sums.second});
    for (std::uint32_t& function : profile.stacks.back().functions) function = places[function];
  }
  std::ranges::sort(profile.stacks, {}, [](const Profile::Stack& one) { return std::tie(one.comm, one.functions); });
  return profile;
}

}  // namespace hooks

std::uint64_t Profile::weight() const { return hooks::sum_over(stacks, &Stack::weight); }

std::uint64_t Profile::count() const { return hooks::sum_over(stacks, &Stack::count); }

void append_folded(std::string& stack, std::string_view name) {
  if (!stack.empty()) stack += ';';
  const auto start = std::ssize(stack);
  stack += printable(name);
  std::replace(stack.begin() + start, stack.end(), ';', ':');
}

}  // namespace tracebraid
