#include "engine/pass/block_stage.hpp"

#include <algorithm>

namespace tracebraid {
namespace {

std::uint64_t count_steps_back(const Block& block, TimeRange range) {
  std::uint64_t count = 0;
  for (std::size_t index = 1; index < block.records.size(); ++index) {
    const Time time = block.records[index].time();
    count += static_cast<std::uint64_t>(time < block.records[index - 1].time() && range.contains(time));
  }
  return count;
}

std::vector<Router> block_routers(const Plan& plan, const HookGroup& hooks, std::size_t type_count) {
  std::vector<Router> routers;
  for (const auto& hook : hooks.instances()) {
    if (plan.stage_of(*hook) != Plan::Stage::blocks) continue;
    std::vector<const HookGroup::Subscribed*> own;
    for (const auto& subscribed : hooks.requests().subscriptions) {
      if (subscribed.owner == hook.get()) own.push_back(&subscribed);
    }
    if (!own.empty()) routers.emplace_back(std::move(own), type_count);
  }
  return routers;
}

}  // namespace

BlockStage::BlockStage(const Plan& plan, const PassHooks& hooks) : plan_{&plan}, filters_{hooks.filters()} {
  for (const auto& worker : hooks.workers())
    routers_.push_back(block_routers(plan, *worker, hooks.traces().types().size()));
  routers_.resize(plan.threads);
  scans_.add(hooks.ordered(), {});
  if (plan.workers != 0) scans_.add(*hooks.workers().front(), hooks.workers().subspan(1));
}

bool BlockStage::passes(const Event& event) const {
  for (const HookGroup::Filter* filter : filters_) {
    const Verdict& verdict = filter->verdicts[event.type_index()];
    try {
      if (verdict.test && !verdict.needs_order && !verdict.test(event)) return false;
    } catch (...) {
      detail::rethrow_for_hook(filter->owner->name, &event);
    }
  }
  return true;
}

Summary BlockStage::mark(Block& block) const {
  using TypeVerdict = Plan::TypeVerdict;
  const TimeRange range = plan_->range;
  if (block.records.empty()) return {};
  if (!plan_->hides_some && !block.steps_back && range.contains(block.span.begin) && range.contains(block.span.end))
    return {block.records.size(), 0, TimeRange{block.records[0].time(), block.records.back().time()}};

  if (block.span.end > range.end) block.keep_if([range](const Record& record) { return record.time() <= range.end; });
  Summary summary;
  TimeRange span{latest, earliest};
  const TypeVerdict* const verdicts = plan_->verdicts.data();
  for (Record& record : block.records) {
    const TypeVerdict verdict = verdicts[record.type()];
    if (verdict != TypeVerdict::rejected && record.time() >= range.begin &&
        (verdict == TypeVerdict::accepted || passes(block.event(record)))) {
      ++summary.events;
      span = {std::min(span.begin, record.time()), std::max(span.end, record.time())};
    } else {
      record.route |= Record::hidden;
    }
  }
  if (summary.events != 0) summary.span = span;
  return summary;
}

Summary BlockStage::run(Block& block, std::span<const Gap> gaps, unsigned worker) const {
  if (block.records.empty()) return {};
  const std::uint64_t steps_back = block.steps_back ? count_steps_back(block, plan_->range) : 0;
  if (!plan_->matters.empty())
    block.keep_if([matters = plan_->matters.data()](const Record& record) { return matters[record.type()]; });
  Summary summary = mark(block);
  const bool all_selected = summary.events == block.records.size();

  for (const Router& router : routers_[worker]) router.deliver(block, all_selected && router.wants_every_type());
  scans_.run(block, gaps);
  const bool drops_some = !plan_->merges_all || !all_selected;
  if (drops_some && !scans_.empty()) {
    BlockScans::keep_picked(block, plan_->merges_none ? nullptr : plan_->merged.data());
  } else if (plan_->merges_none) {
    block.truncate(0);
  } else if (drops_some) {
    block.keep_if([kept = plan_->merged.data()](const Record& record) { return kept[record.route]; });
  }
  if (plan_->selects_in != Plan::Stage::blocks) summary = {};
  summary.steps_back = steps_back;
  return summary;
}

}  // namespace tracebraid
