#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/pass/hook_group.hpp"

namespace tracebraid {

/// Calls a group's callbacks through a table indexed by event type.
class Router {
 public:
  /// `group` must be complete, and outlive the router.
  Router(const HookGroup& group, std::size_t type_count);

  /// Whether any callback takes an event of this type that a filter has, or has not, rejected.
  [[nodiscard]] bool wants(std::uint32_t type, bool filtered_out) const {
    return routes_[(2 * type) + static_cast<unsigned>(filtered_out)]->function != nullptr;
  }
  [[nodiscard]] bool wants_every_type() const { return wants_every_type_; }

  void deliver(const Event& event, bool filtered_out) const;
  /// `all_wanted` promises that `wants` holds for each event, which lets a lone callback be inlined in the loop.
  void deliver(std::span<const Event> events, bool all_wanted) const;

 private:
  struct Call {
    void (*function)(void*, const Event&) = nullptr;
    void* self = nullptr;
    const std::string* hook = nullptr;
  };

  std::span<const HookGroup::Subscribed> subscriptions_;
  std::vector<Call> calls_;          ///< Lists, each ended by a null function.
  std::vector<const Call*> routes_;  ///< Two for each type: as it is, and filtered out.
  bool wants_every_type_ = true;
};

}  // namespace tracebraid
