#pragma once

#include <functional>
#include <tracebraid/kernel/state.hpp>
#include <utility>
#include <vector>

#include "hooks/kernel/side_log.hpp"
#include "hooks/kernel/vocabulary.hpp"
#include "hooks/kernel/world.hpp"

namespace tracebraid::kernel {

/// An event that counts: one on a CPU whose record has no hole at that time.
struct Moment {
  const Event& event;
  Time time;
  Kernel& kernel;
  Cpu& cpu;
};

/// The machinery behind `State`. The `track_` functions each teach it one subject.
class Tracker {
 public:
  Tracker(OrderedSetup& setup, detail::Completed& results, const World* resume_from);

  /// Calls `handler(const Moment&)` for the events of a wording, after `reset`, which runs even for ignored events.
  template <class Reset, class Handler>
  void handle(OrderedSetup& setup, const Wording& wording, const Reset& reset, const Handler& handler) {
    const auto fact = static_cast<std::size_t>(wording.phrase->fact);
    auto subscription = setup.subscribe(wording.types, Priority::state).unfiltered();
    auto deliver = [this, fact, reset, handler](const Event& event) __attribute__((always_inline)) {
      reset();
      if_it_counts(event, [&](const Moment& now) {
        world.seen[fact] = true;
        handler(now);
      });
    };
    if (!wording.phrase->sub_id) {
      subscription.call(std::move(deliver));
      return;
    }
    subscription.call([deliver, reset, wanted = wording.phrase->sub_id,
                       sub_id = IntegerField{wording.types, "event_sub_id"}](const Event& event) {
      event[sub_id] == wanted ? deliver(event) : reset();
    });
  }
  template <class Handler>
  void handle(OrderedSetup& setup, const Wording& wording, const Handler& handler) {
    handle(setup, wording, [] {}, handler);
  }

  template <class Handler>
  void if_it_counts(const Event& event, const Handler& handler) {
    const Source& source = sources_[event.tracefile_rank()];
    Cpu* cpu = simple_cpu(event);
    if (cpu == nullptr) [[unlikely]] {
      cpu = find_cpu(event, source);
      if (cpu == nullptr) return;
    }
    if (event.time() >= cpu->blind_until) [[likely]] {
      handler(Moment{event, event.time(), *source.kernel, *cpu});
    }
  }

  /// The present holder of a tid, made if there is none. Tid 0 is the CPU's idle thread.
  Task& task(const Moment& now, std::int64_t tid);
  Task& new_task(Kernel& kernel, std::int64_t tid);
  /// The thread that the event names as its own, or else the CPU's current one; null if unknown.
  Task* task_of(const Moment& now) {
    if (!has_own_tids_) return now.cpu.current;
    const auto tid = now.event[own_tid];
    if (!tid || (now.cpu.current != nullptr && now.cpu.current->tid == *tid)) [[likely]] {
      return now.cpu.current;
    }
    return &task(now, *tid);
  }

  /// Call after anything that can change what a CPU's current thread is doing.
  void update_activity(Cpu& cpu, Time time) {
    if (const Task* const current = cpu.current)
      change_activity(cpu, time, {current->traps != 0 ? Mode::trap : current->mode, current->call.name});
  }
  /// The same, for a caller who knows that there is a current thread, and what it does unless it is interrupted.
  [[gnu::always_inline]] void change_activity(Cpu& cpu, Time time, Activity activity) {
    end_stretch(cpu, time);
    cpu.activity = activity;
    if (!cpu.interrupts.empty()) [[unlikely]] {
      if (const OpenInterrupt* const interrupt = running_interrupt(cpu)) cpu.activity = activity_of(*interrupt);
    }
  }
  /// Makes `next` the CPU's current thread, or none. The slice that ends is reported if `is_known`.
  void change_current(Kernel& kernel, Cpu& cpu, Task* next, Time time, bool is_known);
  static const OpenInterrupt* running_interrupt(const Cpu& cpu);
  static Activity activity_of(const OpenInterrupt& interrupt) {
    return {interrupt.family == Family::soft ? Mode::soft_interrupt : Mode::interrupt, interrupt.name};
  }

  /// The event's CPU, or null if that takes more than its tracefile to tell.
  [[nodiscard]] Cpu* simple_cpu(const Event& event) const { return simple_cpus_[event.tracefile_rank()]; }
  [[nodiscard]] Kernel* kernel_of(const Trace& trace) const { return kernels_by_trace_[trace.index]; }
  [[nodiscard]] TimeRange covered(const Machine& machine) const;
  void finish(Results& results);

  World world;
  detail::Completed& completed;
  SideLog<Syscall> syscalls;
  IntegerField own_tid;
  std::vector<const Machine*> machines;
  std::map<Fact, std::vector<const EventType*>> types_by_fact;
  std::vector<std::function<void(std::span<const Syscall>)>> syscall_listeners;
  std::vector<std::function<void(const Slice&)>> slice_listeners;
  std::vector<std::function<Time(const Stretch&)>> stretch_listeners;
  Time shortest_stretch = Time::max();

 private:
  /// What the events of one tracefile share.
  struct Source {
    Kernel* kernel = nullptr;
    Cpu* cpu = nullptr;
    std::uint32_t channel = 0;
  };

  void add_kernels(const TraceSet& traces, bool is_resumed);
  void add_sources(Kernel& kernel);
  void pair_user_space(const TraceSet& traces);
  void learn(OrderedSetup& setup, Kernel& kernel);
  Cpu& cpu_numbered(Kernel& kernel, unsigned number);
  Cpu* find_cpu(const Event& event, const Source& source);
  void lose(const Gap& gap);

  [[gnu::always_inline]] void end_stretch(Cpu& cpu, Time time) {
    const Time begin = cpu.stretch_begin;
    if (time < begin) [[unlikely]] {
      return;
    }
    cpu.stretch_begin = time;
    Time counted = time - begin;
    if (begin < range_.begin) [[unlikely]] {
      counted = std::max(time - range_.begin, Time{});
    }
    cpu.slice.by_mode[static_cast<std::size_t>(cpu.activity.mode)] += counted;
    if (time - begin >= shortest_stretch && !static_cast<const Kernel*>(cpu.current->machine)->waits.empty())
        [[unlikely]] {
      report_stretch(cpu, begin, time);
    }
  }
  void report_stretch(const Cpu& cpu, Time begin, Time end);
  void report_syscalls(std::span<const Syscall> calls) const;

  TimeRange range_;
  bool has_own_tids_ = false;
  std::optional<Time> resumed_at_;
  std::vector<Source> sources_;
  std::vector<Cpu*> simple_cpus_;  ///< By tracefile: its CPU, if no other channel may repeat its events.
  std::vector<Kernel*> kernels_by_trace_;
  std::vector<absl::flat_hash_map<std::int64_t, std::string_view>> saved_names_;  ///< By machine.
  std::vector<absl::flat_hash_map<std::int64_t, std::int64_t>> saved_processes_;
  std::vector<std::uint32_t> name_numbers_;  ///< By type: equal for types of the same name.
  IntegerField payload_cpu_;
  std::vector<std::string> complaints_;
};

/// What each of the following is given: one machine's events.
struct Lesson {
  OrderedSetup& setup;
  Tracker& tracker;
  const Trace& trace;
  const std::vector<Wording>& wordings;

  /// The names that a state dump gives to numbers. It is read ahead, since it is written while events already occur.
  [[nodiscard]] std::map<std::int64_t, std::string> read_dump(Fact fact) const;
};

void track_scheduling(const Lesson& lesson);
void track_threads(const Lesson& lesson);
void track_syscalls(const Lesson& lesson);
void track_files(const Lesson& lesson);
void track_interrupts(const Lesson& lesson);
void track_block_requests(const Lesson& lesson);

}  // namespace tracebraid::kernel
