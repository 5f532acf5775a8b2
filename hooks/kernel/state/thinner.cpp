#include "hooks/kernel/state/thinner.hpp"

#include <algorithm>
#include <cstring>

namespace tracebraid::kernel {

Thinner::Thinner(const Bindings& bindings, Follow topics)
    : bindings_{&bindings}, topics_{topics}, runs_(bindings.cpus.size()), raw_numbers_(bindings.machines.size()) {
  for (const Binding& binding : bindings.by_type) rules_.push_back(rule_for(binding));
}

inline Effect Thinner::followed(const SyscallName* name) const {
  if (name == nullptr || name->effect == Effect::futex) return Effect::none;
  return concerns_files(name->effect) && !includes(topics_, Follow::files) ? Effect::none : name->effect;
}

Thinner::Rule Thinner::rule_for(const Binding& binding) const {
  using enum Fact;
  if (binding.topic == Follow::nothing || !includes(topics_, binding.topic))
    return binding.has_tid ? Rule::tid_only : Rule::ignore;
  if (binding.needs_care) return Rule::end_all_runs;
  switch (binding.fact) {
    case syscall_entry:
    case syscall_exit: {
      if (binding.form == CallForm::raw) return Rule::raw_call;
      if (binding.call == nullptr || binding.form != CallForm::named) return Rule::call;
      // An exit that names a deferred call ends it even where files are not followed.
      const bool is_simple =
          binding.fact == syscall_exit ? !is_deferred(binding.call->effect) : followed(binding.call) == Effect::none;
      const bool only_reads = binding.call->effect == Effect::read || binding.call->effect == Effect::write;
      return (is_simple || only_reads) && !binding.has_tid ? Rule::plain_call : Rule::call;
    }
    case interrupt_entry:
    case interrupt_exit:
    case timer_entry:
    case timer_exit:
      return Rule::interrupt;
    case wakeup:
    case migration:
    case block_issue:
    case block_complete:
    case new_task:
    case exit:
    case rename:
      return Rule::keep;
    case context_switch:
    case trap_entry:
    case trap_exit:
      return Rule::end_run;
    default:
      return Rule::end_all_runs;
  }
}

[[gnu::always_inline]] inline Thinner::Run& Thinner::run_of(std::uint32_t cpu) {
  Run& run = runs_[cpu];
  if (!run.is_open) [[unlikely]] {
    run.is_open = true;
    open_runs_.push_back(&run);
  }
  return run;
}

void Thinner::end_run(Run& run) {
  for (Index* first : {&run.first_naming, &run.first_working}) {
    if (*first != never) keeps_[*first] = 1;
    *first = never;
  }
  run.call_is_dead = false;
  run.deferred_written_at = never;
  run.closed = 0;
  run.dead_interrupts = {};
}

void Thinner::end_all_runs() {
  for (Run* run : open_runs_) {
    end_run(*run);
    run->is_open = false;
  }
  open_runs_.clear();
}

[[gnu::always_inline]] inline void Thinner::name_thread(Run& run, const Event& event, const Binding& binding,
                                                        Index index) {
  const std::int64_t tid = binding.has_tid ? event[binding.tid].value_or(-1) : -1;
  if (tid != run.tid) [[unlikely]] {
    end_run(run);
    run.tid = tid;
  }
  if (binding.has_tid) run.first_naming = index;
  if (binding.shows_own_work) run.first_working = index;
}

bool Thinner::is_dead(const Run& run, std::int64_t descriptor) const {
  const auto number = static_cast<std::uint64_t>(descriptor);
  return number < tracked_descriptors && (run.closed >> number & 1U) != 0 && run.closed_at[number] < read_at_[number];
}

void Thinner::read(std::int64_t descriptor, Index index) {
  if (static_cast<std::uint64_t>(descriptor) < tracked_descriptors) read_at_[descriptor] = index;
}

[[gnu::always_inline]] inline bool Thinner::keeps_entry(Run& run, Effect effect, const Event& event,
                                                        const Binding& binding, Index index) {
  bool is_kept = !std::exchange(run.call_is_dead, true);
  if (effect == Effect::close) {
    const std::int64_t descriptor = first_descriptor(event, binding);
    is_kept |= !is_dead(run, descriptor);
    if (const auto number = static_cast<std::uint64_t>(descriptor); is_kept && number < tracked_descriptors) {
      run.closed |= std::uint64_t{1} << number;
      run.closed_at[number] = index;
    }
    return is_kept;
  }
  if (is_deferred(effect)) {
    is_kept |= run.deferred_written_at >= deferred_read_at_;
    if (is_kept) run.deferred_written_at = index;
  }
  if (!is_kept) return false;
  if (effect == Effect::copy || effect == Effect::send_file) {
    read_at_.fill(index);
  } else if (effect != Effect::none && effect != Effect::open) {
    read(first_descriptor(event, binding), index);
  }
  return true;
}

bool Thinner::keeps_deferred_exit(Run& run, Effect effect, std::int64_t result, Index index) {
  const bool binds_its_result =
      effect == Effect::open || effect == Effect::socket || effect == Effect::dup || effect == Effect::dup3;
  const bool has_effect = effect != Effect::none && result >= 0 && !(binds_its_result && is_dead(run, result));
  const bool is_kept = !std::exchange(run.call_is_dead, true) || run.deferred_written_at >= deferred_read_at_;
  if (!has_effect && !is_kept) return false;
  // It can copy the table, and then what a later `close` overwrites is another table's descriptor.
  if (effect == Effect::close_range) {
    end_all_runs();
  } else if (has_effect) {
    deferred_read_at_ = index;
  } else {
    run.deferred_written_at = index;
  }
  return true;
}

[[gnu::always_inline]] inline bool Thinner::keeps_call(Run& run, const Event& event, const Binding& binding,
                                                       Index index) {
  // Once there are raw events, the named ones are ignored. So neither kind overwrites the other.
  const bool is_double = binding.form == CallForm::double_of_raw;
  if (binding.form == CallForm::raw && !has_raw_calls_) has_raw_calls_ = true;
  if (run.is_double_of_raw != is_double || (is_double && has_raw_calls_)) [[unlikely]] {
    end_run(run);
    run.is_double_of_raw = is_double;
  }

  const bool is_entry = binding.fact == Fact::syscall_entry;
  const bool is_32_bit = binding.programs_are_32_bit;
  const SyscallName* const name = call_name(event, binding, is_32_bit);
  // An exit without a name ends whatever call its thread is in, which may have begun on any CPU. And from an exit that
  // changes the numbering on, all this is void, so `Tracker::advance` needs the whole state there.
  if (!is_entry && (name == nullptr || !name->is_real || may_change_numbering(event, binding, is_32_bit) ||
                    (name->can_show_32_bits && shows_32_bits(name, call_result(event, binding), binding)))) {
    end_all_runs();
    return true;
  }
  if (is_entry) return keeps_entry(run, followed(name), event, binding, index);
  if (!is_deferred(name->effect)) return !std::exchange(run.call_is_dead, true);
  return keeps_deferred_exit(run, followed(name), call_result(event, binding), index);
}

/// Whether it changes nothing but the `OpenCall`. Each number is examined once.
[[gnu::always_inline]] inline bool Thinner::is_plain_raw_call(const Run& run, const Event& event,
                                                              const Binding& binding) {
  const auto number = static_cast<std::uint64_t>(event[binding.id].value_or(-1));
  if (number >= raw_numbers_.front().size() || run.is_double_of_raw) return false;
  RawNumber& known = raw_numbers_[binding.machine][number];
  if (known == RawNumber::unseen) [[unlikely]] {
    const SyscallName* const name = call_name(event, binding, binding.programs_are_32_bit);
    const bool is_exec_elsewhere = call_name(event, binding, !binding.programs_are_32_bit)->effect == Effect::exec;
    const bool may_renumber = is_exec_elsewhere || name->can_show_32_bits;
    known = name->is_real && name->effect < Effect::close && !may_renumber ? RawNumber::plain : RawNumber::other;
  }
  return known == RawNumber::plain;
}

bool Thinner::keeps_interrupt(Run& run, const Event& event, const Binding& binding) {
  const Family family = binding.fields->mapping->family;
  const auto number = family == Family::timer ? 0 : event[binding.id];
  if (!number) {
    run.dead_interrupts = {};
    return true;
  }
  std::uint64_t& dead = run.dead_interrupts[static_cast<std::size_t>(family)];
  const std::uint64_t bit = std::uint64_t{1} << (*number & OpenInterrupt::slot_mask);
  if ((dead & bit) != 0) return false;
  dead |= bit;
  if (binding.fact == Fact::interrupt_entry && is_network_softirq(family, *number)) end_all_runs();
  return true;
}

[[gnu::always_inline]] inline bool Thinner::keeps(Rule rule, Run& run, const Event& event, const Binding& binding,
                                                  Index index) {
  switch (rule) {
    case Rule::plain_call:
    case Rule::raw_call:
    case Rule::call:
      return keeps_call(run, event, binding, index);
    case Rule::interrupt:
      return keeps_interrupt(run, event, binding);
    case Rule::keep:
      run.dead_interrupts = {};
      return true;
    case Rule::end_run:
      end_run(run);
      return true;
    case Rule::end_all_runs:
      end_all_runs();
      return true;
    default:
      return false;
  }
}

void Thinner::thin(std::span<const Event> events, std::vector<Event>& kept) {
  constexpr std::size_t lookahead = 24;
  keeps_.assign(events.size(), 0);
  read_at_.fill(never);
  deferred_read_at_ = never;
  has_raw_calls_ = false;
  const Binding* const by_type = bindings_->by_type.data();
  const Bindings::Source* const sources = bindings_->sources.data();
  const Rule* const rules = rules_.data();

  // Events mostly come from the same block as the one before. Guessing so spares the search for their run.
  const void* block = nullptr;
  Run* run = nullptr;
  bool steps_back = false;
  Time later = Time::max();
  for (auto index = static_cast<Index>(events.size()); index-- != 0;) {
    const Event& event = events[index];
    steps_back |= event.time() > std::exchange(later, event.time());
    const Rule rule = rules[event.type_index()];
    if (rule == Rule::ignore) continue;
    if (index >= lookahead) __builtin_prefetch(events[index - lookahead].place.fields + 8);
    if (event.place.block != block || !run->is_open) {
      const std::uint32_t cpu = sources[event.tracefile_rank()].cpu;
      if (cpu == none) [[unlikely]] {
        end_all_runs();
        keeps_[index] = 1;
        continue;
      }
      block = event.place.block;
      run = &run_of(cpu);
    }
    // This is what becomes of most events.
    if (rule == Rule::plain_call && run->call_is_dead && run->tid == -1) continue;
    const Binding& binding = by_type[event.type_index()];
    name_thread(*run, event, binding, index);
    if (rule == Rule::tid_only ||
        (rule == Rule::raw_call && run->call_is_dead && is_plain_raw_call(*run, event, binding)))
      continue;
    if (keeps(rule, *run, event, binding, index)) keeps_[index] = 1;
  }
  end_all_runs();

  // A later event overwrites the time at which an activity began only if its own time is later.
  if (steps_back) {
    kept.insert(kept.end(), events.begin(), events.end());
    return;
  }
  const std::uint8_t* const flags = keeps_.data();
  for (std::size_t index = 0; index < events.size(); ++index) {
    const void* const next = std::memchr(flags + index, 1, events.size() - index);
    if (next == nullptr) break;
    index = static_cast<std::size_t>(static_cast<const std::uint8_t*>(next) - flags);
    kept.push_back(events[index]);
  }
}

}  // namespace tracebraid::kernel
