#pragma once

#include <map>
#include <memory>
#include <string>
#include <tracebraid/pass.hpp>
#include <tuple>
#include <typeindex>

namespace tracebraid {

class Arena;

/// What the hooks of one interval leave to the next.
struct Handover {
  /// By hook, by the type of what it gave, and by whether it ran among the ordered hooks.
  using Key = std::tuple<std::string, std::type_index, bool>;

  std::map<Key, std::shared_ptr<const void>> by_hook;
};

/// What makes a pass one interval of a live source.
struct LiveStep {
  LiveInterval interval;
  const Handover* received = nullptr;
  // The pass fills in the rest.
  Handover given{};
  bool needs_earlier_events = false;  ///< Some hook pairs events, and hands nothing over.
};

/// `run`, for one interval. All intervals use one arena, since fresh pages would cost more than a short pass does.
Results run_step(Arena& arena, const TraceSet& traces, const Registry& registry, const Pass& pass, LiveStep& step);

}  // namespace tracebraid
