#include "hooks/kernel/causes/path_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tracebraid/text.hpp>

namespace tracebraid::kernel {
namespace {

Step written_out(const StepKind& kind, Time begin, Time end, std::size_t link, Time asleep_since) {
  Step step{begin, end,           kind.thread,    kind.activity, kind.detail.text(), kind.blame, kind.blame_priority,
            link,  kind.priority, kind.detail.cpu};
  if (asleep_since != latest) step.asleep_since = asleep_since;
  return step;
}

}  // namespace

PathBuilder::PathBuilder(const PathQuestion& question)
    : most_steps_{std::max<std::size_t>(question.most_steps, 1)}, links_{{question.thread, 0}} {}

std::size_t PathBuilder::link_to(const Thread& thread, std::size_t waiter) {
  const auto [place, is_new] = link_places_.try_emplace({&thread, waiter}, links_.size());
  if (is_new) links_.push_back({&thread, waiter});
  return place->second;
}

// Joining equal neighbours also hides where a history was cut into chapters.
void PathBuilder::add(const FoundStep& step) {
  if (last_ && last_->kind == step.kind && last_->link == step.link &&
      last_->is_after_history == step.is_after_history) {
    last_->end = step.end;
    return;
  }
  if (last_) keep(*last_);
  last_ = step;
}

void PathBuilder::keep(const FoundStep& step) {
  const auto [place, is_new] = total_places_.try_emplace(step.kind, totals_.size());
  if (is_new) totals_.push_back({step});
  Total& total = totals_[place->second];
  total.time += step.end - step.begin;
  if (step.end - step.begin > total.longest.end - total.longest.begin) total.longest = step;
  append({step.begin, step.end, place->second, step.link, step.asleep_since});
  if (stretches_.size() > most_steps_) make_room();
}

void PathBuilder::append(Stretch stretch) {
  const auto is_short = [this](const Stretch& one) { return one.end - one.begin < shortest_; };
  if (stretches_.empty() || !is_short(stretches_.back()) || !is_short(stretch))
    return stretches_.push_back(std::move(stretch));
  Stretch& merged = stretches_.back();
  if (merged.count == 1) merged.shares[merged.total] = merged.end - merged.begin;
  if (stretch.count == 1) merged.shares[stretch.total] += stretch.end - stretch.begin;
  for (const auto& [total, time] : stretch.shares) merged.shares[total] += time;
  merged.end = stretch.end;
  merged.count += stretch.count;
}

void PathBuilder::make_room() {
  while (stretches_.size() > most_steps_) {
    shortest_ = shortest_ < Time::max() / 2 ? std::max(2 * shortest_, Time{2}) : Time::max();
    for (Stretch& stretch : std::exchange(stretches_, {})) append(std::move(stretch));
  }
}

Step PathBuilder::step_of(const Stretch& stretch) const {
  if (stretch.count == 1)
    return written_out(totals_[stretch.total].longest.kind, stretch.begin, stretch.end, stretch.link,
                       stretch.asleep_since);
  const auto rank = [](const auto& share) { return std::pair{-share.second, share.first}; };
  const auto& [total, time] = *std::ranges::min_element(stretch.shares, {}, rank);
  const FoundStep& largest = totals_[total].longest;
  Step step = written_out(largest.kind, stretch.begin, stretch.end, largest.link, latest);
  step.count = stretch.count;
  step.detail = fmt::format("{}{}{} of {} merged steps", step.detail, step.detail.empty() ? "" : ", ",
                            format_duration(time), format_count(stretch.count));
  return step;
}

CriticalPath PathBuilder::finish(bool has_ended) && {
  if (last_ && !(has_ended && last_->is_after_history)) keep(*last_);
  CriticalPath path;
  for (const Stretch& stretch : stretches_) path.steps.push_back(step_of(stretch));
  for (const auto& [longest, time] : totals_)
    path.totals.push_back(
        {written_out(longest.kind, longest.begin, longest.end, longest.link, longest.asleep_since), time});
  path.links = std::move(links_);
  return path;
}

}  // namespace tracebraid::kernel
