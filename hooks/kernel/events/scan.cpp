#include "hooks/kernel/events/scan.hpp"

#include <algorithm>
#include <bit>

namespace tracebraid::kernel {
namespace {

using Role = Scanner::Role;

Role role_for(const Binding& binding, const Bindings& bindings, Follow topics) {
  const Role otherwise = binding.has_tid ? Role::names_thread : Role::ignored;
  if (binding.variants != nullptr) return Role::shared;
  if (binding.topic == Follow::nothing || !includes(topics, binding.topic)) return otherwise;
  const auto is = [&binding](auto... facts) { return ((binding.fact == facts) || ...); };
  using enum Fact;
  if (is(syscall_entry, syscall_exit)) return is(syscall_entry) ? Role::call_entry : Role::call_exit;
  if (is(interrupt_entry, interrupt_exit, trap_entry, trap_exit)) return Role::interrupt_or_trap;
  // A timer matters only to wake-ups. In another tracefile than those, it cannot wait for the next.
  const bool can_wait = is(timer_entry, timer_exit) && !bindings.machine(binding.machine).has_several_tracefiles;
  return can_wait ? Role::timer : Role::shared;
}

/// Other cores have read the rows that a column held. Taking their memory back in one sweep, rather than a cache line
/// at a time as it is written again, takes a tenth off a pass where cores share no cache.
void claim(auto& column, std::size_t count) {
  if (count != 0) std::memset(static_cast<void*>(column.data()), 0, count * sizeof column[0]);
}

}  // namespace

/// The scan of one block.
///
/// Besides the events that other CPUs can notice, it gives a shared row to each event at which the follower must stop
/// anyway: the block's first and last that matter, the first after a loss, and any that names a new thread as its own.
class BlockScan {
 public:
  BlockScan(const Scanner& scanner, const DecodedBlock& block, Rows& rows)
      : scanner_{&scanner},
        bindings_{scanner.bindings_},
        events_{block.events},
        source_{&bindings_->sources[events_[0].tracefile_rank()]},
        machine_{source_->machine},
        rows_{&rows},
        times_{rows.times.data()},
        values_{rows.values.data()},
        follows_files_{includes(scanner.topics_, Follow::files)},
        follows_arguments_{includes(scanner.topics_, Follow::arguments)},
        // Where local events cannot be put in order by their times, or lie among those of another tracefile.
        stops_at_each_{block.steps_back || source_->cpu == Bindings::none || source_->main != Bindings::none ||
                       (machine_->has_several_channels && machine_->has_tids)},
        ignores_doubles_{machine_->may_double_calls && (machine_->has_raw_calls || has_raw_call())} {
    for (const Gap& gap : block.gaps) stops_.push_back(gap.end);
    if (source_->cpu == Bindings::none) return;
    const auto& ends = bindings_->cpus[source_->cpu].loss_ends;
    stops_.insert(stops_.end(), std::ranges::upper_bound(ends, events_[0].time()),
                  std::ranges::upper_bound(ends, std::max(events_[0].time(), events_[events_.size() - 1].time())));
    std::ranges::sort(stops_, std::greater{});
  }

  [[gnu::flatten]] void run() {
    std::uint32_t next = 0;
    while (next < events_.size() && events_[next].time() < scanner_->resume_) ++next;
    const Batch events = events_;
    const Role* const roles = scanner_->roles_.data();
    for (; next < events.size(); ++next) {
      if (const Role role = roles[events[next].type_index()]; role != Role::ignored) next = read(next, role);
    }
    rows_->seen_facts = seen_facts_;
    if (last_ != Bindings::none && (rows_->picked.empty() || rows_->picked.back() < last_)) {
      const bool is_local = scanner_->is_local(events_[last_].type_index());
      add_shared(last_, is_local).locals_before -= static_cast<std::uint32_t>(is_local);
    }
  }

 private:
  /// Returns the place of the last event that it has taken.
  std::uint32_t read(std::uint32_t place, Role role) {
    const Event event = events_[place];
    const Binding& binding = bindings_->by_type[event.type_index()];
    const Id tid = binding.has_tid ? own_tid(event, binding) : no_id;
    if (role == Role::shared || tid != tid_ || event.time() >= next_stop_) stop_at(place, binding, role, tid);
    if (role < Role::timer) return place;
    if (role == Role::timer) {
      is_in_timer_ = binding.fact == Fact::timer_entry && binding.has_exit;
    } else if (role == Role::interrupt_or_trap) {
      add_interrupt_or_trap(event, binding);
    } else if (binding.form == CallForm::double_of_raw && ignores_doubles_) {
      add_row(event, LocalRow::Kind::nothing, 0);
    } else if (role == Role::call_entry) {
      add_call_entry(place, binding);
    } else if (add_call_exit(event, binding) &&
               scanner_->role_of(events_[place - 1].type_index()) == Role::call_entry) {
      const bool has_numbers = bindings_->by_type[events_[place - 1].type_index()].numbers != nullptr;
      const bool has_ids = machine_->has_tids || has_numbers || binding.numbers != nullptr;
      place = has_ids ? add_repeats<true>(place) : add_repeats<false>(place);
    }
    seen_facts_ |= 1U << static_cast<unsigned>(binding.fact);
    return last_ = place;
  }

  /// Adds to the latest row the calls that repeat the one which ends at `place`. Most calls of a large trace are such.
  /// Returns the place of the last exit.
  template <bool HasIds>
  [[gnu::noinline, gnu::flatten]] std::uint32_t add_repeats(std::uint32_t place) {
    // In copies, which the compiler need not reload after each store.
    const Batch events = events_;
    const auto is_like = [&events](std::uint32_t one, std::uint32_t model) {
      return events[one].type_index() == events[model].type_index() &&
             events[one].is_selected() == events[model].is_selected();
    };
    const std::uint32_t model = place;
    if (place + 2 >= events.size() || !is_like(place + 1, model - 1)) return place;
    const Binding& entering = bindings_->by_type[events[model - 1].type_index()];
    const Binding& leaving = bindings_->by_type[events[model].type_index()];
    const auto ids_at = [&](std::uint32_t exit) {
      const auto id = [&](std::uint32_t at, const BoundInteger& field) { return events[at][field].value_or(-1); };
      return std::tuple{id(exit - 1, entering.id), id(exit, leaving.id), id(exit - 1, entering.tid),
                        id(exit, leaving.tid)};
    };
    const auto ids = HasIds ? ids_at(model) : decltype(ids_at(model)){};
    const Time next_stop = next_stop_;
    const bool follows_arguments = follows_arguments_;
    const bool has_result = rows_->locals.back().has_value;
    const std::int32_t argument = values_[count_ - 2];
    Time* time = times_ + count_;
    std::int32_t* value = values_ + count_;
    for (; place + 2 < events.size() && is_like(place + 1, model - 1) && is_like(place + 2, model); place += 2) {
      const Event entry = events[place + 1];
      const Event exit = events[place + 2];
      const auto result = leaving.result_of(exit);
      if (exit.time() >= next_stop || static_cast<std::int32_t>(entry[entering.value].value_or(-1)) != argument ||
          result.has_value() != has_result || !std::in_range<std::int32_t>(result.value_or(0)) ||
          (HasIds && ids_at(place + 2) != ids))
        break;
      if (follows_arguments) add_arguments(events[place + 1], *entering.arguments, rows_->locals.back());
      *time++ = entry.time();
      *time++ = exit.time();
      *value++ = argument;
      *value++ = static_cast<std::int32_t>(result.value_or(0));
    }
    rows_->locals.back().end = count_ = static_cast<std::uint32_t>(time - times_);
    return place;
  }

  [[nodiscard]] bool has_raw_call() const {
    for (std::size_t place = 0; place < events_.size(); ++place) {
      if (bindings_->by_type[events_[place].type_index()].form == CallForm::raw) return true;
    }
    return false;
  }

  SharedRow& add_shared(std::uint32_t place, bool has_local) {
    rows_->picked.push_back(place);
    SharedRow& row = rows_->shared.emplace_back();
    row.locals_before = count_;
    row.own_tid = tid_;
    row.has_local = has_local;
    row.is_in_timer = std::exchange(is_in_timer_, std::nullopt);
    return row;
  }

  [[gnu::noinline]] void stop_at(std::uint32_t place, const Binding& binding, Role role, Id tid) {
    const Event event = events_[place];
    for (; !stops_.empty() && stops_.back() <= event.time(); stops_.pop_back()) is_in_timer_ = false;
    // Where only some threads are recorded, the first event that shows a thread's own work is news.
    const bool awaits_work =
        machine_->coverage.some_threads && machine_->has_tids && (role == Role::shared || !binding.shows_own_work);
    next_stop_ = stops_at_each_ || awaits_work ? earliest : stops_.empty() ? Time::max() : stops_.back();
    if (binding.family == Family::timer) is_in_timer_ = binding.fact == Fact::timer_entry && binding.has_exit;
    tid_ = tid;

    SharedRow& row = add_shared(place, role >= Role::call_entry);
    row.shows_own_work = binding.shows_own_work;
    if (source_->cpu == Bindings::none) {
      const std::int64_t cpu = event[bindings_->payload_cpu].value_or(-1);
      row.has_cpu = std::in_range<std::uint16_t>(cpu);
      row.cpu = static_cast<std::uint16_t>(cpu);
    }
    const Binding* const chosen = role == Role::shared ? bindings_->variant_of(event, binding) : nullptr;
    if (chosen == nullptr || !includes(scanner_->topics_, chosen->topic)) return;
    seen_facts_ |= 1U << static_cast<unsigned>(chosen->fact);
    read_shared_row(event, *chosen, *bindings_, *rows_, row);
    if (const auto* const change = std::get_if<SwitchRow>(&row.what); change != nullptr && binding.has_tid)
      tid_ = change->next.tid;
  }

  void add_event(const Event& event, std::int64_t value) {
    times_[count_] = event.time();
    values_[count_++] = static_cast<std::int32_t>(value);
  }

  LocalRow& add_row(const Event& event, LocalRow::Kind kind, std::int64_t value, bool has_value = false) {
    add_event(event, value);
    LocalRow& row = rows_->locals.emplace_back();
    row.end = count_;
    row.details = LocalRow::no_details;
    row.kind = kind;
    row.is_selected = event.is_selected();
    row.has_value = has_value;
    return row;
  }

  /// The latest row, if it is of this kind.
  [[nodiscard]] LocalRow* latest(LocalRow::Kind kind) const {
    return !rows_->locals.empty() && rows_->locals.back().kind == kind ? &rows_->locals.back() : nullptr;
  }

  /// Makes an entry's row one of both it and its exit.
  void pair(LocalRow& row, LocalRow::Kind kind, const Event& exit, std::optional<std::int64_t> value) {
    add_event(exit, value.value_or(0));
    row.end = count_;
    row.kind = kind;
    row.is_selected = exit.is_selected();
    row.has_value = value.has_value();
  }

  CallDetails& add_details(LocalRow& row) {
    row.details = static_cast<std::uint32_t>(rows_->details.size());
    return rows_->details.emplace_back();
  }

  void add_call_entry(std::uint32_t place, const Binding& binding) {
    const Event event = events_[place];
    LocalRow& row = add_row(event, LocalRow::Kind::call_entry, event[binding.value].value_or(-1));
    const CallKind* const call = row.call = binding.call_of(event);
    if (follows_arguments_) add_arguments(event, *binding.arguments, row);
    if (call != nullptr && (call->is_special || (call->needs_files && follows_files_)))
      add_entry_details(events_[place], binding, row);
  }

  void add_entry_details(const Event& event, const Binding& binding, LocalRow& row) {
    if (row.call->closes && follows_files_) rows_->file_changes.push_back(count_ - 1);
    CallDetails& details = add_details(row);
    const CallFields* const fields = binding.call_fields;
    if (fields == nullptr) return;
    for (std::size_t place = 0; place < details.values.size(); ++place)
      details.values[place] = event[fields->values[place]].value_or(-1);
    if (const auto path = follows_files_ ? event[fields->path] : std::nullopt) details.path = rows_->keep(*path);
  }

  void add_arguments(const Event entry, const ArgumentFields& fields, LocalRow& row) {
    auto& all = rows_->arguments;
    for (const BoundInteger& field : fields.bound) all.push_back(entry[field].value_or(0));
    all.push_back(std::bit_cast<std::intptr_t>(&fields));
    row.arguments = static_cast<std::uint32_t>(all.size());
  }

  /// Since the latest local event. An exit that names no call may then end another thread's, of another name.
  [[nodiscard]] bool may_have_switched() const {
    return machine_->has_several_tracefiles || (!rows_->shared.empty() && rows_->shared.back().locals_before == count_);
  }

  /// Returns whether it ends a plain call whose entry is the local event before.
  bool add_call_exit(const Event& event, const Binding& binding) {
    const CallKind* const call = binding.call_of(event);
    const auto result = binding.result_of(event);
    const bool is_small = std::in_range<std::int32_t>(result.value_or(0));
    LocalRow* const entry = latest(LocalRow::Kind::call_entry);
    if (entry != nullptr && entry->call != nullptr &&
        (call == entry->call || (call == nullptr && !may_have_switched())) && is_small &&
        entry->details == LocalRow::no_details) {
      pair(*entry, LocalRow::Kind::calls, event, result);
      return true;
    }

    LocalRow& row = add_row(event, LocalRow::Kind::call_exit, result.value_or(0), result.has_value());
    row.call = call;
    // An exit without a real name ends whatever call its thread is in.
    if (follows_files_ && (call == nullptr || call->binds || !call->names[0]->is_real))
      rows_->file_changes.push_back(count_ - 1);
    const CallFields* const fields = binding.call_fields;
    if (is_small && fields == nullptr) return false;
    CallDetails& details = add_details(row);
    details.values[0] = result.value_or(0);
    for (std::size_t end = 0; fields != nullptr && end < 2; ++end)
      details.values[1 + end] = event[fields->values[end]].value_or(-1);
    return false;
  }

  void add_interrupt_or_trap(const Event& event, const Binding& binding) {
    using enum LocalRow::Kind;
    if (binding.fact == Fact::trap_entry || binding.fact == Fact::trap_exit) {
      add_row(event, binding.fact == Fact::trap_entry ? trap_entry : trap_exit, 0);
      return;
    }
    const bool is_entry = binding.fact == Fact::interrupt_entry;
    const auto number = event[binding.id];
    LocalRow* const entry = is_entry ? nullptr : latest(interrupt_entry);
    if (entry != nullptr && entry->family == binding.family &&
        number.value_or(values_[count_ - 1]) == values_[count_ - 1])
      return pair(*entry, interrupt, event, number);

    LocalRow& row = add_row(event, is_entry ? interrupt_entry : interrupt_exit, number.value_or(0), number.has_value());
    row.family = binding.family;
    if (!is_entry || !binding.has_exit) return;
    row.interrupt = bindings_->interrupt_name(Event{event}, binding, values_[count_ - 1]);
    rows_->shows_interrupts = true;
  }

  const Scanner* scanner_;
  Bindings* bindings_;
  Batch events_;
  const Bindings::Source* source_;
  const MachineBinding* machine_;
  Rows* rows_;
  Time* times_;
  std::int32_t* values_;
  bool follows_files_, follows_arguments_, stops_at_each_, ignores_doubles_;

  std::vector<Time> stops_;    ///< The ends of losses, the latest first.
  Time next_stop_ = earliest;  ///< The next event from this time on gets a shared row.
  Id tid_ = no_id;
  std::optional<bool> is_in_timer_;
  std::uint32_t seen_facts_ = 0;
  std::uint32_t count_ = 0;              ///< Of the local events.
  std::uint32_t last_ = Bindings::none;  ///< The latest event that is a timer's, or has a local row.
};

void LocalEvent::read_arguments(Arguments& arguments) const {
  const std::int64_t* const last = &rows.arguments[row.arguments - 1];
  const ArgumentFields& fields = *std::bit_cast<const ArgumentFields*>(static_cast<std::intptr_t>(*last));
  const std::size_t count = fields.bound.size();
  const std::int64_t* const first = last - count - (later_events / 2 * (count + 1));
  __builtin_prefetch(first + 128);
  for (std::size_t place = 0; place < Arguments::most; ++place)
    arguments.values[place] = place < count ? first[place] : 0;
  arguments.count = static_cast<std::uint8_t>(count);
  arguments.names = fields.has_names ? &fields.names : nullptr;
}

Scanner::Scanner(Bindings& bindings, Follow topics, Time resume)
    : bindings_{&bindings}, topics_{topics}, resume_{resume} {
  if (includes(topics, Follow::arguments)) bindings.bind_arguments();
  for (const Binding& binding : bindings.by_type) roles_.push_back(role_for(binding, bindings, topics));
}

void Scanner::scan(const DecodedBlock& block, Rows& rows) const {
  const std::size_t local_events = rows.locals.empty() ? 0 : rows.locals.back().end;
  claim(rows.times, local_events);
  claim(rows.values, local_events);
  const auto empty = [](auto&... columns) { ((claim(columns, columns.size()), columns.clear()), ...); };
  empty(rows.picked, rows.shared, rows.locals, rows.file_changes, rows.details, rows.arguments, rows.text);
  rows.seen_facts = 0;
  rows.shows_interrupts = false;
  if (bindings_->sources[block.events[0].tracefile_rank()].machine == nullptr) return;
  if (rows.times.size() < block.events.size()) {
    rows.times.clear();
    rows.values.clear();
    rows.times.resize(block.events.size() * 3 / 2);
    rows.values.resize(rows.times.size());
  }
  BlockScan{*this, block, rows}.run();
}

}  // namespace tracebraid::kernel
