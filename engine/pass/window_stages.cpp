#include "engine/pass/window_stages.hpp"

#include <algorithm>

#include "engine/pass/gap_queue.hpp"

namespace tracebraid {

WindowStages::WindowStages(const Plan& plan, PassHooks& hooks)
    : plan_{&plan},
      hooks_{&hooks},
      ordered_{hooks.ordered(),
               hooks.traces(),
               {.takes_all_hooks = true,
                .selects = plan.selects_in == Plan::Stage::ordered,
                .wants_all_events = plan.ordered_hooks_want_all,
                .limit = hooks.pass().limit}} {
  const bool selects = plan.selects_in == Plan::Stage::replicas;
  for (const auto& worker : hooks.workers().first(plan.replicas))
    replicas_.emplace_back(*worker, hooks.traces(), Dispatcher::Role{selects, selects, plan.replicas_want_all});
}

bool WindowStages::dispatch(MergedWindow& merged) {
  ordered_.deliver(merged);
  ordered_.consume_own_output();
  if (!replicas_.empty()) replicas_.front().consume_output(merged);

  if (merged.summary) selected_.add(*merged.summary);
  const auto stopped_at = ordered_.stopped_at();
  std::ranges::copy_if(merged.window.gaps, std::back_inserter(delivered_gaps_),
                       [&stopped_at](const Gap& gap) { return gap.begin <= stopped_at.value_or(latest); });
  return !stopped_at;
}

/// Hooks that get blocks have no place in the stream at which a gap could come, so they get all at the end.
void WindowStages::tell_of_gaps(const HookGroup& worker) const {
  for (const HookGroup::GapListener& listener : worker.requests().gap_listeners) {
    if (plan_->stage_of(*listener.owner) == Plan::Stage::blocks)
      detail::as_hook(listener.owner->name, [&] { std::ranges::for_each(delivered_gaps_, listener.function); });
  }
}

Results WindowStages::end(const Summary& summary) {
  Results results;
  results.top = hooks_->pass().top;
  results.summary = summary;
  results.summary.add(selected_);
  results.stopped_at = ordered_.stopped_at();
  report_gaps_in(plan_->range, hooks_->traces(), delivered_gaps_, results);

  const Time time = results.stopped_at.value_or(plan_->range.end);
  ordered_.end(time, true);
  ordered_.consume_own_output();
  for (Dispatcher& replica : replicas_) replica.end(time, &replica == &replicas_.front());
  if (!replicas_.empty()) replicas_.front().consume_own_output();
  if (plan_->workers != 0) tell_of_gaps(*hooks_->workers().front());
  return results;
}

}  // namespace tracebraid
