#include "engine/hooks/router.hpp"

#include <algorithm>

namespace tracebraid {

Router::Router(std::vector<const HookGroup::Subscribed*> subscriptions, std::size_t type_count)
    : subscription_count_{subscriptions.size()}, lists_(1), routes_(2 * type_count) {
  std::ranges::stable_sort(subscriptions, {}, [](auto* one) { return std::tie(one->priority, one->owner->name); });
  // Routes with the same callbacks share a list, so that few cache lines hold them all.
  for (const auto* subscription : subscriptions) {
    std::vector<std::uint32_t> extended(lists_.size());  // For each list, the one that has this callback too.
    const auto extend = [&](std::uint32_t& list) {
      if (list >= extended.size()) return;  // The subscription names a type twice.
      if (extended[list] == 0) {
        extended[list] = static_cast<std::uint32_t>(lists_.size());
        lists_.push_back({lists_[list].calls});
        lists_.back().calls.push_back(subscription);
      }
      list = extended[list];
    };
    for (const EventType* type : subscription->types) {
      extend(routes_[2 * std::size_t{type->index}]);
      if (subscription->unfiltered) extend(routes_[(2 * std::size_t{type->index}) + detail::Record::hidden]);
    }
    // A lone callback may well read no field. If it does, the processor sees the pattern by itself.
    // A state hook has read its fields when it scanned.
    prefetches_ |= !subscription->is_state && subscription_count_ > 1;
  }

  // A table for each of a few callbacks is small, but thousands of traces would make for thousands of large ones.
  constexpr std::size_t most_streak_bytes = 16U << 20;
  std::size_t streak_bytes = 0;
  for (std::size_t route = 0; route < routes_.size(); ++route) {
    List& list = lists_[routes_[route]];
    if (list.calls.size() == 1 && list.streak.empty() && streak_bytes < most_streak_bytes) {
      list.streak.resize(routes_.size());
      streak_bytes += routes_.size();
    }
    if (!list.streak.empty()) list.streak[route] = detail::Takes::yes;
  }
  for (std::uint32_t type = 0; type < type_count; ++type) wants_every_type_ &= wants(2 * type);
}

template <class Events>
void Router::deliver(const Events events, std::size_t count, bool all_wanted) const {
  if (subscription_count_ == 0) return;
  const bool is_one_streak = all_wanted && subscription_count_ == 1;
  for (std::size_t next = 0; next < count;) {
    while (!wants(events.route(next))) {
      if (++next == count) return;
    }
    const List& list = lists_[routes_[events.route(next)]];
    detail::Streak streak{next + 1, list.streak.empty() ? next + 1 : count,
                          is_one_streak ? nullptr : list.streak.data()};
    for (const HookGroup::Subscribed* call : list.calls) {
      const detail::Callback& callback = call->callback;
      call->was_called = true;
      streak.next = next;
      try {
        if constexpr (std::same_as<Events, detail::MergedEvents>) {
          callback.on_merged(callback.function.get(), events.events, events.prefetch_below, streak);
        } else {
          callback.on_block(callback.function.get(), *events.block, events.records, streak);
        }
      } catch (...) {
        const Event& event = events[streak.next];
        detail::rethrow_for_hook(call->owner->name, &event);
      }
    }
    next = streak.next;
  }
}

void Router::deliver(std::span<const Event> events, bool all_wanted) const {
  constexpr std::size_t lookahead = detail::MergedEvents::lookahead;
  const std::size_t below = prefetches_ && events.size() > lookahead ? events.size() - lookahead : 0;
  deliver(detail::MergedEvents{events.data(), below}, events.size(), all_wanted);
}

void Router::deliver(const Block& block, bool all_wanted) const {
  deliver(detail::BlockEvents{&block, block.records.data()}, block.records.size(), all_wanted);
}

void Router::deliver_rejected(const Event& event) const {
  Event hidden = event;
  hidden.place.route |= detail::Record::hidden;
  for (const HookGroup::Subscribed* call : lists_[routes_[hidden.place.route]].calls) {
    detail::Streak streak{0, 1, nullptr};
    try {
      call->callback.on_merged(call->callback.function.get(), call->is_state ? &event : &hidden, 0, streak);
    } catch (...) {
      detail::rethrow_for_hook(call->owner->name, &event);
    }
  }
}

}  // namespace tracebraid
