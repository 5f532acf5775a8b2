#include "engine/pass/pass_hooks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>
#include <utility>

#include "engine/pass/plan.hpp"
#include "engine/results/saved_format.hpp"

namespace tracebraid {
namespace {

void append_new(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) {
    if (std::ranges::find(lines, line) == lines.end()) lines.push_back(line);
  }
}

/// Those that the pass names, and the one that applies its selection.
std::vector<const HookEntry*> hooks_to_run(const Registry& registry, const Pass& pass) {
  std::vector<const HookEntry*> hooks;
  for (const std::string& name : pass.hooks) hooks.push_back(&registry.at(name));
  if (pass.selection.empty()) return hooks;
  const auto selector = std::ranges::find_if(registry.entries(), &HookEntry::applies_selection);
  if (selector == registry.entries().end())
    throw UsageError{"the pass has a filter, but its registry has no hook to apply it; start from builtin_hooks()"};
  if (std::ranges::find(hooks, &*selector) == hooks.end()) hooks.push_back(&*selector);
  return hooks;
}

void save_selection(const Selection& selection, std::map<std::string, std::string>& settings) {
  if (selection.empty()) return;
  std::vector<std::string> texts;
  for (const Selection::Condition& one : selection.conditions)
    texts.push_back(selection.conditions.size() == 1 ? one.text : "(" + one.text + ")");
  settings[std::string{saved::selecting_conditions}] = fmt::to_string(fmt::join(texts, " && "));
  settings[std::string{saved::selected_events}] = fmt::to_string(fmt::join(selection.events, ","));
}

}  // namespace

PassHooks::PassHooks(PassInputs inputs)
    : inputs_{std::move(inputs)},
      entries_{hooks_to_run(*inputs_.registry, pass())},
      ordered_{std::make_unique<HookGroup>(inputs_, true)} {
  add_hooks(*ordered_, false);
  add_worker();
  why_in_order_ = why_all_run_in_order(pass(), *ordered_, *workers_.front());
  if (!why_in_order_.empty()) {
    workers_.clear();
    add_hooks(*ordered_, true);
  }
  ordered_->connect();
  check_options();
}

void PassHooks::add_hooks(HookGroup& group, bool mergeable) const {
  for (const HookEntry* entry : entries_) {
    if (entry->is_mergeable == mergeable) group.add(*entry);
  }
}

void PassHooks::add_worker() {
  HookGroup& hooks = *workers_.emplace_back(std::make_unique<HookGroup>(inputs_, false));
  add_hooks(hooks, true);
  hooks.connect();
}

void PassHooks::start(std::size_t workers) {
  while (workers_.size() < workers) add_worker();
  ordered_->start();
  for (const auto& worker : workers_) worker->start();
}

std::vector<HookGroup*> PassHooks::first_groups() const {
  if (workers_.empty()) return {ordered_.get()};
  return {ordered_.get(), workers_.front().get()};
}

std::vector<const HookGroup::Filter*> PassHooks::filters() const {
  std::vector<const HookGroup::Filter*> all;
  for (const HookGroup* group : first_groups()) {
    for (const HookGroup::Filter& filter : group->requests().filters) all.push_back(&filter);
  }
  return all;
}

std::map<std::string, std::string> PassHooks::option_values() const {
  std::map<std::string, std::string> values;
  for (const HookGroup* group : first_groups()) {
    for (const auto& option : group->requests().options)
      values[option.hook + "." + option.description.name] = option.value;
  }
  return values;
}

void PassHooks::check_options() const {
  std::vector<std::string> known;
  for (const auto& [name, value] : option_values()) known.push_back(name);
  for (const auto& [name, value] : pass().options) {
    if (std::ranges::find(known, name) == known.end())
      throw UsageError{fmt::format("no hook of this pass has the option \"{}\"{}", name, suggestion(name, known))};
  }
}

void PassHooks::add_up() {
  for (std::size_t worker = 1; worker < workers_.size(); ++worker) workers_.front()->merge(*workers_[worker]);
}

void PassHooks::finish(Results& results) {
  std::map<std::string, Results> by_hook;
  for (HookGroup* group : first_groups()) group->finish(by_hook, results);
  for (const HookEntry* entry : entries_) {
    Results& own = by_hook[entry->name];
    for (Table& table : std::exchange(own.tables, {})) {
      Table& added = results.add_table(table.name, table.columns);
      added = std::move(table);
    }
    append_new(results.findings, own.findings);
  }
  for (const auto& [name, own] : by_hook) {
    append_new(results.notes, own.notes);
    results.is_partial |= own.is_partial;
  }
  add_notes(results);
  add_settings(results);
  for (const HookGroup* group : first_groups()) {
    if (is_live_interval()) group->hand_over(*inputs_.live);
  }
}

void PassHooks::add_notes(Results& results) const {
  for (const HookGroup* group : first_groups()) {
    append_new(results.notes, group->requests().notes);
    if (pass().begin && !is_live_interval()) append_new(results.notes, group->notes_on_late_begin());
  }
  if (const std::uint64_t count = results.summary.steps_back; count != 0) {
    results.notes.push_back(fmt::format(
        "Time goes back {} within a tracefile. Those events keep their place in the file, and what would end before it "
        "began is left out.",
        count == 1 ? "once" : format_count(count) + " times"));
  }
}

void PassHooks::add_settings(Results& results) const {
  std::set<std::string> names;
  for (const HookEntry* entry : entries_) names.insert(entry->name);
  results.settings = option_values();
  results.settings["hooks"] = fmt::to_string(fmt::join(names, " "));
  if (pass().limit) results.settings["limit"] = std::to_string(*pass().limit);
  save_selection(pass().selection, results.settings);
}

}  // namespace tracebraid
