#pragma once

#include "hooks/kernel/state/slices.hpp"

namespace tracebraid::kernel {

/// Pairs the entries and exits of system calls.
class Calls {
 public:
  Calls(KernelState& state, Threads& threads, Slices& slices, Files& files, Reporter& reporter)
      : state_{&state}, threads_{&threads}, slices_{&slices}, files_{&files}, reporter_{&reporter} {}

  void set_topics(Follow topics);

  void enter(const Site& site, const LocalEvent& event);
  void leave(const Site& site, const LocalEvent& event);
  void trap(const Site& site, const LocalEvent& event);

  /// Adds whole calls of one row to the burst, from `entry` on, and returns how many events it has taken. It does what
  /// `enter` and `leave` would, but takes none unless the CPU's thread is simply running in user mode.
  std::size_t report_alike(const Site& site, const LocalEvent& entry, std::span<const Time> times,
                           const std::int32_t* values);
  /// Hands the calls that have ended to the listeners that take bursts. Call it before the CPU's thread can change.
  void end_burst();
  /// All that such calls leave behind in the state.
  static void pass_over(const Site& site, Time end);

 private:
  /// Takes in the place after the burst's last, which has just been filled.
  void add_to_burst();
  /// The thread of a call's event, or null if the event counts for nothing.
  Task* caller_on(const Site& site, Time time);
  /// Corrects the thread's numbering of calls, where an exit shows that. Returns the exit's name.
  static const SyscallName* name_exit(Task& task, const CallKind& kind, std::optional<std::int64_t> result);
  /// Whether the open call's entry and this exit are certain to belong together.
  [[nodiscard]] bool is_whole(const Site& site, Time end) const;

  KernelState* state_;
  Threads* threads_;
  Slices* slices_;
  Files* files_;
  Reporter* reporter_;
  bool follows_files_ = false;
  bool follows_arguments_ = false;
  std::array<AlikeCalls, 32> burst_;  ///< Few enough to stay in the nearest cache.
  std::size_t burst_size_ = 0;
};

}  // namespace tracebraid::kernel
