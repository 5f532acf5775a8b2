#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "hooks/kernel/names.hpp"
#include "hooks/kernel/number_map.hpp"

namespace tracebraid::kernel {

struct Descriptor {
  const KnownName* file = nullptr;
  bool closes_on_exec = false;
  Time since{};  ///< A loss after this may have hidden a `close`, so it is then unknown.
};
using FileTable = NumberMap<Descriptor>;

struct OpenCall {
  const KnownName* name = nullptr;
  Time begin{};
  unsigned cpu = 0;
  bool has_left_cpu = false;
  const KnownName* source = nullptr;
  const KnownName* destination = nullptr;
};

/// What the exit of a call that changes descriptors, or the fork in a `clone`, needs from its entry.
struct Arguments {
  const KnownName* file = nullptr;  ///< That it opens or duplicates.
  std::int64_t descriptor = 0;
  std::int64_t command = 0;
  std::int64_t flags = 0;
};

struct Task : Thread {
  Mode mode = Mode::unknown;
  Status status = Status::unknown;
  bool has_exited = false;
  std::uint8_t traps = 0;
  unsigned cpus_held = 0;  ///< More than one only where events are missing.
  Time status_since = earliest;
  Time off_cpu_since = earliest;
  OpenCall call;
  Time preempted_since = latest;  ///< `latest` unless it was preempted.
  std::shared_ptr<FileTable> files;
  Arguments arguments;

  FileTable& file_table() { return *(files ? files : files = std::make_shared<FileTable>()); }
  /// Null unless it is known.
  [[nodiscard]] const KnownName* bound_file(std::int64_t descriptor) const;
};

enum class Family : std::uint8_t { device, vector, soft };

struct OpenInterrupt {
  Family family;
  std::int64_t number;
  const KnownName* name;
  Time begin;
  std::int64_t tid;  ///< Whom it interrupted, or -1. It counts as running only while that thread does.
};

struct Cpu {
  Task* current = nullptr;
  Task* idle = nullptr;
  unsigned number = 0;
  bool is_real = true;          ///< False for the stand-in that serves events without a CPU.
  Time blind_until = earliest;  ///< The end of its latest loss.
  Time stretch_begin = earliest;
  Activity activity;
  std::vector<OpenInterrupt> interrupts;
  Slice slice;
  /// For each event name, the channel that we listen to. Two channels may record the same events.
  std::vector<std::uint32_t> channels;
};

struct OpenRequest {
  Time begin;
  bool is_write;
};

/// All that is known of one machine. Copying it copies pointers that `World` must then repair.
struct Kernel : Machine {
  std::map<unsigned, Cpu> cpus;
  Cpu nowhere;
  absl::flat_hash_map<std::int64_t, Task*> tasks;
  absl::flat_hash_map<const Task*, Wait> waits;
  Time blind_until = earliest;  ///< The end of the latest loss on any CPU.
  bool has_raw_syscalls = false;
  absl::flat_hash_map<std::pair<std::int64_t, std::int64_t>, OpenRequest> requests;
  absl::flat_hash_map<std::int64_t, std::shared_ptr<FileTable>> dumped_tables;
  absl::flat_hash_map<std::int64_t, std::int64_t> clone_flags;  ///< Of the forks that have been announced.
};

[[gnu::always_inline]] inline const KnownName* Task::bound_file(std::int64_t descriptor) const {
  if (!files) return nullptr;
  const Descriptor& bound = files->get(descriptor);
  return bound.since < static_cast<const Kernel*>(machine)->blind_until ? nullptr : bound.file;
}

/// All that the tracker remembers, and so all that a checkpoint holds.
struct World {
  World() = default;
  /// Leaves out the threads that are dead.
  World(const World& other);
  World& operator=(const World&) = delete;
  ~World() = default;

  std::deque<Kernel> kernels;
  std::deque<Task> tasks;
  std::uint32_t task_count = 0;
  std::shared_ptr<NamePool> names = std::make_shared<NamePool>();
  std::array<bool, 32> seen{};  ///< By `Fact`.
  bool has_losses = false;
  std::optional<Time> saved_at;  ///< Of a checkpoint: it reflects earlier events, and gaps that begin up to then.
};

}  // namespace tracebraid::kernel
