#pragma once

#include <span>
#include <tracebraid/internal/fact_filter.hpp>
#include <tracebraid/internal/state_hook.hpp>

#include "hooks/kernel/state/kernel_state.hpp"

namespace tracebraid::kernel {

enum class Anomaly : std::uint8_t { inconsistent_switch, restarted_wait, dropped_pair };

/// What is counted beside the state. Each worker has its share, and the shares add up.
struct Tallies {
  struct OfMachine {
    std::array<std::uint64_t, 3> anomalies{};
    bool shows_interrupts = false;

    [[nodiscard]] std::uint64_t operator[](Anomaly kind) const { return anomalies[static_cast<std::size_t>(kind)]; }
  };

  std::uint32_t seen_facts = 0;  ///< A bit for each `Fact`.
  bool has_losses = false;
  std::vector<OfMachine> machines;

  [[nodiscard]] bool has_seen(Fact fact) const { return (seen_facts >> static_cast<unsigned>(fact) & 1U) != 0; }
  void merge(const Tallies& other) {
    seen_facts |= other.seen_facts;
    has_losses |= other.has_losses;
    add_up(machines, other.machines);
  }
};

/// The listeners to one kind of fact that an event completes.
template <class Fact>
struct Audience {
  Listeners<Event, Fact> with_event;
  Listeners<typename FactListener<Fact>::Burst> with_bursts;

  [[nodiscard]] bool empty() const { return with_event.empty() && with_bursts.empty(); }
};

/// Hands the rules' facts to the listeners, as far as the pass's filter selects them.
class Reporter {
 public:
  Reporter(Tallies& shared_out, TimeRange pass_range) : tallies{&shared_out}, range{pass_range} {}

  /// `is_event_selected` is the verdict on the event that completes the fact. That is `event`, unless it was in a
  /// burst.
  [[nodiscard]] bool selects(const Thread* subject, const Cpu& cpu, bool is_event_selected) const {
    if (!is_event_selected) return false;
    if (filter.is_on_threads_alone) return selects_on(cpu.is_real ? std::optional{cpu.number} : std::nullopt, subject);
    return !filter.with_event || filter.with_event(*event, subject);
  }
  [[nodiscard]] bool selects(const Thread* subject, const Cpu& cpu) const {
    if (event->is_selected()) return selects(subject, cpu, true);
    // No filter selects an auxiliary event, so what it completes is judged as if there were none.
    return event->type().is_auxiliary && range.contains(event->time()) && selects_on(cpu.number, subject);
  }
  /// For a fact that no event completes.
  [[nodiscard]] bool selects_on(std::optional<unsigned> cpu, const Thread* subject) const {
    return !filter.without_event || filter.without_event(cpu, subject);
  }

  template <class Fact>
  void tell(const Audience<Fact>& audience, const Fact& fact) {
    if (!audience.with_event.empty()) audience.with_event.tell(event, *event, fact);
    tell_burst(audience, std::span{&fact, 1});
  }
  template <class Fact>
  void tell_burst(const Audience<Fact>& audience, typename FactListener<Fact>::Burst burst) {
    if (audience.with_bursts.empty()) return;
    is_in_burst = true;
    audience.with_bursts.tell(nullptr, burst);
    is_in_burst = false;
  }

  void count(Anomaly anomaly, std::uint32_t machine, Time time) const {
    if (is_on && range.contains(time)) ++tallies->machines[machine].anomalies[static_cast<std::size_t>(anomaly)];
  }

  Audience<Switch> switches;
  Audience<Wakeup> wakeups;
  Audience<Wait> waits, preemptions;
  Audience<Syscall> syscalls;
  Audience<Interrupt> interrupts;
  Audience<BlockRequest> requests;
  Listeners<Slice> slices;
  Listeners<ModeTimes> mode_times;
  Listeners<ActivityPeriod> activities;
  Listeners<StatusPeriod> statuses;

  FactFilter filter;
  Tallies* tallies;
  TimeRange range;
  const Event* event = nullptr;  ///< The merged one that is being followed.
  bool is_on = true;             ///< False while the state only advances.
  bool is_in_burst = false;      ///< A listener that takes only facts is running.
};

}  // namespace tracebraid::kernel
