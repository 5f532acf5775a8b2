#include "tools/export/switches.hpp"

namespace tracebraid::tools::perfetto {
namespace {

/// `prev_state` as Linux 4.4 writes it, which is how Perfetto reads a trace that names no kernel.
std::int64_t state_code(const CpuSlice& slice) {
  constexpr std::int64_t preempted = 2048;
  // Perfetto has no state for "unknown". "No load" is a flag that no kernel sets alone, and it claims nothing else.
  constexpr std::int64_t no_load = 1024;
  using enum kernel::Status;
  if (slice.tid == 0 || slice.status == running) return 0;
  if (slice.status == unknown) return no_load;
  if (slice.status == runnable) return preempted;
  if (slice.status == blocked) return 2;
  return slice.status == dead ? 16 : 1;
}

CpuSlice idle_on_cpu_of(const CpuSlice& slice) { return {.machine = slice.machine, .cpu = slice.cpu}; }

}  // namespace

void Switches::write(const Running& previous, Time time, const Running& next, Origin::Role role) {
  const auto side = [](const Running& one) {
    return Switched{one.name, static_cast<std::int32_t>(one.slice.tid), one.slice.priority};
  };
  writer_->prepare();
  writer_->add_switch(next.slice.machine, next.slice.cpu, time, side(previous), state_code(previous.slice), side(next),
                      role);
}

Switches::Running Switches::named(const CpuSlice& slice) {
  if (slice.tid == 0) {
    while (idle_names_.size() <= slice.cpu) idle_names_.push_back("swapper/" + std::to_string(idle_names_.size()));
    return {slice, idle_names_[slice.cpu]};
  }
  const ShownThread* const thread = threads_->holder(slice.machine, slice.tid, slice.begin);
  return {slice, thread != nullptr ? std::string_view{thread->name} : ""};
}

void Switches::add(const CpuSlice& slice) {
  const Running idle = named(idle_on_cpu_of(slice));
  const auto [entry, is_first] = latest_.try_emplace({slice.machine, slice.cpu}, idle);
  Running& last = entry->second;
  const bool follows_hole = !is_first && last.slice.end < slice.begin;
  // A loss ends a slice in an unknown status, and reads back as a gap. Any other hole would read back as idleness.
  Origin::Role role = follows_hole && marks_holes ? Origin::Role::after_hole : Origin::Role::none;
  if (is_first || (follows_hole && last.slice.status == kernel::Status::unknown)) role = Origin::Role::first_slice;
  if (follows_hole && last.slice.tid != 0) {
    write(last, last.slice.end, idle);
    last = idle;
  }
  const Running next = named(slice);
  write(last, slice.begin, next, role);
  last = next;
}

void Switches::finish() {
  for (const auto& [place, last] : latest_) write(last, last.slice.end, named(idle_on_cpu_of(last.slice)));
}

}  // namespace tracebraid::tools::perfetto
