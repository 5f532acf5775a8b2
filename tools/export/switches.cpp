#include "tools/export/switches.hpp"

namespace tracebraid::tools::perfetto {
namespace {

/// `prev_state` as Linux 4.4 writes it, which is how Perfetto reads a trace that names no kernel.
std::int64_t state_code(const Stay& stay) {
  constexpr std::int64_t preempted = 2048;
  using enum kernel::Status;
  if (stay.tid == 0 || stay.status == running) return 0;
  if (stay.status == runnable) return preempted;
  if (stay.status == blocked) return 2;
  return stay.status == dead ? 16 : 1;
}

Stay idle_on_cpu_of(const Stay& stay) { return {.machine = stay.machine, .cpu = stay.cpu}; }

}  // namespace

void Switches::write(const Running& previous, Time time, const Running& next) {
  const auto side = [](const Running& one) {
    return Switched{one.name, static_cast<std::int32_t>(one.stay.tid), one.stay.priority};
  };
  writer_->prepare();
  writer_->add_switch(next.stay.machine, next.stay.cpu, time, side(previous), state_code(previous.stay), side(next));
}

Switches::Running Switches::named(const Stay& stay) const {
  if (stay.tid == 0) return {stay, "swapper"};
  const ShownThread* const thread = threads_->holder(stay.machine, stay.tid, stay.begin);
  return {stay, thread != nullptr ? std::string_view{thread->name} : ""};
}

void Switches::add(const Stay& stay) {
  const Running idle = named(idle_on_cpu_of(stay));
  Running& last = latest_.try_emplace({stay.machine, stay.cpu}, idle).first->second;
  if (last.stay.tid != 0 && last.stay.end < stay.begin) {
    write(last, last.stay.end, idle);
    last = idle;
  }
  const Running next = named(stay);
  write(last, stay.begin, next);
  last = next;
}

void Switches::finish() {
  for (auto& [place, last] : latest_) {
    if (last.stay.status == kernel::Status::unknown) last.stay.status = kernel::Status::running;
    write(last, last.stay.end, named(idle_on_cpu_of(last.stay)));
  }
}

}  // namespace tracebraid::tools::perfetto
