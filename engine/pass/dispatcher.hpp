#pragma once

#include <optional>

#include "engine/hooks/router.hpp"
#include "engine/pass/merged_window.hpp"

namespace tracebraid {

/// Gives merged windows to one group's hooks: the ordered ones, or one worker's that need the merged stream.
class Dispatcher {
 public:
  /// `takes_all_hooks` is false where the hooks that need no order get blocks instead. If it `selects`, it decides
  /// which events count, by the pass's limit and by the filters that read state.
  Dispatcher(HookGroup& hooks, const PassInputs& inputs, bool takes_all_hooks, bool selects);

  [[nodiscard]] const Router& router() const { return router_; }
  [[nodiscard]] bool takes(const HookGroup::Instance& hook) const {
    return takes_all_hooks_ || hook.needs_merged_stream;
  }
  /// Promises that `Router::wants` holds for every event of every window.
  void expect_only_wanted_events() { all_wanted_ = true; }

  /// Notes which events other workers need to advance over the window. It may run beside the other calls.
  void thin(MergedWindow& merged) const;
  /// Brings the state to the end of a window that another worker delivers.
  void advance(const MergedWindow& merged);
  /// Stops short if the limit is reached or a hook says so.
  void deliver(MergedWindow& merged);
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
  const Pass* pass_;
  bool takes_all_hooks_;
  bool selects_;
  bool all_wanted_ = false;
  Router router_;
  std::vector<const HookGroup::Filter*> filters_;  ///< Those with tests that read state.
  std::vector<const std::uint64_t*> counters_;     ///< By type: `Verdict::changes`, if there is just one such filter.
  std::vector<Answer> answers_;                    ///< By tracefile.
  std::uint64_t selected_count_ = 0;
  std::optional<Time> stopped_at_;
};

}  // namespace tracebraid
