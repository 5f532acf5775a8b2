#include "engine/pass/router.hpp"

#include <algorithm>
#include <map>

namespace tracebraid {

Router::Router(const HookGroup& group, std::size_t type_count) : subscriptions_{group.requests().subscriptions} {
  std::vector<const HookGroup::Subscribed*> in_order;
  for (const auto& subscription : subscriptions_) in_order.push_back(&subscription);
  std::ranges::stable_sort(in_order, {}, [](auto* one) { return std::tie(one->priority, one->hook); });

  std::vector<std::vector<const HookGroup::Subscribed*>> lists(2 * type_count);
  for (const auto* subscription : in_order) {
    for (const EventType* type : subscription->types) {
      lists[2 * std::size_t{type->index}].push_back(subscription);
      if (subscription->unfiltered) lists[(2 * std::size_t{type->index}) + 1].push_back(subscription);
    }
  }

  // Types with the same callbacks share a list, so that few cache lines hold them all.
  std::map<std::vector<const HookGroup::Subscribed*>, std::size_t> starts;
  for (const auto& list : lists) {
    if (!starts.try_emplace(list, calls_.size()).second) continue;

    for (const auto* one : list) calls_.push_back({one->callback.one, one->callback.function.get(), &one->hook});
    calls_.emplace_back();
  }
  for (const auto& list : lists) routes_.push_back(&calls_[starts[list]]);
  for (std::uint32_t type = 0; type < type_count; ++type) wants_every_type_ &= wants(type, false);
}

void Router::deliver(const Event& event, bool filtered_out) const {
  const Call* call = routes_[(2 * event.record.type) + static_cast<unsigned>(filtered_out)];
  try {
    for (; call->function != nullptr; ++call) call->function(call->self, event);
  } catch (...) {
    blame(*call->hook, &event);
  }
}

void Router::deliver(std::span<const Event> events, bool all_wanted) const {
  if (subscriptions_.empty()) return;
  const Event* next = events.data();
  const Event* const end = next + events.size();
  if (all_wanted && subscriptions_.size() == 1) {
    const auto& only = subscriptions_.front();
    try {
      only.callback.each(only.callback.function.get(), next, end);
    } catch (...) {
      blame(only.hook, next);
    }
    return;
  }
  // The events, and the blocks that hold their fields, were written by another core a while ago.
  constexpr std::ptrdiff_t lookahead = 12;
  const Call* const* const routes = routes_.data();
  const Call* call = nullptr;
  try {
    for (; next != end; ++next) {
      __builtin_prefetch(next + (4 * lookahead));
      const detail::Record& soon = next[end - next > lookahead ? lookahead : 0].record;
      const std::uint8_t* const fields = soon.block->data + (soon.begin_bits / 8);
      __builtin_prefetch(fields);
      __builtin_prefetch(fields + 31);
      call = routes[(2 * next->record.type) + (next->record.place / detail::Record::filtered_out)];
      for (; call->function != nullptr; ++call) call->function(call->self, *next);
    }
  } catch (...) {
    blame(*call->hook, next);
  }
}

}  // namespace tracebraid
