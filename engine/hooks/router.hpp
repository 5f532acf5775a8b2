#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "engine/decode/block.hpp"
#include "engine/hooks/hook_group.hpp"

namespace tracebraid {

/// Calls some hooks' callbacks through a table indexed by event type.
class Router {
 public:
  /// The subscriptions must outlive the router.
  Router(std::vector<const HookGroup::Subscribed*> subscriptions, std::size_t type_count);

  /// Whether any callback takes the events of a `Record::route`.
  [[nodiscard]] bool wants(std::uint32_t route) const { return routes_[route] != 0; }
  [[nodiscard]] bool wants_every_type() const { return wants_every_type_; }
  [[nodiscard]] bool empty() const { return subscription_count_ == 0; }

  /// `all_wanted` promises that `wants` holds for each event, which spares a lone callback the question.
  void deliver(std::span<const Event> events, bool all_wanted) const;
  void deliver(const Block& block, bool all_wanted) const;
  /// For an event that a filter on state has just rejected. State hooks get it as it was, since a fact that it
  /// completes may be about another thread than the event's, and so pass that filter.
  void deliver_rejected(const Event& event) const;

 private:
  /// The callbacks of some routes.
  struct List {
    std::vector<const HookGroup::Subscribed*> calls;
    std::vector<detail::Takes> streak{};  ///< If it has one callback: by route, which have this list too.
  };

  template <class Events>
  void deliver(Events events, std::size_t count, bool all_wanted) const;

  std::size_t subscription_count_;
  std::vector<List> lists_;            ///< The first is empty.
  std::vector<std::uint32_t> routes_;  ///< Indexes into `lists_`.
  bool wants_every_type_ = true;
  bool prefetches_ = false;
};

}  // namespace tracebraid
