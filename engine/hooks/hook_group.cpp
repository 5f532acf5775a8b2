#include "engine/hooks/hook_group.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid {

using detail::as_hook;

void detail::rethrow_for_hook(const std::string& hook, const Event* event) {
  std::string place = fmt::format("hook \"{}\"", hook);
  if (event != nullptr) place += fmt::format(", at event \"{}\" at {} s", event->name(), format_seconds(event->time()));
  try {
    throw;
  } catch (const HookError&) {
    throw;
  } catch (const OutputError&) {
    throw;
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    throw HookError{place + ": " + error.what()};
  } catch (...) {
    throw HookError{place + ": it threw something that is not a std::exception"};
  }
}

HookGroup::~HookGroup() {
  requests_ = {};
  while (!instances_.empty()) instances_.pop_back();
}

HookGroup::Instance& HookGroup::build(Instance instance,
                                      const std::function<std::unique_ptr<Hook>(OrderedSetup&)>& make) {
  if (std::ranges::any_of(under_construction_, [&instance](auto* other) { return *other == *instance.type; })) {
    throw Error{fmt::format("it requires \"{}\", which requires it in turn", instance.name)};
  }
  under_construction_.push_back(instance.type);
  auto built = std::make_unique<Instance>(std::move(instance));
  detail::HookContext context{*this, *built};
  OrderedSetup setup{context};
  built->hook = as_hook(built->name, [&] { return make(setup); });
  built->needs_merged_stream |= dynamic_cast<StateHook*>(built->hook.get()) != nullptr;
  under_construction_.pop_back();
  return *instances_.emplace_back(std::move(built));
}

void HookGroup::add(const HookEntry& entry) {
  const auto found = std::ranges::find(instances_, entry.name, &Instance::name);
  Instance& instance =
      found != instances_.end() ? **found : build({entry.name, entry.type, entry.is_mergeable}, entry.make);
  instance.entry = &entry;
  // Or its tables would silently hold one worker's share.
  if (entry.is_mergeable && instance.members.empty() && !instance.has_side_effects) {
    throw HookError{fmt::format(
        "hook \"{}\": a mergeable hook must give what it collects to setup.add_up, or have a merge function",
        entry.name)};
  }
}

HookGroup::Instance& HookGroup::require(const std::type_info& type, std::unique_ptr<Hook> (*make)(OrderedSetup&)) {
  for (const auto& instance : instances_) {
    if (*instance->type == type) return *instance;
  }
  for (const HookEntry& entry : inputs_->registry->entries()) {
    if (*entry.type == type) return build({entry.name, &type}, entry.make);
  }
  return build({boost::core::demangle(type.name()), &type}, make);
}

void HookGroup::connect() {
  for (const auto& instance : instances_) {
    auto* const state = dynamic_cast<StateHook*>(instance->hook.get());
    if (state == nullptr) continue;
    const std::size_t earlier = requests_.subscriptions.size();
    detail::HookContext context{*this, *instance};
    OrderedSetup setup{context};
    as_hook(instance->name, [&] { state->connect(setup); });
    for (Subscribed& subscribed : std::span{requests_.subscriptions}.subspan(earlier)) subscribed.is_state = true;
    if (requests_.subscriptions.size() != earlier) state_hooks_.push_back(state);
  }
}

void HookGroup::start() {
  for (const auto& instance : instances_) as_hook(instance->name, [&] { instance->hook->start(); });
}

bool HookGroup::has_state() const {
  return std::ranges::any_of(
      instances_, [](const auto& instance) { return dynamic_cast<StateHook*>(instance->hook.get()) != nullptr; });
}

bool HookGroup::filters_in_order() const {
  return std::ranges::any_of(requests_.filters, [](const Filter& filter) {
    return std::ranges::any_of(filter.verdicts, &Verdict::needs_order);
  });
}

void HookGroup::merge(const HookGroup& other) {
  const auto& others = other.requests_.subscriptions;
  for (std::size_t index = 0; index < std::min(others.size(), requests_.subscriptions.size()); ++index)
    requests_.subscriptions[index].was_called |= others[index].was_called;
  for (std::size_t index = 0; index < instances_.size(); ++index) {
    const Instance& into = *instances_[index];
    const Instance& from = *other.instances_[index];
    as_hook(into.name, [&] {
      if (into.members.size() != from.members.size()) throw Error{"its instances gave different members to add_up"};
      for (std::size_t member = 0; member < into.members.size(); ++member)
        into.members[member].add(into.members[member].address, from.members[member].address);
    });
  }
}

std::vector<std::string> HookGroup::notes_on_late_begin() const {
  std::vector<std::string> notes;
  for (const Subscribed& idle : requests_.subscriptions) {
    const Instance& hook = *idle.owner;
    const bool is_built_in = hook.entry == nullptr || hook.entry->yields_name;
    if (is_built_in || idle.was_called || idle.unfiltered || idle.types.empty()) continue;
    const auto is_busy = [&hook](const Subscribed& other) { return other.owner == &hook && other.was_called; };
    if (std::ranges::none_of(requests_.subscriptions, is_busy)) continue;
    notes.push_back(fmt::format(
        R"(The hook "{}" got no "{}" in this range. If it needs those from before --begin, it must subscribe with unfiltered().)",
        hook.name, printable(idle.types.front()->name)));
  }
  return notes;
}

void HookGroup::hand_over(LiveStep& step) const {
  for (const Giver& giver : requests_.givers)
    step.given.by_hook[{giver.owner->name, giver.type, is_ordered_}] = as_hook(giver.owner->name, giver.give);
  step.needs_earlier_events |= std::ranges::any_of(requests_.subscriptions, [this](const Subscribed& one) {
    return one.unfiltered && std::ranges::count(requests_.givers, one.owner, &Giver::owner) == 0;
  });
}

void HookGroup::finish(std::map<std::string, Results>& by_hook, const Results& common) {
  for (const auto& instance : instances_) {
    Results& results = by_hook[instance->name] = common;
    as_hook(instance->name, [&] {
      instance->hook->finish(results);
      for (Table& table : results.tables) table.sort();
    });
    if (instance->entry == nullptr) {
      results.tables.clear();
      results.findings.clear();
    }
  }
}

}  // namespace tracebraid
