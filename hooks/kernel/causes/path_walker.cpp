#include "hooks/kernel/causes/path_walker.hpp"

#include <algorithm>

namespace tracebraid::kernel {

void PathWalker::walk(OpenPath& path, Time until) {
  path_ = &path;
  pieces_.assign(1, {path.thread, path.range.begin, std::min(path.range.end, until), 0, latest, 0});
  while (!pieces_.empty()) {
    if (pieces_.back().begin >= pieces_.back().end) {
      pieces_.pop_back();
    } else if (!take_step()) {
      return;
    }
  }
}

/// Takes the first part of the top piece: up to the end of what its thread was then doing.
bool PathWalker::take_step() {
  Piece part = pieces_.back();
  const auto take_until = [&](Time time) { pieces_.back().begin = part.end = std::min(part.end, time); };
  const Thread& thread = *part.thread;
  if (part.begin < thread.born) {
    const History::Member* const child = history_->member(thread.index);
    if (child == nullptr && pending_ == Pending::records) return false;
    take_until(thread.born);
    hand_over(part, child != nullptr ? child->creator : no_thread, thread.born);
    return true;
  }

  const auto statuses = history_->after(statuses_of(thread.index), part.begin);
  if (statuses.empty() && pending_ == Pending::records) return false;
  if (statuses.empty() || statuses.front().begin > part.begin) {
    take_until(statuses.empty() ? latest : statuses.front().begin);
    add(part, {}, statuses.empty() && part.depth == 0);
    return true;
  }

  const History::Record& status = statuses.front();
  if (status.is_cut_short && pending_ != Pending::nothing) return false;
  // What remains of a sleep after its waker has acted is the flight of a packet.
  const bool is_wakers = status.other != no_thread && part.begin < status.other_acted_at;
  take_until(is_wakers ? std::min(status.other_acted_at, status.end) : status.end);
  if (status.activity == StepActivity::runnable) return add_wait(part, status);
  if (status.activity == StepActivity::running) {
    add_run(part);
  } else if (is_wakers) {
    hand_over(part, status.other, status.other_acted_at);
  } else {
    add(part, {.activity = status.activity, .detail = status.detail}, false, status.asleep_since);
  }
  return true;
}

void PathWalker::hand_over(const Piece& part, ThreadIndex to, Time acts_at) {
  const History::Member* const waker = history_->member(to);
  // Only a damaged trace has a thread wake another while it sleeps, or wake-ups that form a loop.
  if (waker == nullptr || acts_at > part.acts_at || part.depth >= history_->thread_count()) return add(part, {});
  const Thread* const thread = threads_->of(waker->thread);
  const std::size_t link = sink_->link_to(path_->owner, *thread, part.link);
  pieces_.push_back({thread, part.begin, part.end, link, acts_at, part.depth + 1});
}

void PathWalker::add_run(Piece part) {
  const Time end = part.end;
  const auto add_until = [&](Time time, const StepKind& kind) {
    part.end = std::clamp(time, part.begin, end);
    add(part, kind);
    part.begin = part.end;
  };
  for (const History::Record& interrupt : history_->after(interrupts_of(part.thread->index), part.begin)) {
    if (interrupt.begin >= end) break;
    add_until(interrupt.begin, {.activity = StepActivity::running});
    add_until(interrupt.end, {.activity = StepActivity::interrupted, .detail = interrupt.detail});
  }
  add_until(end, {.activity = StepActivity::running});
}

bool PathWalker::add_wait(Piece part, const History::Record& wait) {
  const Time end = part.end;
  const auto add_until = [&](Time time, const Thread* holder, std::optional<int> priority) {
    part.end = std::clamp(time, part.begin, end);
    add(part, {nullptr, StepActivity::runnable, wait.detail, holder, wait.priority, priority});
    part.begin = part.end;
  };
  if (const auto cpu = wait.detail.cpu) {
    const auto slices = history_->after(holders_of(*part.thread->machine, *cpu), part.begin);
    // A thread that was moved may run before the holder of its first CPU leaves that.
    if (pending_ == Pending::records && (slices.empty() || slices.back().end < end)) return false;
    for (const History::Record& one : slices) {
      if (one.begin >= end) break;
      add_until(one.begin, nullptr, {});
      add_until(one.end, threads_->of(history_->member(one.other)->thread), one.priority);
    }
  }
  add_until(end, nullptr, {});
  return true;
}

void PathWalker::add(const Piece& part, StepKind kind, bool is_after_history, Time asleep_since) {
  if (part.begin >= part.end) return;
  kind.thread = part.thread;
  sink_->add(path_->owner, {part.begin, part.end, kind, part.link, is_after_history, asleep_since});
  path_->range.begin = part.end;
}

}  // namespace tracebraid::kernel
