#include "hooks/kernel/state/bursts.hpp"

#include <algorithm>

namespace tracebraid::kernel {

Bursts::Bursts(KernelState& state, Calls& calls, Interrupts& interrupts, Reporter& reporter, const Bindings& bindings)
    : state_{&state}, calls_{&calls}, interrupts_{&interrupts}, reporter_{&reporter} {
  for (const Bindings::Source& source : bindings.sources) {
    cursors_.push_back({nullptr, static_cast<std::uint32_t>(cursors_.size()), source.cpu, source.main,
                        source.machine != nullptr && source.machine->has_several_channels});
  }
}

void Bursts::set_in_order(bool is_in_order) {
  is_in_order_ = is_in_order;
  next_crossing_ = {};
  for (Cursor* cursor : open_)
    cursor->limit = is_in_order ? cursor->next_local : cursor->rows->shared[cursor->next_shared].locals_before;
  reconsider();
}

void Bursts::open(Cursor& cursor, const Rows& rows) {
  cursor.rows = &rows;
  open_.push_back(&cursor);
}

void Bursts::reach_shared_row(Cursor& cursor, Moment now) {
  if (next_crossing_ <= now) follow_crossings(now);
  if (cursor.main != none) follow_before(cursors_[cursor.main], now);
  follow_until(cursor, cursor.rows->shared[cursor.next_shared].locals_before);
}

void Bursts::pass_shared_row(Cursor& cursor, bool counts) {
  const Rows& rows = *cursor.rows;
  cursor.own = state_->cpus[cursor.cpu].own;
  cursor.own_tid = state_->cpus[cursor.cpu].own_tid;
  cursor.limit = cursor.next_local;
  cursor.none_before = Time::min();
  if (rows.shared[cursor.next_shared].has_local) {
    find_crossing(cursor);
    counts ? pass_local_event(cursor, true) : skip_local_event(cursor);
  }
  if (cursor.main != none && cursors_[cursor.main].rows != nullptr) find_crossing(cursors_[cursor.main]);

  if (++cursor.next_shared == rows.shared.size()) {
    cursor = {nullptr, cursor.rank, cursor.cpu, cursor.main, cursor.is_eager};
    std::erase(open_, &cursor);
    return;
  }
  cursor.next_pick = rows.picked[cursor.next_shared];
  if (!is_in_order_) cursor.limit = rows.shared[cursor.next_shared].locals_before;
  find_crossing(cursor);
}

void Bursts::skip_local_event(Cursor& cursor) {
  cursor.next_local = ++cursor.limit;
  find_crossing(cursor);
}

bool Bursts::is_irregular(const Cursor& cursor) const {
  const Cpu& cpu = state_->cpus[cursor.cpu];
  const Task* const current = state_->current_on(cpu);
  return !cpu.is_real || (cursor.own != none && cursor.own != cpu.current) ||
         (current != nullptr && current->cpus_held > 1);
}

void Bursts::find_crossing(Cursor& cursor) {
  cursor.crossing = none;
  cursor.crosses_at = {};
  if (cursor.is_eager || cursor.rows->locals.empty()) return;
  const Cpu& cpu = state_->cpus[cursor.cpu];
  const Task* const current = state_->current_on(cpu);
  if (is_irregular(cursor)) {
    cursor.crossing = cursor.next_local;
  } else if (current != nullptr && current->files != none && state_->tables[current->files].users > 1) {
    const std::vector<std::uint32_t>& changes = cursor.rows->file_changes;
    while (cursor.next_change < changes.size() && changes[cursor.next_change] < cursor.next_local) ++cursor.next_change;
    if (cursor.next_change < changes.size()) cursor.crossing = changes[cursor.next_change];
  }
  if (cursor.crossing >= cursor.limit) return;
  cursor.crosses_at = {cursor.rows->times[cursor.crossing], cursor.rank};
  next_crossing_ = std::min(next_crossing_, cursor.crosses_at);
}

void Bursts::reconsider() {
  for (Cursor* cursor : open_) {
    if (cursor->cpu != none) find_crossing(*cursor);
  }
}

void Bursts::reconsider(const Cpu& cpu) {
  for (Cursor* cursor : open_) {
    if (cursor->cpu == cpu.place) find_crossing(*cursor);
  }
}

void Bursts::follow_crossings(Moment now) {
  while (true) {
    const auto first = std::ranges::min_element(open_, {}, &Cursor::crosses_at);
    next_crossing_ = first != open_.end() ? (*first)->crosses_at : Moment{};
    if (next_crossing_ > now) return;
    cross(**first);
  }
}

void Bursts::cross(Cursor& cursor) {
  const Moment now{cursor.rows->times[cursor.crossing], cursor.rank};
  const Cpu& cpu = state_->cpus[cursor.cpu];
  const auto table_on = [this](const Cpu& one) {
    return one.current != none ? state_->tasks[one.current].files : none;
  };
  const bool concerns_all = is_irregular(cursor);
  for (Cursor* other : open_) {
    if (other != &cursor && other->next_local != other->limit &&
        (concerns_all || table_on(state_->cpus[other->cpu]) == table_on(cpu)))
      follow_before(*other, now);
  }
  follow_until(cursor, cursor.crossing + 1);
  find_crossing(cursor);
}

void Bursts::settle(Moment now) {
  if (!is_in_order_ && next_crossing_ <= now) follow_crossings(now);
  for (Cursor* cursor : open_) follow_before(*cursor, now);
}

void Bursts::follow_before(Cursor& cursor, Moment now) {
  if (is_in_order_ || cursor.next_local == cursor.limit) return follow_until(cursor, cursor.limit);
  if (now.time < cursor.none_before) return;
  const Time* const times = cursor.rows->times.data();
  const auto is_before = [&](Time time) { return Moment{time, cursor.rank} < now; };
  const Time* const end = std::partition_point(times + cursor.next_local, times + cursor.limit, is_before);
  cursor.none_before = end != times + cursor.limit ? *end : Time::min();
  follow_until(cursor, static_cast<std::uint32_t>(end - times));
}

// All rules of local events are inlined here, which keeps the site in registers.
[[gnu::flatten]] void Bursts::follow_rows(Cursor& cursor, std::uint32_t end) {
  const Rows& rows = *cursor.rows;
  const Time* const times = rows.times.data();
  const std::int32_t* const values = rows.values.data();
  state_->cpus[cursor.cpu].own = cursor.own;
  state_->cpus[cursor.cpu].own_tid = cursor.own_tid;
  const Site site{*state_, state_->cpus[cursor.cpu]};
  const LocalRow* row = &rows.locals[cursor.row];
  for (std::uint32_t next = std::exchange(cursor.next_local, end); next < end;) {
    while (row->end <= next) ++row;
    __builtin_prefetch(row + 32);
    __builtin_prefetch(times + next + 64);
    __builtin_prefetch(values + next + 128);
    if (row->details != LocalRow::no_details) __builtin_prefetch(rows.details.data() + row->details + 12);
    // In a row of pairs, an even number of events is left before each entry.
    const bool is_entry = (row->end - next) % 2 == 0;
    const std::span<const Time> pairs{times + next, is_entry ? (std::min(row->end, end) - next) & ~1U : 0};
    const LocalEvent event{rows, *row, times[next], values[next], row->end - next - 1};
    std::size_t count = site.cpu.losses.may_hide(event.time) ? 1 : 0;
    if (count == 0 && !pairs.empty()) count = follow_pairs(site, event, pairs, values + next);
    if (count == 0) follow_event(site, event, is_entry);
    next += static_cast<std::uint32_t>(std::max<std::size_t>(count, 1));
  }
  cursor.row = static_cast<std::uint32_t>(row - rows.locals.data());
  calls_->end_burst();
}

std::size_t Bursts::follow_pairs(const Site& site, const LocalEvent& entry, std::span<const Time> times,
                                 const std::int32_t* values) {
  const bool is_heard = reporter_->is_on && times.back() >= reporter_->range.begin;
  if (entry.row.kind == LocalRow::Kind::calls) {
    if (is_heard) return calls_->report_alike(site, entry, times, values);
    Calls::pass_over(site, times.back());
    return times.size();
  }
  // An entry replaces an open interrupt of its number, so with any open, even a pair may leave a mark.
  if (is_heard || !site.cpu.interrupts.empty()) return 0;
  site.cpu.activity_since = std::max(site.cpu.activity_since, times.back());
  return times.size();
}

void Bursts::follow_event(const Site& site, const LocalEvent& event, bool is_entry) {
  using enum LocalRow::Kind;
  LocalRow::Kind kind = event.row.kind;
  if (kind == calls) kind = is_entry ? call_entry : call_exit;
  if (kind == interrupt) kind = is_entry ? interrupt_entry : interrupt_exit;
  switch (kind) {
    case call_entry:
      return calls_->enter(site, event);
    case call_exit:
      return calls_->leave(site, event);
    case interrupt_entry:
      return interrupts_->enter(site, event);
    case interrupt_exit:
      return interrupts_->leave(site, event);
    case trap_entry:
    case trap_exit:
      return calls_->trap(site, event);
    case calls:
    case interrupt:
    case nothing:
      return;
  }
}

}  // namespace tracebraid::kernel
