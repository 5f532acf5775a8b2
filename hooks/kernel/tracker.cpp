#include "hooks/kernel/tracker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tracebraid/cursor.hpp>

namespace tracebraid::kernel {

Tracker::Tracker(OrderedSetup& setup, detail::Completed& results, const World* resume_from)
    : world{resume_from != nullptr ? World{*resume_from} : World{}},
      completed{results},
      syscalls{setup, [this](std::span<const Syscall> calls) { report_syscalls(calls); }},
      range_{setup.range()} {
  const TraceSet& traces = setup.traces();
  if (resume_from != nullptr) {
    world.names = std::make_shared<NamePool>(world.names);
    resumed_at_ = world.saved_at;
  }
  own_tid = {traces.types(), own_tid_paths};
  has_own_tids_ =
      std::ranges::any_of(traces.types(), [this](const EventType* type) { return own_tid.exists_in(*type); });
  payload_cpu_ = {traces.types(), "perf_cpu"};
  sources_.resize(traces.tracefiles().size());
  simple_cpus_.resize(sources_.size());
  name_numbers_.resize(traces.types().size());
  kernels_by_trace_.resize(traces.traces().size());
  add_kernels(traces, resume_from != nullptr);
  for (Kernel& kernel : world.kernels) {
    machines.push_back(&kernel);
    kernels_by_trace_[kernel.trace->index] = &kernel;
    saved_names_.emplace_back(kernel.trace->thread_names.begin(), kernel.trace->thread_names.end());
    saved_processes_.emplace_back(kernel.trace->thread_processes.begin(), kernel.trace->thread_processes.end());
    add_sources(kernel);
    learn(setup, kernel);
  }
  pair_user_space(traces);
  if (!machines.empty()) setup.on_gap([this](const Gap& gap) { lose(gap); });
}

void Tracker::add_kernels(const TraceSet& traces, bool is_resumed) {
  std::map<std::string, unsigned> uses;
  for (const Trace& trace : traces.traces()) {
    const auto span = is_resumed || !is_kernel_trace(trace) ? std::nullopt : traces.span(trace);
    if (!span) continue;
    Kernel& kernel = world.kernels.emplace_back();
    kernel.host = trace.host.empty() ? trace.path.filename().string() : trace.host;
    if (const unsigned use = ++uses[kernel.host]; use > 1) kernel.host += fmt::format("#{}", use);
    kernel.trace = &trace;
    kernel.index = static_cast<std::uint32_t>(world.kernels.size() - 1);
    kernel.span = *span;
    kernel.nowhere.is_real = false;
  }
}

void Tracker::add_sources(Kernel& kernel) {
  std::map<std::string_view, std::uint32_t> channels;
  for (const Tracefile& tracefile : kernel.trace->tracefiles) {
    if (!tracefile.blocks.empty()) channels.emplace(tracefile.channel, channels.size() + 1);
  }
  // Each LTT channel has events of its own.
  const bool may_repeat = channels.size() > 1 && !kernel.trace->format.starts_with("LTT");
  for (const Tracefile& tracefile : kernel.trace->tracefiles) {
    Cpu* const cpu = tracefile.cpu && !tracefile.blocks.empty() ? &cpu_numbered(kernel, *tracefile.cpu) : nullptr;
    sources_[tracefile.rank] = {&kernel, cpu, channels[tracefile.channel]};
    simple_cpus_[tracefile.rank] = may_repeat ? nullptr : cpu;
  }
}

void Tracker::pair_user_space(const TraceSet& traces) {
  for (const Trace& trace : traces.traces()) {
    if (!trace.user_space) continue;
    const auto same_host =
        std::ranges::find(world.kernels, trace.host, [](const Kernel& kernel) { return kernel.trace->host; });
    // In a container the host's name differs from the kernel's, but the clock is the same.
    const auto same_clock = std::ranges::find(world.kernels, trace.clock.identity,
                                              [](const Kernel& kernel) { return kernel.trace->clock.identity; });
    const auto found = same_clock != world.kernels.end() && !trace.clock.identity.empty() ? same_clock : same_host;
    if (found != world.kernels.end()) kernels_by_trace_[trace.index] = &*found;
  }
}

void Tracker::learn(OrderedSetup& setup, Kernel& kernel) {
  const Translation translation = translate(*kernel.trace);
  complaints_.insert(complaints_.end(), translation.complaints.begin(), translation.complaints.end());
  std::map<std::string_view, std::uint32_t> numbers;
  for (const Wording& wording : translation.wordings) {
    for (const EventType* type : wording.types) {
      types_by_fact[wording.phrase->fact].push_back(type);
      name_numbers_[type->index] = numbers.emplace(type->name, numbers.size()).first->second;
    }
  }
  const Lesson lesson{setup, *this, *kernel.trace, translation.wordings};
  for (auto* track :
       {track_scheduling, track_threads, track_syscalls, track_files, track_interrupts, track_block_requests})
    track(lesson);
}

std::map<std::int64_t, std::string> Lesson::read_dump(Fact fact) const {
  std::map<std::int64_t, std::string> names;
  for (const Wording& wording : wordings) {
    if (wording.phrase->fact != fact) continue;
    const IntegerField id = wording.integer("id");
    const TextField name = wording.text("name");
    for (const Tracefile& tracefile : trace.tracefiles) {
      if (!tracefile.is_state_dump ||
          (!wording.types.front()->name.starts_with(tracefile.channel) && !tracefile.channel.starts_with("control/")))
        continue;
      for (const Event& event : Cursor{setup.traces(), tracefile}) {
        if (const auto number = event[id]) names.emplace(*number, event[name].value_or(""));
      }
    }
  }
  return names;
}

Cpu& Tracker::cpu_numbered(Kernel& kernel, unsigned number) {
  Cpu& cpu = kernel.cpus[number];
  cpu.number = number;
  return cpu;
}

Cpu* Tracker::find_cpu(const Event& event, const Source& source) {
  constexpr std::int64_t most_cpus = 65'536;
  if (source.kernel == nullptr) return nullptr;
  Cpu* cpu = source.cpu;
  if (cpu == nullptr) {
    const std::int64_t number = event[payload_cpu_].value_or(-1);
    cpu = number >= 0 && number < most_cpus ? &cpu_numbered(*source.kernel, static_cast<unsigned>(number))
                                            : &source.kernel->nowhere;
  }
  if (!cpu->is_real) return cpu;
  const std::uint32_t name = name_numbers_[event.type_index()];
  if (name >= cpu->channels.size()) cpu->channels.resize(name + 1);
  if (cpu->channels[name] == 0) cpu->channels[name] = source.channel;
  return cpu->channels[name] == source.channel ? cpu : nullptr;
}

Task& Tracker::new_task(Kernel& kernel, std::int64_t tid) {
  Task& added = world.tasks.emplace_back();
  added.tid = tid;
  added.machine = &kernel;
  added.index = world.task_count++;
  if (tid == 0) return added;
  if (const auto name = saved_names_[kernel.index].find(tid); name != saved_names_[kernel.index].end())
    added.comm = name->second;
  if (const auto pid = saved_processes_[kernel.index].find(tid); pid != saved_processes_[kernel.index].end())
    added.pid = pid->second;
  kernel.tasks[tid] = &added;
  return added;
}

Task& Tracker::task(const Moment& now, std::int64_t tid) {
  if (tid != 0) {
    const auto found = now.kernel.tasks.find(tid);
    return found != now.kernel.tasks.end() ? *found->second : new_task(now.kernel, tid);
  }
  if (now.cpu.idle == nullptr) {
    now.cpu.idle = &new_task(now.kernel, 0);
    now.cpu.idle->comm = "idle";
    now.cpu.idle->mode = Mode::idle;
  }
  return *now.cpu.idle;
}

const OpenInterrupt* Tracker::running_interrupt(const Cpu& cpu) {
  const std::int64_t tid = cpu.current != nullptr ? cpu.current->tid : -1;
  const auto found = std::find_if(cpu.interrupts.rbegin(), cpu.interrupts.rend(),
                                  [tid](const OpenInterrupt& open) { return open.tid == tid; });
  return found == cpu.interrupts.rend() ? nullptr : &*found;
}

void Tracker::report_stretch(const Cpu& cpu, Time begin, Time end) {
  shortest_stretch = Time::max();
  for (const auto& listener : stretch_listeners) {
    shortest_stretch = std::min(shortest_stretch, listener({cpu.current, cpu.number, begin, end, cpu.activity}));
  }
}

void Tracker::report_syscalls(std::span<const Syscall> calls) const {
  // Few enough that they are still in the first-level cache for the second listener.
  constexpr std::size_t batch_size = 128;
  for (std::size_t first = 0; first < calls.size(); first += batch_size) {
    for (const auto& listener : syscall_listeners)
      listener(calls.subspan(first, std::min(batch_size, calls.size() - first)));
  }
}

void Tracker::change_current(Kernel& kernel, Cpu& cpu, Task* next, Time time, bool is_known) {
  // Where time steps back, the next slice must not start before this one.
  time = std::max(time, cpu.stretch_begin);
  if (Task* const previous = cpu.current) {
    if (is_known) {
      end_stretch(cpu, time);
      cpu.slice.end = time;
      cpu.slice.status = previous->status;
      for (const auto& listener : slice_listeners) listener(cpu.slice);
    }
    --previous->cpus_held;
    previous->off_cpu_since = time;
  }
  const bool stays = std::exchange(cpu.current, next) == next;
  // Not as one assignment, whose temporary would be read back before it is written.
  cpu.slice.thread = next;
  cpu.slice.cpu = cpu.number;
  cpu.slice.begin = time;
  cpu.slice.by_mode = {};
  cpu.stretch_begin = time;
  if (next == nullptr) return;
  const bool keeps_mode = stays || next->mode == Mode::idle || next->mode == Mode::kernel_thread;
  if (!keeps_mode && next->off_cpu_since < kernel.blind_until) next->mode = Mode::unknown;
  ++next->cpus_held;
  update_activity(cpu, time);
}

void Tracker::lose(const Gap& gap) {
  if (gap.tracefile == nullptr || gap.tracefile->is_state_dump || gap.tracefile->owner || gap.begin <= resumed_at_)
    return;
  Kernel* const kernel = sources_[gap.tracefile->rank].kernel;
  if (kernel == nullptr || gap.begin > kernel->span.end) return;
  world.has_losses |= gap.end > range_.begin;
  kernel->blind_until = std::max(kernel->blind_until, gap.end);
  Cpu& cpu = gap.cpu ? cpu_numbered(*kernel, *gap.cpu) : kernel->nowhere;
  if (cpu.current != nullptr) cpu.current->status = Status::unknown;
  change_current(*kernel, cpu, nullptr, gap.begin, true);
  cpu.blind_until = std::max(cpu.blind_until, gap.end);
  cpu.interrupts.clear();
}

TimeRange Tracker::covered(const Machine& machine) const {
  const Time begin = std::max(machine.span.begin, range_.begin);
  return {begin, std::max(begin, std::min(machine.span.end, range_.end))};
}

void Tracker::finish(Results& results) {
  syscalls.finish();
  range_.end = std::min(range_.end, results.stopped_at.value_or(latest));
  for (Kernel& kernel : world.kernels) {
    for (auto& [number, cpu] : kernel.cpus)
      change_current(kernel, cpu, cpu.current, std::min(kernel.span.end, range_.end), true);
  }
  results.notes = complaints_;
  if (world.has_losses) {
    results.notes.emplace_back(
        "Parts of some CPUs' records are missing. CPU time in those parts is counted as unknown, and waits, calls, "
        "interrupts and disk requests that touch them are left out: their counts, totals and maxima, and all bytes "
        "and busy times, are lower bounds.");
  }
}

}  // namespace tracebraid::kernel
