#pragma once

#include <optional>

#include "engine/hooks/router.hpp"
#include "engine/pass/merged_window.hpp"

namespace tracebraid {

/// Gives merged windows to one group's hooks: the ordered ones, or one worker's that need the merged stream.
class Dispatcher {
 public:
  struct Role {
    bool takes_all_hooks = false;   ///< False where the hooks that need no order get blocks instead.
    bool selects = false;           ///< It decides which events count, by the limit and by the filters that read state.
    bool wants_all_events = false;  ///< Some callback takes each event of every window.
    std::optional<std::uint64_t> limit{};
  };

  Dispatcher(HookGroup& hooks, const TraceSet& traces, Role role);

  /// Notes which events other workers need to advance over the window. It may run beside the other calls.
  void thin(MergedWindow& merged) const;
  /// Brings the state to the end of a window that another worker delivers.
  void advance(const MergedWindow& merged);
  /// Stops short if the limit is reached or a hook says so.
  void deliver(MergedWindow& merged);
  /// Moves the ordered output that `deliver` has made into the window.
  void put_output_in(MergedWindow& merged) const;
  /// Consumes what any worker has put there. It may run beside the other calls.
  void consume_output(const MergedWindow& merged) const;
  void consume_own_output() const;
  /// The stream has ended at `time`. `reports` holds for just one worker.
  void end(Time time, bool reports);

  [[nodiscard]] std::optional<Time> stopped_at() const { return stopped_at_; }

 private:
  /// What a filter last answered for a tracefile.
  struct Answer {
    const std::uint64_t* counter = nullptr;  ///< Its `Verdict::changes`, which was then `changes`.
    std::uint64_t changes = 0;
    std::uint32_t block_number = 0;
    bool passes = false;
  };

  void end_state(Time time, bool reports) const;
  void flush_outputs() const;
  void deliver_gap(const Gap& gap) const;
  void select_and_deliver(std::span<const Event> events, MergedWindow& merged);
  [[nodiscard]] bool passes(const Event& event) const;
  [[nodiscard]] bool passes_or_passed(const Event& event);

  HookGroup* hooks_;
  Role role_;
  Router router_;
  std::vector<const HookGroup::Filter*> filters_;  ///< Those with tests that read state.
  std::vector<const std::uint64_t*> counters_;     ///< By type: `Verdict::changes`, if there is just one such filter.
  std::vector<Answer> answers_;                    ///< By tracefile.
  std::uint64_t selected_count_ = 0;
  std::optional<Time> stopped_at_;
};

}  // namespace tracebraid
