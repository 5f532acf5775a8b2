#include "hooks/kernel/causes/packet_senders.hpp"

#include <algorithm>

namespace tracebraid::kernel {

bool PacketSenders::is_possible(const State& state) {
  const auto is_corrected = [](const Machine* machine) { return machine->trace->correction.has_value(); };
  return state.machines().size() > 1 && std::ranges::any_of(state.machines(), is_corrected);
}

void PacketSenders::listen(OrderedSetup& setup, const State& state) {
  const auto cpu_of = [&state](const Event& event) {
    return holders_of(*state.machine_of(*event.tracefile().trace), event.cpu().value_or(0));
  };
  setup.require<State>(Follow::interrupts);
  for (const Machine* machine : state.machines()) {
    for (const BoundMapping& bound : bind_mappings(*machine->trace).all) {
      if (bound.mapping->fact == Fact::packet_sent) {
        setup.subscribe(bound.types).unfiltered().call([this, &state, read = packet_reader(bound)](const Event& event) {
          if (const auto packet = read(event)) add_sending(*packet, event, state);
        });
      } else if (bound.mapping->fact == Fact::packet_received) {
        setup.subscribe(bound.types).call([this, machine, cpu_of, read = packet_reader(bound)](const Event& event) {
          const auto packet = read(event);
          const Sending sending = packet ? sending_of(*packet) : Sending{};
          const bool is_from_afar = sending.thread != nullptr && sending.thread->machine != machine;
          being_received_[cpu_of(event)] = is_from_afar ? sending : Sending{};
        });
      }
    }
  }
  state.on_interrupt(setup, [this](const Interrupt& interrupt) {
    if (interrupt.is_soft) being_received_.erase(holders_of(*interrupt.machine, interrupt.cpu));
  });
  setup.on_gap([this](const Gap& /*gap*/) { being_received_.clear(); });
  state.subscribe(setup, Fact::wakeup, Priority::before_state).call([this, cpu_of](const Event& event) {
    const auto found = being_received_.find(cpu_of(event));
    behind_wake_ = found != being_received_.end() ? found->second : Sending{};
  });
}

void PacketSenders::add_sending(const PacketIdentity& packet, const Event& event, const State& state) {
  // Far more than are in flight at once.
  constexpr std::size_t most_recent = 100'000;
  if (recent_.size() == most_recent) older_ = std::exchange(recent_, {});
  const Thread* const thread = state.thread_of(event);
  const Mode mode = thread != nullptr ? state.modes(*thread).back().mode : Mode::unknown;
  // An interrupt sends acknowledgements and queued data, whichever thread it finds on the CPU.
  const bool is_own = thread != nullptr && thread->tid != 0 && mode != Mode::interrupt && mode != Mode::soft_interrupt;
  recent_[packet] = {is_own ? thread : nullptr, event.time()};
}

PacketSenders::Sending PacketSenders::sending_of(const PacketIdentity& packet) const {
  for (const Sendings* sendings : {&recent_, &older_}) {
    if (const auto found = sendings->find(packet); found != sendings->end()) return found->second;
  }
  return {};
}

}  // namespace tracebraid::kernel
