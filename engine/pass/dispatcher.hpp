#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/pass/plan.hpp"

namespace tracebraid {

/// The ordered stage: gives merged events, and gaps at their places among them, to the ordered hooks.
class Dispatcher {
 public:
  explicit Dispatcher(const Plan& plan);

  void add(std::vector<Gap> gaps);
  /// No event lies after `greatest`. `rendered` is what the pass's renderer made of them, unless the plan selects in
  /// order. Returns false once the pass has been stopped.
  bool deliver(std::span<const Event> events, Time greatest, std::string_view rendered);
  /// Delivers the gaps that no event followed, and adds what this stage knows to `results`. Returns all gaps delivered.
  const std::vector<Gap>& finish(Results& results);

 private:
  void add_unrecorded_times(const Tracefile& tracefile);
  void deliver_gaps_up_to(Time time);
  void select_and_deliver(std::span<const Event> events);

  const Plan* plan_;
  std::multimap<Time, Gap> waiting_;
  std::vector<Gap> delivered_;
  Summary summary_;
  std::optional<Time> stopped_at_;
  std::vector<Event> selected_;
  std::string rendered_;
};

}  // namespace tracebraid
