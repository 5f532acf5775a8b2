#include "engine/pass/block_scans.hpp"

#include <algorithm>

namespace tracebraid {
namespace {

/// Adds to `picked` the places of the records whose routes are kept.
std::vector<std::uint32_t> with_kept_routes(std::span<const std::uint32_t> picked, std::span<const Record> records,
                                            const std::uint8_t* kept) {
  std::vector<std::uint32_t> places(records.size());
  std::uint32_t* out = places.data();
  std::uint32_t place = 0;
  const auto add_until = [&](std::size_t end) {
    // Without a branch: which events are kept is hard to predict.
    for (; place < end; ++place) {
      *out = place;
      out += kept[records[place].route];
    }
  };
  for (const std::uint32_t pick : picked) {
    add_until(pick);
    *out++ = place++;
  }
  add_until(records.size());
  places.resize(static_cast<std::size_t>(out - places.data()));
  return places;
}

}  // namespace

void BlockScans::add(const HookGroup& group, std::span<const std::unique_ptr<HookGroup>> others) {
  const auto& subscriptions = group.requests().subscriptions;
  for (std::size_t index = 0; index < group.state_hooks().size(); ++index) {
    StateHook* const hook = group.state_hooks()[index];
    const auto picking = std::ranges::find_if(subscriptions, [hook](const HookGroup::Subscribed& one) {
      return one.only_picked && one.owner->hook.get() == hook;
    });
    if (picking == subscriptions.end()) continue;
    hook->rows_slot_ = hooks_.size();
    for (const auto& other : others) other->state_hooks()[index]->rows_slot_ = hooks_.size();
    hooks_.push_back({hook, &picking->owner->name});
  }
}

void BlockScans::run(Block& block, std::span<const Gap> gaps) const {
  if (block.records.empty()) return;
  block.scanned.resize(hooks_.size());
  block.rows = block.scanned.data();
  const DecodedBlock decoded{{{&block, block.records.data()}, 0, block.records.size()}, gaps, block.steps_back};
  for (std::size_t slot = 0; slot < hooks_.size(); ++slot)
    detail::as_hook(*hooks_[slot].name, [&] { hooks_[slot].hook->scan(decoded, block.scanned[slot]); });
}

void BlockScans::keep_picked(Block& block, const std::uint8_t* kept) {
  if (block.records.empty()) return;
  std::vector<std::uint32_t> places;
  for (const auto& rows : block.scanned)
    std::ranges::set_union(std::exchange(places, {}), rows->picked, std::back_inserter(places));
  if (kept != nullptr) places = with_kept_routes(places, block.records.span(), kept);
  block.keep_only(places);

  for (const auto& rows : block.scanned) {
    auto found = places.begin();
    for (std::uint32_t& place : rows->picked) {
      found = std::find(found, places.end(), place);
      place = static_cast<std::uint32_t>(found - places.begin());
    }
  }
}

}  // namespace tracebraid
