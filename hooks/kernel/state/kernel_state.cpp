#include "hooks/kernel/state/kernel_state.hpp"

namespace tracebraid::kernel {

KernelState initial_state(const Bindings& bindings) {
  KernelState state;
  for (const MachineBinding& known : bindings.machines) {
    MachineState& machine = state.machines.emplace_back();
    machine.known = &known;
    machine.coverage = known.coverage;
    if (known.coverage.some_cpus || known.coverage.sampled) machine.blind.add(earliest, latest);
  }
  for (const auto& [machine, number, first_event, loss_ends] : bindings.cpus) {
    Cpu& cpu = state.cpus.emplace_back();
    cpu.place = static_cast<std::uint32_t>(state.cpus.size() - 1);
    cpu.machine = machine;
    cpu.number = number.value_or(0);
    cpu.is_real = number.has_value();
    cpu.first_event = first_event;
    if (number) state.machines[machine].cpus[*number] = cpu.place;
  }
  return state;
}

}  // namespace tracebraid::kernel
