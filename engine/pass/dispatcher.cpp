#include "engine/pass/dispatcher.hpp"

#include <algorithm>

namespace tracebraid {
namespace {

std::vector<const HookGroup::Subscribed*> subscriptions_of(const HookGroup& hooks, bool takes_all_hooks) {
  std::vector<const HookGroup::Subscribed*> taken;
  for (const auto& subscribed : hooks.requests().subscriptions) {
    if (takes_all_hooks || subscribed.owner->needs_merged_stream) taken.push_back(&subscribed);
  }
  return taken;
}

}  // namespace

Dispatcher::Dispatcher(HookGroup& hooks, const TraceSet& traces, Role role)
    : hooks_{&hooks}, role_{role}, router_{subscriptions_of(hooks, role.takes_all_hooks), traces.types().size()} {
  for (const HookGroup::Filter& filter : hooks.requests().filters) {
    if (std::ranges::any_of(filter.verdicts, &Verdict::needs_order)) filters_.push_back(&filter);
  }
  if (!role.selects) return;
  answers_.resize(traces.tracefiles().size());
  counters_.resize(traces.types().size());
  if (filters_.size() == 1) std::ranges::transform(filters_.front()->verdicts, counters_.begin(), &Verdict::changes);
}

void Dispatcher::thin(MergedWindow& merged) const {
  for (const MergedWindow::Part& part : merged.parts) {
    for (StateHook* state : hooks_->state_hooks()) {
      if (!part.events.empty()) state->thin(part.events, merged.kept);
      merged.kept_ends.push_back(merged.kept.size());
    }
  }
}

void Dispatcher::advance(const MergedWindow& merged) {
  auto end = merged.kept_ends.begin();
  std::size_t begin = 0;
  for (const MergedWindow::Part& part : merged.parts) {
    for (StateHook* state : hooks_->state_hooks()) {
      for (const Gap& gap : part.gaps) state->follow_gap(gap, false);
      if (!part.events.empty()) state->advance(part.events, std::span{merged.kept}.subspan(begin, *end - begin));
      begin = *end++;
    }
  }
}

void Dispatcher::deliver_gap(const Gap& gap) const {
  for (StateHook* state : hooks_->state_hooks()) state->follow_gap(gap, true);
  for (const HookGroup::GapListener& listener : hooks_->requests().gap_listeners) {
    if (role_.takes_all_hooks || listener.owner->needs_merged_stream)
      detail::as_hook(listener.owner->name, [&] { listener.function(gap); });
  }
}

void Dispatcher::deliver(MergedWindow& merged) {
  if (role_.selects) merged.summary.emplace();
  for (const MergedWindow::Part& part : merged.parts) {
    if (stopped_at_) break;
    for (const Gap& gap : part.gaps) deliver_gap(gap);
    if (part.events.empty()) continue;
    for (StateHook* state : hooks_->state_hooks()) state->before_delivery(part.events);
    if (role_.selects) {
      select_and_deliver(part.events, merged);
      // Rows may still wait in the state, and their blocks go with this window.
      if (stopped_at_) end_state(*stopped_at_, true);
    } else {
      router_.deliver(part.events, role_.wants_all_events);
    }
  }
  flush_outputs();
}

void Dispatcher::put_output_in(MergedWindow& merged) const {
  const auto& outputs = hooks_->requests().outputs;
  merged.chunks.resize(outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) outputs[index].chunks->move_to(merged.chunks[index]);
}

void Dispatcher::consume_output(const MergedWindow& merged) const {
  auto chunk = merged.chunks.begin();
  for (const HookGroup::Output& output : hooks_->requests().outputs)
    detail::as_hook(output.owner->name, [&] { output.chunks->consume(chunk++->get()); });
}

void Dispatcher::consume_own_output() const {
  for (const HookGroup::Output& output : hooks_->requests().outputs)
    detail::as_hook(output.owner->name, [&] { output.chunks->consume_own(); });
}

bool Dispatcher::passes(const Event& event) const {
  for (const HookGroup::Filter* filter : filters_) {
    const Verdict& verdict = filter->verdicts[event.type_index()];
    try {
      if (verdict.needs_order && !verdict.test(event)) return false;
    } catch (...) {
      detail::rethrow_for_hook(filter->owner->name, &event);
    }
  }
  return true;
}

inline bool Dispatcher::passes_or_passed(const Event& event) {
  const std::uint64_t* const counter = counters_[event.type_index()];
  if (counter == nullptr) return passes(event);
  Answer& answer = answers_[event.tracefile_rank()];
  if (answer.counter != counter || answer.changes != *counter || answer.block_number != event.block_number())
    answer = {counter, *counter, event.block_number(), passes(event)};
  return answer.passes;
}

void Dispatcher::select_and_deliver(std::span<const Event> events, MergedWindow& merged) {
  const bool* const stop = hooks_->requests().stop.get();
  if (role_.limit == 0U) stopped_at_ = events.front().time();
  for (const Event& event : stopped_at_ ? events.first(0) : events) {
    if (event.is_selected() && !passes_or_passed(event)) {
      if (!router_.wants(event.place.route | Record::hidden)) continue;
      router_.deliver_rejected(event);
    } else {
      if (router_.wants(event.place.route)) router_.deliver({&event, 1}, false);
      if (event.is_selected()) {
        ++selected_count_;
        merged.summary->add({1, 0, TimeRange{event.time(), event.time()}});
      }
    }
    if (role_.limit == selected_count_ || (stop != nullptr && *stop)) {
      stopped_at_ = event.time();
      return;
    }
  }
}

void Dispatcher::end_state(Time time, bool reports) const {
  for (StateHook* state : hooks_->state_hooks()) state->follow_end(time, reports);
}

void Dispatcher::end(Time time, bool reports) {
  if (!stopped_at_) end_state(time, reports);
  flush_outputs();
}

void Dispatcher::flush_outputs() const {
  for (const HookGroup::Output& output : hooks_->requests().outputs) {
    if (output.flush) detail::as_hook(output.owner->name, output.flush);
  }
}

}  // namespace tracebraid
