#include "engine/pass/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tracebraid/text.hpp>
#include <utility>

namespace tracebraid {
namespace {

constexpr std::uint8_t rejected = 0;
constexpr std::uint8_t accepted = 1;
constexpr std::uint8_t tested = 2;

void append_new(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) {
    if (std::ranges::find(lines, line) == lines.end()) lines.push_back(line);
  }
}

}  // namespace

Plan::Plan(const TraceSet& traces, const Registry& registry, const Pass& pass, unsigned workers)
    : traces_{&traces}, pass_{&pass}, range_{range_of(pass)}, needed_{range_}, ordered_{traces, registry, pass} {
  for (const std::string& name : pass.hooks) {
    if (const HookEntry& entry = registry.at(name); entry.merge == nullptr) ordered_.add(entry);
  }
  const auto& requests = ordered_.requests();
  selects_in_order_ = pass.limit || requests.stop || (pass.renderer != nullptr && !requests.subscriptions.empty());
  for (const auto& verdicts : requests.filters)
    selects_in_order_ |= std::ranges::any_of(verdicts, &Verdict::needs_order);
  build_mergeable(registry, workers);
  check_options();

  ordered_router_ = std::make_unique<Router>(ordered_, traces.types().size());
  decide_what_to_keep();
  ordered_.start();
  for (const Worker& worker : workers_) worker.hooks->start();
}

void Plan::build_mergeable(const Registry& registry, unsigned workers) {
  for (unsigned worker = 0; worker < workers; ++worker) {
    auto hooks = std::make_unique<HookGroup>(*traces_, registry, *pass_);
    for (const std::string& name : pass_->hooks) {
      if (const HookEntry& entry = registry.at(name); entry.merge != nullptr)
        (selects_in_order_ ? ordered_ : *hooks).add(entry);
    }
    Router router{*hooks, traces_->types().size()};
    workers_.push_back({std::move(hooks), std::move(router)});
  }
}

void Plan::decide_what_to_keep() {
  for (const HookGroup* group :
       {static_cast<const HookGroup*>(&ordered_), static_cast<const HookGroup*>(workers_.front().hooks.get())}) {
    if (std::ranges::any_of(group->requests().subscriptions, &HookGroup::Subscribed::unfiltered)) {
      needed_.begin = pass_->resume.value_or(earliest);
    }
  }
  const bool takes_all = selects_in_order_ || pass_->renderer != nullptr;
  for (const EventType* type : traces_->types()) {
    std::uint8_t verdict = accepted;
    for (const auto& verdicts : ordered_.requests().filters) {
      const Verdict& one = verdicts[type->index];
      if (one.test && !one.needs_order && verdict == accepted) verdict = tested;
      if (!one.possible) verdict = rejected;
    }
    verdicts_.push_back(verdict);
    const bool kept = takes_all || ordered_router_->wants(2 * type->index);
    kept_.push_back(static_cast<std::uint8_t>(kept));
    kept_.push_back(static_cast<std::uint8_t>(ordered_router_->wants((2 * type->index) + Record::hidden)));
    keeps_all_ &= kept;
    keeps_none_ &= !kept;
  }
}

std::vector<HookGroup::Option> Plan::options() const {
  auto all = ordered_.requests().options;
  std::ranges::copy(workers_.front().hooks->requests().options, std::back_inserter(all));
  return all;
}

void Plan::check_options() const {
  std::vector<std::string> known;
  for (const auto& option : options()) known.push_back(option.hook + "." + option.description.name);
  for (const auto& [name, value] : pass_->options) {
    if (std::ranges::find(known, name) == known.end()) {
      throw UsageError{fmt::format("no hook of this pass has the option \"{}\"{}", name, suggestion(name, known))};
    }
  }
}

bool Plan::passes(const Event& event, bool in_order) const {
  return std::ranges::all_of(ordered_.requests().filters, [&](const auto& verdicts) {
    const Verdict& verdict = verdicts[event.type_index()];
    return !verdict.test || verdict.needs_order != in_order || verdict.test(event);
  });
}

Summary Plan::mark(Block& block) const {
  if (block.span.end > range_.end) block.keep_if([this](const Record& record) { return record.time() <= range_.end; });
  Summary summary;
  TimeRange span{latest, earliest};
  const Time begin = range_.begin;
  const std::uint8_t* const verdicts = verdicts_.data();
  for (Record& record : block.records) {
    const std::uint8_t verdict = verdicts[record.type()];
    if (verdict != rejected && record.time() >= begin && (verdict == accepted || passes(block.event(record), false))) {
      ++summary.events;
      span = {std::min(span.begin, record.time()), std::max(span.end, record.time())};
    } else {
      record.route |= Record::hidden;
    }
  }
  if (summary.events != 0) summary.span = span;
  return summary;
}

Summary Plan::sift(Block& block, unsigned worker) const {
  if (block.records.empty()) return {};
  const std::size_t decoded = block.records.size();
  const bool unfiltered =
      ordered_.requests().filters.empty() && range_.contains(block.span.begin) && range_.contains(block.span.end);
  const Summary summary = unfiltered ? Summary{decoded, 0, block.span} : mark(block);
  const bool all_selected = summary.events == decoded;

  const Router& mergeable = workers_[worker].router;
  mergeable.deliver(block, all_selected && mergeable.wants_every_type());

  if (keeps_none_) {
    block.truncate(0);
  } else if (!keeps_all_ || !all_selected) {
    block.keep_if([kept = kept_.data()](const Record& record) { return kept[record.route]; });
  }
  return selects_in_order_ ? Summary{} : summary;
}

void Plan::finish(Results& results, const std::vector<Gap>& gaps) {
  HookGroup& merged = *workers_.front().hooks;
  for (const Worker& worker : std::span{workers_}.subspan(1)) merged.merge(*worker.hooks);
  for (const Gap& gap : gaps) merged.tell(gap);

  std::map<std::string, Results> by_hook;
  ordered_.finish(by_hook, results);
  merged.finish(by_hook, results);
  for (const std::string& name : pass_->hooks) {
    Results& part = by_hook[name];
    for (Table& table : std::exchange(part.tables, {})) {
      Table& added = results.add_table(table.name, table.columns);
      added = std::move(table);
    }
    append_new(results.findings, part.findings);
  }
  for (const auto& [name, part] : by_hook) append_new(results.notes, part.notes);

  results.settings["hooks"] =
      fmt::to_string(fmt::join(std::set<std::string>{pass_->hooks.begin(), pass_->hooks.end()}, " "));
  for (const auto& option : options()) results.settings[option.hook + "." + option.description.name] = option.value;
}

}  // namespace tracebraid
