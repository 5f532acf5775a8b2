#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <tracebraid/kernel/facts.hpp>

#include "tools/export/threads.hpp"

namespace tracebraid::tools::perfetto {

/// What stands for a priority that the trace does not give. Without one, Perfetto would show a real-time thread.
inline constexpr int normal_priority = 120;

/// A thread's time on a CPU. Unlike a `kernel::Slice`, it points to nothing of one worker.
struct CpuSlice {
  Time begin{}, end{};
  std::int64_t tid = 0;
  std::uint32_t machine = 0;
  unsigned cpu = 0;
  int priority = normal_priority;
  kernel::Status status = kernel::Status::runnable;  ///< As it ends.
};

/// Writes the switches between slices, which must come in order. They are not copied from the trace's own switches, so
/// that what the state tracker cannot vouch for is left out.
class Switches {
 public:
  Switches(const ThreadList& threads, PacketWriter& writer) : threads_{&threads}, writer_{&writer} {}

  void add(const CpuSlice& slice);
  /// Ends each CPU's last slice.
  void finish();

  /// False for an export that says that it holds only some threads.
  bool marks_holes = true;

 private:
  struct Running {
    CpuSlice slice;
    std::string_view name;
  };

  [[nodiscard]] Running named(const CpuSlice& slice);
  void write(const Running& previous, Time time, const Running& next, Origin::Role role = Origin::Role::none);

  const ThreadList* threads_;
  PacketWriter* writer_;
  std::map<std::pair<std::uint32_t, unsigned>, Running> latest_;  ///< By machine and CPU.
  std::deque<std::string> idle_names_;                            ///< By CPU.
};

}  // namespace tracebraid::tools::perfetto
