#pragma once

#include <absl/container/flat_hash_set.h>

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <tracebraid/pass.hpp>
#include <tracebraid/spans.hpp>

#include "tools/timeline/lanes.hpp"

namespace tracebraid::timeline {

/// The kinds of lane, in the order in which a report gives them room.
enum class LaneKind : std::uint8_t {
  slices,      ///< Of a CPU. The layer is 1 for the idle thread, and the value is the thread's `Status` at the end.
  states,      ///< Of a thread. The layer is its `Status`, and the value its CPU or the `WakeCause`. The names are the
               ///< call that it slept in and the interrupt that woke it, and the tid is the waker's.
  spans,       ///< Of a thread.
  interrupts,  ///< Of a CPU. The layer is 1 for soft ones, and the value is the number.
  calls,       ///< Of a thread. The value is the result, and the second name the file.
  events,      ///< Of a CPU.
};
inline constexpr std::array lane_kinds{LaneKind::slices,     LaneKind::states, LaneKind::spans,
                                       LaneKind::interrupts, LaneKind::calls,  LaneKind::events};
inline constexpr std::uint8_t most_layers = 5;
inline constexpr std::int64_t no_result = INT64_MIN;

/// What the lanes and critical paths need the kernel's state to follow.
inline constexpr kernel::Follow followed_topics =
    kernel::Follow::files | kernel::Follow::interrupts | kernel::Follow::requests;

constexpr bool is_of_cpu(LaneKind kind) {
  return kind == LaneKind::slices || kind == LaneKind::interrupts || kind == LaneKind::events;
}

template <class T>
struct PerKind {
  std::array<T, lane_kinds.size()> values{};

  T& operator[](LaneKind kind) { return values[static_cast<std::size_t>(kind)]; }
  const T& operator[](LaneKind kind) const { return values[static_cast<std::size_t>(kind)]; }
};

/// Some CPUs and threads.
struct Owners {
  absl::flat_hash_set<Owner> cpus, threads;

  [[nodiscard]] const absl::flat_hash_set<Owner>& of(LaneKind kind) const { return is_of_cpu(kind) ? cpus : threads; }
};

/// What one pass should collect, and then what it has collected. It must outlive the pass.
struct Collection {
  struct OfKind {
    Lanes lanes;
    Budget budget;
    Time at_least{};             ///< Shorter boxes are left out.
    Time shorter_than = latest;  ///< So are longer ones.
    bool lacks_short_boxes = false;
  };
  struct SeenThread {
    Owner owner;
    Time born = earliest;
    std::string comm;
    Time cpu_time{};
    bool has_lanes = true;
  };

  /// Makes the pass fill this in. Its spans are those of `spans`.
  void collect_during(Registry& registry, Pass& pass, const SpanEvents& spans);
  [[nodiscard]] bool is_complete(LaneKind kind) const { return kinds[kind] && !kinds[kind]->lacks_short_boxes; }

  TimeRange range;                       ///< Boxes that do not touch it are left out.
  PerKind<std::optional<OfKind>> kinds;  ///< Nothing for a kind that is not wanted.
  const Owners* owners = nullptr;        ///< Null for all, up to `most_threads`.
  std::size_t most_threads = SIZE_MAX;

  std::vector<SeenThread> threads;
  std::map<std::uint32_t, std::string> kernel_hosts;  ///< Their names in the tables.
  std::mutex mutex;                                   ///< For the lanes, while the pass runs.
};

/// For each trace, its `Owner::host`. A program's trace joins the kernel's of the same host.
std::vector<std::uint32_t> hosts_of(const TraceSet& traces);
Owner owner_of(const kernel::Thread& thread);

}  // namespace tracebraid::timeline
