#include "engine/pass/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/decode/block.hpp"

namespace tracebraid {
namespace {

/// Which events the hooks of one stage take, by route.
struct Wanted {
  explicit Wanted(const TraceSet& traces) : some(2 * traces.types().size()), all(some.size()) {}

  void add(const HookGroup::Subscribed& subscribed) {
    const auto want = [&](std::uint32_t route) {
      some[route] = true;
      if (!subscribed.only_picked) all[route] = true;
    };
    for (const EventType* type : subscribed.types) {
      want(2 * type->index);
      if (subscribed.unfiltered) want((2 * type->index) + Record::hidden);
    }
  }

  std::vector<bool> some;
  std::vector<bool> all;  ///< Not only those that a scan picks.
};

void choose_stages(Plan& plan, const PassHooks& hooks, bool is_measured) {
  const HookGroup& ordered = hooks.ordered();
  if (hooks.pass().limit || ordered.requests().stop || ordered.filters_in_order())
    plan.selects_in = Plan::Stage::ordered;
  if (hooks.workers().empty()) return;

  const HookGroup& worker = *hooks.workers().front();
  if (worker.filters_in_order()) plan.selects_in = Plan::Stage::replicas;
  const HookGroup::Requests& requests = worker.requests();
  const auto needs_stream = [](const auto& request) { return request.owner->needs_merged_stream; };
  const bool gets_whole_windows = plan.selects_in == Plan::Stage::replicas || !requests.outputs.empty();
  const bool gets_windows = gets_whole_windows || std::ranges::any_of(requests.subscriptions, needs_stream) ||
                            std::ranges::any_of(requests.gap_listeners, needs_stream);
  plan.workers = std::max(plan.threads, gets_windows && is_measured ? 2U : 1U);
  if (!gets_windows) return;

  // If all that they get is rows, replicas have the lesser half of the work, and each adds the cost of advancing.
  const auto gets_only_rows = [&](const HookGroup::Subscribed& one) { return one.only_picked || !needs_stream(one); };
  const bool is_mostly_scanning =
      plan.threads > 1 && !gets_whole_windows && std::ranges::all_of(requests.subscriptions, gets_only_rows);
  plan.replicas = is_mostly_scanning ? (plan.threads + 1) / 2 : plan.workers;
}

void choose_blocks(Plan& plan, const PassHooks& hooks) {
  const Pass& pass = hooks.pass();
  for (const HookGroup* group : hooks.first_groups()) {
    const HookGroup::Requests& requests = group->requests();
    plan.reads_from_start |= std::ranges::any_of(requests.subscriptions, &HookGroup::Subscribed::unfiltered);
    plan.has_scans |= std::ranges::any_of(requests.subscriptions, &HookGroup::Subscribed::only_picked);
    plan.follows_gaps |= !requests.gap_listeners.empty() || !group->state_hooks().empty();
  }
  if (hooks.is_live_interval() || hooks.traces().is_live()) plan.gaps_begin = pass.resume.value_or(earliest);

  const auto all = hooks.traces().tracefiles();
  plan.tracefiles = pass.tracefiles.empty() ? std::vector(all.begin(), all.end()) : pass.tracefiles;
  plan.blocks.resize(all.size());
  const TimeRange needed{plan.reads_from_start ? pass.resume.value_or(earliest) : plan.range.begin, plan.range.end};
  for (const Tracefile* tracefile : plan.tracefiles) {
    BlockRange& own = plan.blocks[tracefile->rank] = {*tracefile, needed};
    // Where the range ends between two blocks, the second may tell of a loss that began in the range.
    const bool ends_between =
        own.last < tracefile->blocks.size() && (own.last == 0 || tracefile->blocks[own.last - 1].end <= needed.end);
    if (plan.follows_gaps && ends_between && !tracefile->trace->user_space) ++own.last;
  }
}

Plan::TypeVerdict verdict_on(const EventType& type, std::span<const HookGroup::Filter* const> filters) {
  if (type.is_auxiliary) return Plan::TypeVerdict::rejected;
  Plan::TypeVerdict verdict = Plan::TypeVerdict::accepted;
  for (const HookGroup::Filter* filter : filters) {
    const Verdict& one = filter->verdicts[type.index];
    if (!one.possible) return Plan::TypeVerdict::rejected;
    if (one.test && !one.needs_order) verdict = Plan::TypeVerdict::tested;
  }
  return verdict;
}

void choose_what_to_merge(Plan& plan, const Wanted& ordered, const Wanted& replicas) {
  const bool selects_later = plan.selects_in != Plan::Stage::blocks;
  for (std::uint32_t route = 0; route < ordered.all.size(); ++route) {
    const bool is_hidden = (route & Record::hidden) != 0;
    const bool is_merged = ordered.all[route] || replicas.all[route] || (selects_later && !is_hidden);
    // A scan may pick any of the events that its hook subscribes to.
    const bool may_be_merged = is_merged || ordered.some[route] || replicas.some[route];
    plan.merged.push_back(static_cast<std::uint8_t>(is_merged));
    plan.merges_all &= is_merged || is_hidden;
    plan.merges_none &= !is_merged;
    plan.ordered_hooks_want_all &= ordered.some[route] == may_be_merged;
    plan.replicas_want_all &= replicas.some[route] == may_be_merged;
  }
}

void choose_events(Plan& plan, const PassHooks& hooks) {
  Wanted ordered{hooks.traces()};
  Wanted replicas{hooks.traces()};
  Wanted blocks{hooks.traces()};
  for (const auto& one : hooks.ordered().requests().subscriptions) ordered.add(one);
  if (plan.workers != 0) {
    for (const auto& one : hooks.workers().front()->requests().subscriptions)
      (plan.stage_of(*one.owner) == Plan::Stage::replicas ? replicas : blocks).add(one);
  }
  choose_what_to_merge(plan, ordered, replicas);

  const auto filters = hooks.filters();
  for (const EventType* type : hooks.traces().types()) {
    const Plan::TypeVerdict verdict = plan.verdicts.emplace_back(verdict_on(*type, filters));
    const std::uint32_t hidden = (2 * type->index) + Record::hidden;
    const bool matters =
        verdict != Plan::TypeVerdict::rejected || ordered.some[hidden] || replicas.some[hidden] || blocks.some[hidden];
    plan.matters.push_back(static_cast<std::uint8_t>(matters));
    plan.hides_some |= matters && verdict != Plan::TypeVerdict::accepted;
  }
  if (std::ranges::count(plan.matters, 0) == 0) plan.matters.clear();
}

}  // namespace

std::string why_all_run_in_order(const Pass& pass, const HookGroup& ordered, const HookGroup& worker) {
  if (pass.limit) return "all must stop at the event that reaches the limit";
  for (const auto& hook : ordered.instances()) {
    if (hook->may_stop) return fmt::format("all must stop at the event at which \"{}\" may end the pass", hook->name);
  }
  if (const auto& filters = ordered.requests().filters; !filters.empty())
    return fmt::format("the ordered hook \"{}\" selects the events", filters.front().owner->name);

  const auto named = std::ranges::find_if(ordered.instances(), &HookGroup::Instance::entry);
  if (named == ordered.instances().end()) return {};
  if (worker.filters_in_order())
    return fmt::format("the filter reads state, and \"{}\" needs what it selects in order", (*named)->name);
  if (!worker.requests().filters.empty() && ordered.has_state())
    return fmt::format("the filter must select the facts that the ordered hook \"{}\" gets", (*named)->name);
  return {};
}

Plan make_plan(const PassHooks& hooks, bool is_measured) {
  Plan plan;
  plan.threads = hooks.pass().threads == 0 ? default_threads() : hooks.pass().threads;
  plan.range = range_of(hooks.pass());
  choose_stages(plan, hooks, is_measured);
  choose_blocks(plan, hooks);
  choose_events(plan, hooks);
  return plan;
}

}  // namespace tracebraid
