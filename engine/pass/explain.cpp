#include <fmt/format.h>

#include <algorithm>
#include <tracebraid/text.hpp>

#include "engine/pass/plan.hpp"

namespace tracebraid {
namespace {

std::string counted(std::uint64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", format_count(count), thing, count == 1 ? "" : "s");
}

/// The hooks of a group that the pass names, and that pass a test.
std::string names_in(const HookGroup& group, const auto& test) {
  std::vector<std::string> names;
  for (const auto& hook : group.instances()) {
    if (hook->entry != nullptr && test(*hook)) names.push_back(printable(hook->name));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

void add_reading(std::vector<std::string>& lines, const Plan& plan, const PassHooks& hooks) {
  std::uint64_t needed = 0;
  std::uint64_t all = 0;
  for (const BlockRange& blocks : plan.blocks) needed += blocks.last - blocks.first;
  for (const Tracefile* tracefile : hooks.traces().tracefiles()) all += tracefile->blocks.size();
  lines.push_back(fmt::format("Decodes {} of {}, in {}, on {}.", format_count(needed), counted(all, "block"),
                              counted(plan.tracefiles.size(), "tracefile"), counted(plan.threads, "thread")));
  if (hooks.pass().begin && plan.reads_from_start)
    lines.emplace_back("It starts before the range, because a hook needs the state in which the range begins.");
}

void add_merging(std::vector<std::string>& lines, const Plan& plan) {
  std::uint64_t merged = 0;
  for (std::size_t type = 0; type < plan.verdicts.size(); ++type) {
    const bool is_selected = plan.verdicts[type] != Plan::TypeVerdict::rejected;
    merged += plan.merged[(2 * type) + (is_selected ? 0 : Record::hidden)];
  }
  const std::string types = fmt::format("{} of {}", format_count(merged), counted(plan.verdicts.size(), "event type"));
  if (merged == 0) {
    lines.emplace_back(plan.has_scans ? "Merges only the events that change the state of other CPUs."
                                      : "Merges no events.");
  } else {
    lines.push_back(fmt::format("Merges the events of {}{}.", types,
                                plan.has_scans ? ", and those that change the state of other CPUs" : ""));
  }
  if (plan.selects_in == Plan::Stage::replicas)
    lines.emplace_back("The filter reads state, so events are selected after the merge.");
}

void add_hook_lines(std::vector<std::string>& lines, const Plan& plan, const PassHooks& hooks) {
  const auto add = [&lines](std::string_view where, const std::string& names) {
    if (!names.empty()) lines.push_back(fmt::format("{}: {}.", where, names));
  };
  if (plan.workers != 0) {
    const auto gets_windows = [&plan](const HookGroup::Instance& hook) {
      return plan.replicas != 0 && plan.stage_of(hook) == Plan::Stage::replicas;
    };
    const HookGroup& worker = *hooks.workers().front();
    add("On each block, on " + counted(plan.threads, "thread"), names_in(worker, std::not_fn(gets_windows)));
    add("On the merged stream, on " + counted(plan.replicas, "thread"), names_in(worker, gets_windows));
  }
  const std::string in_order = names_in(hooks.ordered(), [](const HookGroup::Instance& /*hook*/) { return true; });
  add("In order, on one thread at a time", in_order);
  if (!in_order.empty() && plan.workers == 0)
    lines.push_back("All hooks run in order, because " + hooks.why_in_order() + ".");
}

}  // namespace

std::string explain(const TraceSet& traces, const Registry& registry, const Pass& pass) {
  const PassHooks hooks{{&traces, &registry, &pass}};
  const Plan plan = make_plan(hooks, false);
  std::vector<std::string> lines;
  add_reading(lines, plan, hooks);
  add_merging(lines, plan);
  for (const HookGroup* group : hooks.first_groups()) {
    for (const StateHook* state : group->state_hooks()) {
      if (const std::string reason = state->why_slow(); !reason.empty()) lines.push_back(printable(reason));
    }
  }
  add_hook_lines(lines, plan, hooks);
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace tracebraid
