#include "engine/pass/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>
#include <utility>

#include "engine/pass/gap_queue.hpp"
#include "engine/results/saved_format.hpp"

namespace tracebraid {
namespace {

void append_new(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) {
    if (std::ranges::find(lines, line) == lines.end()) lines.push_back(line);
  }
}

std::uint64_t count_steps_back(const Block& block, TimeRange range) {
  std::uint64_t count = 0;
  for (std::size_t index = 1; index < block.records.size(); ++index) {
    const Time time = block.records[index].time();
    count += static_cast<std::uint64_t>(time < block.records[index - 1].time() && range.contains(time));
  }
  return count;
}

/// Those that the pass names, and the one that applies its selection.
std::vector<const HookEntry*> hooks_to_run(const Registry& registry, const Pass& pass) {
  std::vector<const HookEntry*> hooks;
  for (const std::string& name : pass.hooks) hooks.push_back(&registry.at(name));
  if (pass.selection.empty()) return hooks;
  const auto selector = std::ranges::find_if(registry.entries(), &HookEntry::applies_selection);
  if (selector == registry.entries().end())
    throw UsageError{"the pass has a filter, but its registry has no hook to apply it; start from builtin_hooks()"};
  hooks.push_back(&*selector);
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

void consume(const HookGroup::Output& output, std::string_view bytes) {
  if (output.consume && !bytes.empty()) detail::as_hook(output.owner->name, [&] { output.consume(bytes); });
}

}  // namespace

Plan::Plan(const TraceSet& traces, const Registry& registry, const Pass& pass, unsigned workers, LiveStep* live)
    : inputs_{&traces, &registry, &pass, live},
      range_{range_of(pass)},
      ordered_{std::make_unique<HookGroup>(inputs_, true)} {
  build(workers);
  scans_.add(*ordered_, {});
  if (!workers_.empty()) {
    std::vector<const HookGroup*> others;
    for (const Worker& worker : std::span{workers_}.subspan(1)) others.push_back(worker.hooks.get());
    scans_.add(*workers_.front().hooks, others);
  }
  check_options();
  decide_what_to_keep();
  decide_what_matters();
  ordered_->start();
  for (const Worker& worker : workers_) worker.hooks->start();
}

void Plan::add_hooks(HookGroup& group, bool mergeable) const {
  for (const HookEntry* entry : hooks_to_run(*inputs_.registry, pass())) {
    if (entry->is_mergeable == mergeable) group.add(*entry);
  }
}

void Plan::build(unsigned workers) {
  add_hooks(*ordered_, false);
  const auto add_worker = [this] {
    HookGroup& hooks = *workers_.emplace_back(Worker{std::make_unique<HookGroup>(inputs_, false), {}}).hooks;
    add_hooks(hooks, true);
    hooks.connect();
  };
  add_worker();

  // All hooks run in order if they must stop at one event, or if ordered ones depend on what a mergeable one selects.
  const HookGroup& first = *workers_.front().hooks;
  const auto& ordered = ordered_->requests();
  const bool has_ordered_hooks = std::ranges::any_of(
      pass().hooks, [this](const std::string& name) { return !inputs_.registry->at(name).is_mergeable; });
  const bool shares_selection =
      first.filters_in_order() || (!first.requests().filters.empty() && ordered_->has_state());
  const bool shares_output = !ordered.outputs.empty() && !first.requests().outputs.empty();
  if (pass().limit || ordered.stop || !ordered.filters.empty() || shares_output ||
      (has_ordered_hooks && shares_selection)) {
    workers_.clear();
    add_hooks(*ordered_, true);
  }
  ordered_->connect();
  selects_in_order_ = pass().limit || ordered.stop || ordered_->filters_in_order();
  ordered_dispatcher_ = std::make_unique<Dispatcher>(*ordered_, inputs_, true, selects_in_order_);
  if (workers_.empty()) return;

  selects_by_state_ = workers_.front().hooks->filters_in_order();
  const auto& requests = workers_.front().hooks->requests();
  const auto needs_stream = [](const auto& request) { return request.owner->needs_merged_stream; };
  const bool replays = selects_by_state_ || !requests.outputs.empty() ||
                       std::ranges::any_of(requests.subscriptions, needs_stream) ||
                       std::ranges::any_of(requests.gap_listeners, needs_stream);
  // With one worker nothing advances, so a profile needs a second copy of the state to measure that on.
  while (workers_.size() < std::max(workers, replays && pass().profile != nullptr ? 2U : 1U)) add_worker();
  // If all that they get is rows, replicas have the lesser half of the work, and each adds the cost of advancing.
  const auto gets_only_rows = [&](const HookGroup::Subscribed& one) { return one.only_picked || !needs_stream(one); };
  const bool is_mostly_scanning = workers > 1 && !selects_by_state_ && pass().renderer == nullptr &&
                                  requests.outputs.empty() &&
                                  std::ranges::all_of(requests.subscriptions, gets_only_rows);
  const std::size_t most_replicas = is_mostly_scanning ? (workers + 1) / 2 : workers_.size();
  for (Worker& worker : workers_) {
    if (replays && replicas_.size() < most_replicas)
      replicas_.push_back(std::make_unique<Dispatcher>(*worker.hooks, inputs_, selects_by_state_, selects_by_state_));
    if (!selects_by_state_) add_block_routers(worker);
  }
}

void Plan::add_block_routers(Worker& worker) const {
  std::vector<const HookGroup::Instance*> hooks;
  std::vector<std::vector<const HookGroup::Subscribed*>> by_hook;
  for (const auto& subscribed : worker.hooks->requests().subscriptions) {
    if (subscribed.owner->needs_merged_stream) continue;
    if (hooks.empty() || hooks.back() != subscribed.owner) {
      hooks.push_back(subscribed.owner);
      by_hook.emplace_back();
    }
    by_hook.back().push_back(&subscribed);
  }
  for (auto& subscriptions : by_hook)
    worker.block_routers.emplace_back(std::move(subscriptions), traces().types().size());
}

std::vector<HookGroup*> Plan::first_groups() const {
  if (workers_.empty()) return {ordered_.get()};
  return {ordered_.get(), workers_.front().hooks.get()};
}

void Plan::decide_what_to_keep() {
  for (const HookGroup* group : first_groups()) {
    reads_from_start_ |= std::ranges::any_of(group->requests().subscriptions, &HookGroup::Subscribed::unfiltered);
    for (const HookGroup::Filter& filter : group->requests().filters) filters_.push_back(&filter);
  }
  verdicts_.assign(traces().types().size(), TypeVerdict::accepted);
  for (const EventType* type : traces().types()) {
    if (type->is_auxiliary) verdicts_[type->index] = TypeVerdict::rejected;
  }
  for (const HookGroup::Filter* filter : filters_) {
    std::ranges::transform(filter->verdicts, verdicts_, verdicts_.begin(), [](const Verdict& one, TypeVerdict so_far) {
      if (!one.possible) return TypeVerdict::rejected;
      return one.test && !one.needs_order && so_far == TypeVerdict::accepted ? TypeVerdict::tested : so_far;
    });
  }

  const bool takes_all = selects_in_order_ || selects_by_state_ || pass().renderer != nullptr;
  bool ordered_wants_all = true;
  bool replicas_want_all = true;
  for (std::uint32_t route = 0; route < 2 * verdicts_.size(); ++route) {
    const bool is_hidden = (route & Record::hidden) != 0;
    const bool for_ordered = ordered_dispatcher_->router().wants(route);
    const bool for_replicas = !replicas_.empty() && replicas_.front()->router().wants(route);
    const bool kept = ordered_dispatcher_->router().wants_all_of(route) ||
                      (for_replicas && replicas_.front()->router().wants_all_of(route)) || (takes_all && !is_hidden);
    // A scan may pick any of the events that its hook subscribes to.
    const bool may_be_merged = kept || for_ordered || for_replicas;
    kept_.push_back(static_cast<std::uint8_t>(kept));
    ordered_wants_all &= for_ordered == may_be_merged;
    replicas_want_all &= for_replicas == may_be_merged;
    keeps_all_ &= kept || is_hidden;
    keeps_none_ &= !kept;
    keeps_hidden_ |= may_be_merged && is_hidden;
  }
  if (ordered_wants_all) ordered_dispatcher_->expect_only_wanted_events();
  for (const auto& replica : replicas_) {
    if (replicas_want_all) replica->expect_only_wanted_events();
  }
}

void Plan::decide_what_matters() {
  for (std::uint32_t type = 0; type < verdicts_.size(); ++type) {
    const std::uint32_t hidden = (2 * type) + Record::hidden;
    const auto takes_hidden = [hidden](const Router& router) { return router.wants(hidden); };
    const bool is_taken = takes_hidden(ordered_dispatcher_->router()) ||
                          (!replicas_.empty() && takes_hidden(replicas_.front()->router())) ||
                          (!workers_.empty() && std::ranges::any_of(workers_.front().block_routers, takes_hidden));
    matters_.push_back(static_cast<std::uint8_t>(is_taken || verdicts_[type] != TypeVerdict::rejected));
    hides_some_ |= matters_.back() != 0 && verdicts_[type] != TypeVerdict::accepted;
  }
  if (std::ranges::count(matters_, 0) == 0) matters_.clear();
}

std::span<const Tracefile* const> Plan::tracefiles() const {
  return pass().tracefiles.empty() ? traces().tracefiles() : pass().tracefiles;
}

std::vector<BlockRange> Plan::needed_blocks() const {
  const TimeRange needed{reads_from_start_ ? pass().resume.value_or(earliest) : range_.begin, range_.end};
  std::vector<BlockRange> blocks(traces().tracefiles().size());
  const bool follows_gaps = listens_for_gaps();
  for (const Tracefile* tracefile : tracefiles()) {
    BlockRange& own = blocks[tracefile->rank] = {*tracefile, needed};
    // Where the range ends between two blocks, the second may tell of a loss that began in the range.
    const bool ends_between =
        own.last < tracefile->blocks.size() && (own.last == 0 || tracefile->blocks[own.last - 1].end <= needed.end);
    if (follows_gaps && ends_between && !tracefile->trace->user_space) ++own.last;
  }
  return blocks;
}

bool Plan::listens_for_gaps() const {
  return std::ranges::any_of(first_groups(), [](const HookGroup* group) {
    return !group->requests().gap_listeners.empty() || !group->state_hooks().empty();
  });
}

Time Plan::gaps_begin() const {
  return inputs_.live != nullptr || traces().is_live() ? pass().resume.value_or(earliest) : earliest;
}

std::vector<HookGroup::Option> Plan::options() const {
  std::vector<HookGroup::Option> all;
  for (const HookGroup* group : first_groups()) std::ranges::copy(group->requests().options, std::back_inserter(all));
  return all;
}

void Plan::check_options() const {
  std::vector<std::string> known;
  for (const auto& option : options()) known.push_back(option.hook + "." + option.description.name);
  for (const auto& [name, value] : pass().options) {
    if (std::ranges::find(known, name) == known.end()) {
      throw UsageError{fmt::format("no hook of this pass has the option \"{}\"{}", name, suggestion(name, known))};
    }
  }
}

bool Plan::passes(const Event& event) const {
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

Summary Plan::mark(Block& block) const {
  if (block.records.empty()) return {};
  if (!hides_some_ && !block.steps_back && range_.contains(block.span.begin) && range_.contains(block.span.end))
    return {block.records.size(), 0, TimeRange{block.records[0].time(), block.records.back().time()}};

  if (block.span.end > range_.end) block.keep_if([this](const Record& record) { return record.time() <= range_.end; });
  Summary summary;
  TimeRange span{latest, earliest};
  const Time begin = range_.begin;
  const TypeVerdict* const verdicts = verdicts_.data();
  for (Record& record : block.records) {
    const TypeVerdict verdict = verdicts[record.type()];
    if (verdict != TypeVerdict::rejected && record.time() >= begin &&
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

Summary Plan::filter_block(Block& block, std::span<const Gap> gaps, unsigned worker) const {
  if (block.records.empty()) return {};
  const std::uint64_t steps_back = block.steps_back ? count_steps_back(block, range_) : 0;
  if (!matters_.empty())
    block.keep_if([matters = matters_.data()](const Record& record) { return matters[record.type()]; });
  Summary summary = mark(block);
  const bool all_selected = summary.events == block.records.size();

  if (!workers_.empty()) {
    for (const Router& router : workers_[worker].block_routers)
      router.deliver(block, all_selected && router.wants_every_type());
  }
  scans_.run(block, gaps);
  const bool drops_some = !keeps_all_ || !all_selected;
  if (drops_some && !scans_.empty()) {
    BlockScans::keep_picked(block, keeps_none_ ? nullptr : kept_.data());
  } else if (keeps_none_) {
    block.truncate(0);
  } else if (drops_some) {
    block.keep_if([kept = kept_.data()](const Record& record) { return kept[record.route]; });
  }
  if (selects_in_order_ || selects_by_state_) summary = {};
  summary.steps_back = steps_back;
  return summary;
}

void Plan::render(MergedWindow& merged) const {
  if (pass().renderer == nullptr) return;
  if (!merged.summary && keeps_hidden_)
    std::ranges::copy_if(merged.events, std::back_inserter(merged.selected), &Event::is_selected);
  merged.rendered_events = merged.summary || keeps_hidden_ ? std::span{merged.selected} : merged.events.span();
  if (!merged.rendered_events.empty()) pass().renderer->render(merged.rendered_events, merged.rendered);
}

void Plan::render_early(MergedWindow& merged) const {
  if (!selects_in_order_ && ordered_->requests().outputs.empty()) render(merged);
}

bool Plan::dispatch(MergedWindow& merged) {
  ordered_dispatcher_->deliver(merged);
  if (selects_in_order_ || !ordered_->requests().outputs.empty()) render(merged);
  if (!merged.rendered_events.empty()) pass().renderer->write(merged.rendered_events, merged.rendered);
  // At most one group has outputs.
  for (const HookGroup* group : first_groups()) {
    const auto& outputs = group->requests().outputs;
    for (std::size_t index = 0; index < outputs.size(); ++index) consume(outputs[index], merged.outputs[index]);
  }

  if (merged.summary) selected_.add(*merged.summary);
  const auto stopped_at = ordered_dispatcher_->stopped_at();
  std::ranges::copy_if(merged.window.gaps, std::back_inserter(delivered_gaps_),
                       [&stopped_at](const Gap& gap) { return gap.begin <= stopped_at.value_or(latest); });
  return !stopped_at;
}

void Plan::end_stream(Time time) {
  ordered_dispatcher_->end(time, true);
  for (const auto& replica : replicas_) replica->end(time, replica == replicas_.front());
  for (const HookGroup::Output& output : ordered_->requests().outputs) consume(output, output.bytes);
  if (workers_.empty()) return;

  HookGroup& first = *workers_.front().hooks;
  for (const HookGroup::Output& output : first.requests().outputs) consume(output, output.bytes);
  for (const Worker& worker : std::span{workers_}.subspan(1)) first.merge(*worker.hooks);
  for (const HookGroup::GapListener& listener : first.requests().gap_listeners) {
    if (!replicas_.empty() && replicas_.front()->takes(*listener.owner)) continue;
    detail::as_hook(listener.owner->name, [&] { std::ranges::for_each(delivered_gaps_, listener.function); });
  }
}

Results Plan::finish(const Summary& summary) {
  Results results;
  results.top = pass().top;
  results.summary = summary;
  results.summary.add(selected_);
  results.stopped_at = ordered_dispatcher_->stopped_at();
  report_gaps_in(range_, traces(), delivered_gaps_, results);
  end_stream(results.stopped_at.value_or(range_.end));

  std::map<std::string, Results> by_hook;
  for (HookGroup* group : first_groups()) group->finish(by_hook, results);
  collect(std::move(by_hook), results);
  for (const HookGroup* group : first_groups()) {
    if (inputs_.live != nullptr) group->hand_over(*inputs_.live);
  }
  return results;
}

void Plan::collect(std::map<std::string, Results> by_hook, Results& results) const {
  for (const std::string& name : pass().hooks) {
    Results& part = by_hook[name];
    for (Table& table : std::exchange(part.tables, {})) {
      Table& added = results.add_table(table.name, table.columns);
      added = std::move(table);
    }
    append_new(results.findings, part.findings);
  }
  for (const auto& [name, part] : by_hook) {
    append_new(results.notes, part.notes);
    results.is_partial |= part.is_partial;
  }
  for (const HookGroup* group : first_groups()) {
    append_new(results.notes, group->requests().notes);
    if (pass().begin && inputs_.live == nullptr) append_new(results.notes, group->notes_on_late_begin());
  }
  if (const std::uint64_t count = results.summary.steps_back; count != 0) {
    results.notes.push_back(fmt::format(
        "Time goes back {} within a tracefile. Those events keep their place in the file, and what would end before it "
        "began is left out.",
        count == 1 ? "once" : format_count(count) + " times"));
  }

  std::set<std::string> names;
  for (const HookEntry* entry : hooks_to_run(*inputs_.registry, pass())) names.insert(entry->name);
  results.settings["hooks"] = fmt::to_string(fmt::join(names, " "));
  save_selection(pass().selection, results.settings);
  for (const auto& option : options()) results.settings[option.hook + "." + option.description.name] = option.value;
}

}  // namespace tracebraid
