#include "hooks/kernel/history.hpp"

#include <algorithm>
#include <tuple>

namespace tracebraid::kernel {
namespace {

auto identity(const History::Entry& entry) {
  return std::tuple{entry.thread->tid, entry.thread->index, entry.activity.mode,
                    entry.activity.name != nullptr ? entry.activity.name->index + 1 : 0};
}

/// Appends one entry for each thread and activity in `group`, each spanning the whole group.
void add_up(std::span<History::Entry> group, std::vector<History::Entry>& sums) {
  const Time begin = group.front().begin;
  const Time end = group.back().end;
  std::ranges::sort(group, {}, identity);
  for (const History::Entry& entry : group) {
    if (&entry == group.data() || identity(entry) != identity(sums.back()))
      sums.push_back({entry.thread, entry.activity, begin, end, Time{}});
    sums.back().held += entry.held;
  }
}

}  // namespace

void History::compact(std::span<const Time> open_waits) {
  const Time oldest = open_waits.empty() ? latest : open_waits.front();
  std::erase_if(entries_, [oldest](const Entry& entry) { return entry.end <= oldest; });
  if (entries_.size() > kept_whole) add_up_old(open_waits);
  due_at_ = (2 * (entries_.size() + open_waits.size())) + least_due;
}

void History::add_up_old(std::span<const Time> open_waits) {
  const auto recent = entries_.end() - std::ptrdiff_t{kept_whole};
  std::vector<Entry> compacted;
  for (auto first = entries_.begin(); first != recent;) {
    const auto next_wait = std::ranges::upper_bound(open_waits, first->begin);
    const Time bound = next_wait == open_waits.end() ? latest : *next_wait;
    const auto last = std::find_if(first + 1, recent, [bound](const Entry& entry) { return entry.end > bound; });
    add_up({first, last}, compacted);
    first = last;
  }
  compacted.insert(compacted.end(), recent, entries_.end());
  entries_ = std::move(compacted);
}

std::vector<History::Entry> History::since(Time time) const {
  std::vector<Entry> entries{std::ranges::upper_bound(entries_, time, {}, &Entry::end), entries_.end()};
  for (Entry& entry : entries) {
    entry.begin = std::max(entry.begin, time);
    entry.held = std::min(entry.held, entry.end - entry.begin);
  }
  return entries;
}

std::optional<History::Entry> History::longest(std::vector<Entry> entries) {
  if (entries.empty()) return std::nullopt;
  std::vector<Entry> sums;
  add_up(entries, sums);
  return *std::ranges::max_element(sums, {}, &Entry::held);
}

}  // namespace tracebraid::kernel
