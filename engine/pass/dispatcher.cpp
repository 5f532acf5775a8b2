#include "engine/pass/dispatcher.hpp"

#include <algorithm>

namespace tracebraid {

Dispatcher::Dispatcher(const Plan& plan) : plan_{&plan} {
  add({plan.traces().damage().begin(), plan.traces().damage().end()});
  for (const Tracefile* tracefile : plan.traces().tracefiles()) {
    add(tracefile->losses);
    if (plan.listens_for_gaps()) add_unrecorded_times(*tracefile);
  }
}

void Dispatcher::add_unrecorded_times(const Tracefile& tracefile) {
  if (tracefile.blocks.empty() || tracefile.recorded == TimeRange{}) return;
  const auto span = plan_->traces().span(*tracefile.trace);
  if (!span) return;
  const auto note = [&](Time begin, Time end, const char* cause) {
    waiting_.emplace(begin, Gap{Gap::Kind::unrecorded, begin, end, tracefile.cpu, std::nullopt, &tracefile,
                                tracefile.trace->shown(tracefile.files.front()), 0, cause});
  };
  if (tracefile.recorded.begin > span->begin) note(earliest, tracefile.recorded.begin, "the tracefile starts late");
  if (tracefile.recorded.end < span->end) note(tracefile.recorded.end + Time{1}, latest, "the tracefile stops early");
}

void Dispatcher::add(std::vector<Gap> gaps) {
  for (Gap& gap : gaps) waiting_.emplace(gap.begin, std::move(gap));
}

void Dispatcher::deliver_gaps_up_to(Time time) {
  while (!waiting_.empty() && waiting_.begin()->first <= time) {
    plan_->ordered_hooks().tell(delivered_.emplace_back(std::move(waiting_.extract(waiting_.begin()).mapped())));
  }
}

void Dispatcher::select_and_deliver(std::span<const Event> events) {
  const Pass& pass = plan_->pass();
  const bool* const stop = plan_->ordered_hooks().requests().stop.get();
  for (Event event : events) {
    const bool selected = event.is_selected() && pass.limit != 0U && plan_->passes_in_order(event);
    if (!selected) event.place.route |= Record::hidden;
    plan_->ordered_router().deliver({&event, 1}, false);
    if (selected) summary_.add({1, 0, TimeRange{event.time(), event.time()}});
    if (selected && pass.renderer != nullptr) selected_.push_back(event);
    if (pass.limit == summary_.events || (stop != nullptr && *stop)) {
      stopped_at_ = event.time();
      return;
    }
  }
}

bool Dispatcher::deliver(std::span<const Event> events, Time greatest, std::string_view rendered) {
  for (auto rest = events; !rest.empty() && !stopped_at_;) {
    deliver_gaps_up_to(rest.front().time());
    auto run = rest;
    if (!waiting_.empty() && waiting_.begin()->first <= greatest) {
      const Time next_gap = waiting_.begin()->first;
      run = {rest.begin(),
             std::ranges::find_if(rest, [next_gap](const Event& event) { return event.time() >= next_gap; })};
    }
    if (plan_->selects_in_order()) {
      select_and_deliver(run);
    } else {
      plan_->ordered_router().deliver(run, true);
    }
    rest = rest.subspan(run.size());
  }

  if (Renderer* const renderer = plan_->pass().renderer) {
    if (!selected_.empty()) {
      rendered_.clear();
      renderer->render(selected_, rendered_);
      renderer->write(selected_, rendered_);
      selected_.clear();
    } else if (!plan_->selects_in_order() && !events.empty()) {
      renderer->write(events, rendered);
    }
  }
  return !stopped_at_;
}

const std::vector<Gap>& Dispatcher::finish(Results& results) {
  const TimeRange range = range_of(plan_->pass());
  deliver_gaps_up_to(stopped_at_.value_or(range.end));
  results.summary.add(summary_);
  results.stopped_at = stopped_at_;
  for (const Gap& gap : delivered_) {
    if (gap.kind == Gap::Kind::unrecorded || std::max(gap.begin, gap.end - Time{1}) < range.begin) continue;
    results.summary.lost_events += gap.lost.value_or(0);
    results.gaps.emplace_back(gap).tracefile = nullptr;
  }
  std::ranges::stable_sort(results.gaps, {},
                           [](const Gap& gap) { return std::tie(gap.begin, gap.file, gap.offset_bytes); });
  return delivered_;
}

}  // namespace tracebraid
