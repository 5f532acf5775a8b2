#include "hooks/profile/off_cpu.hpp"

#include <fmt/core.h>

#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/raw_events.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::hooks {

OffCpuWeights::OffCpuWeights(Setup& setup, const kernel::State& state, const ThreadTimes* within)
    : state_{&state},
      within_{within},
      range_{setup.range()},
      stacks_{setup.traces()},
      has_chains_(setup.traces().types().size()),
      handovers_{setup, [this](const Handover& handover) { follow(handover); }},
      machines_(state.machines().size()) {
  // `on_switch` would hide the switches before the range, and those back to a CPU that the filter does not select.
  Subscription before = state.subscribe(setup, kernel::Fact::context_switch, Priority::before_state);
  for (const EventType* type : before.types()) {
    // Of switches that are only sampled, no two belong together.
    if (!Stacks::kind_of(*type).value_or(StackKind{}).has_chains || type->trace->coverage.sampled) continue;
    has_chains_[type->index] = has_stacks_ = true;
  }
  if (!has_stacks_) return;
  before.unfiltered().call(
      [this](const Event& event) { previous_ = has_chains_[event.type_index()] ? state_->thread_of(event) : nullptr; });
  state.subscribe(setup, kernel::Fact::context_switch).unfiltered().call([this](const Event& event) {
    read_switch(event);
  });
  setup.on_gap([this](const Gap& gap) {
    for (const kernel::Machine* machine : state_->machines()) {
      if (kernel::hides_events_of(gap, *machine->trace))
        handovers_.add({.time = gap.begin, .lossy = machine, .loss_end = gap.end});
    }
  });
}

void OffCpuWeights::read_switch(const Event& event) {
  Handover handover{.time = event.time(), .previous = previous_, .next = state_->running(event)};
  if (previous_ != nullptr && counts(event, *previous_))
    handover.absence = {previous_, event.time(), stacks_.of(event), *comms_.insert(previous_->comm).first};
  handovers_.add(handover);
}

bool OffCpuWeights::counts(const Event& event, const kernel::Thread& thread) const {
  if (thread.tid <= 0 || state_->status(thread) == kernel::Status::dead) return false;
  return event.time() < range_.begin ? state_->is_selected(event.cpu(), &thread) : state_->is_selected(event, &thread);
}

void OffCpuWeights::follow(const Handover& handover) {
  if (handover.lossy != nullptr) return machines_[handover.lossy->index].losses.add(handover.time, handover.loss_end);
  if (handover.previous != nullptr) {
    const Absence open = std::exchange(absence_of(*handover.previous), handover.absence);
    if (open.thread != nullptr) {
      OfMachine& machine = machines_[open.thread->machine->index];
      if (machine.losses.may_hide(open.begin, handover.time)) {
        end(open, handover.time);
      } else if (handover.time >= range_.begin) {
        ++machine.unended;
      }
    }
  }
  if (handover.next != nullptr) end(std::exchange(absence_of(*handover.next), {}), handover.time);
}

OffCpuWeights::Absence& OffCpuWeights::absence_of(const kernel::Thread& thread) {
  if (thread.index >= absences_.size()) absences_.resize(thread.index + 1);
  return absences_[thread.index];
}

void OffCpuWeights::end(const Absence& absence, Time time) {
  if (absence.thread == nullptr || time < range_.begin) return;
  const kernel::Machine& machine = *absence.thread->machine;
  // Any CPU may run the thread, so the first loss anywhere ends what is known.
  const auto loss = machines_[machine.index].losses.first_hidden(absence.begin, time);
  if (loss) ++machines_[machine.index].cut_by_losses;
  const TimeRange known{std::max(absence.begin, range_.begin), loss.value_or(time)};
  if (known.begin >= known.end) return;

  Time length{};
  for (const TimeRange& part :
       within_ != nullptr ? within_->touching(machine.trace->host, absence.thread->tid, known) : std::span{&known, 1})
    length += std::min(part.end, known.end) - std::max(part.begin, known.begin);
  if (length > Time{}) weights_.add(absence.stack, absence.comm, length.count());
}

const StackWeights& OffCpuWeights::finish(Results& results) {
  for (const Absence& absence : absences_) {
    if (absence.thread == nullptr) continue;
    const kernel::Machine& machine = *absence.thread->machine;
    // Where switches back to a CPU go unrecorded, this thread may have had one too.
    if (machine.trace->coverage.some_threads && machines_[machine.index].unended != 0) {
      ++machines_[machine.index].unended;
    } else {
      end(absence, state_->covered(machine).end);
    }
  }
  for (const kernel::Machine* machine : state_->machines()) {
    const auto note = [&](std::string_view text, std::uint64_t count) {
      if (count != 0)
        results.notes.push_back(fmt::format(fmt::runtime(text), on_host(*state_, *machine), format_count(count)));
    };
    note(
        "Times off a CPU{} that are left out, because the switch back to a CPU was not recorded: {}. Record the whole "
        "system, or add --switch-events to perf record.",
        machines_[machine->index].unended);
    note("Times off a CPU{} that count only up to a loss of events: {}. Record with larger buffers.",
         machines_[machine->index].cut_by_losses);
    if (machine->trace->coverage.some_cpus)
      results.notes.emplace_back("Only some CPUs were recorded, so time on the others counts as time off a CPU.");
  }
  return weights_;
}

}  // namespace tracebraid::hooks
