#pragma once

#include <deque>

#include "hooks/kernel/state/kernel_state.hpp"
#include "hooks/kernel/state/reporter.hpp"

namespace tracebraid::kernel {

/// By machine and tid: dead threads that an event named again, as each was then. A checkpoint forgets the dead, so a
/// replay finds them here.
using Revivals = absl::flat_hash_map<std::pair<std::uint32_t, Id>, std::vector<std::pair<Time, Thread>>>;

/// Who each thread is, or was. Hooks hold pointers to these, so they never move, and none is ever dropped.
class ThreadRegistry {
 public:
  using Holders = absl::InlinedVector<ThreadId, 2>;  ///< Of one tid, from the oldest on.

  explicit ThreadRegistry(std::size_t machines) : holders_(machines) {}

  /// It becomes the holder of its tid.
  Thread& add(Thread thread) {
    if (thread.index >= entries_.size()) entries_.resize(thread.index + std::size_t{1});
    Thread& added = threads_.emplace_back(std::move(thread));
    entries_[added.index].thread = &added;
    if (added.tid != 0) holders_[added.machine->index][added.tid].push_back(added.index);
    return added;
  }

  Thread& operator[](ThreadId id) const { return *entries_[id].thread; }
  [[nodiscard]] const Thread* or_null(ThreadId id) const { return id == none ? nullptr : entries_[id].thread; }
  /// `none` once it is dead.
  [[nodiscard]] TaskId& task_of(ThreadId id) { return entries_[id].task; }

  /// With the dead, by index.
  [[nodiscard]] std::vector<Thread> all() const {
    std::vector<Thread> threads;
    for (const Entry& entry : entries_) {
      if (entry.thread != nullptr) threads.push_back(*entry.thread);
    }
    return threads;
  }

  /// The holder of a tid at a time, or null.
  [[nodiscard]] Thread* holder(std::uint32_t machine, std::int64_t tid, Time time = latest) const {
    const auto found = holders_[machine].find(tid);
    if (found == holders_[machine].end()) return nullptr;
    const auto* const later =
        std::ranges::partition_point(found->second, [&](ThreadId id) { return entries_[id].thread->born <= time; });
    return later == found->second.begin() ? nullptr : entries_[*std::prev(later)].thread;
  }
  /// Whoever held the thread's pid when the thread was born. That tells its process from a later one with the same pid.
  [[nodiscard]] const Thread* leader_of(const Thread& thread) const {
    return thread.pid ? holder(thread.machine->index, *thread.pid, thread.born) : nullptr;
  }
  [[nodiscard]] const absl::flat_hash_map<std::int64_t, Holders>& holders(std::uint32_t machine) const {
    return holders_[machine];
  }

 private:
  struct Entry {
    Thread* thread = nullptr;  ///< Null for one that had died before the checkpoint at which the pass began.
    TaskId task = none;
  };

  std::deque<Thread> threads_;
  std::vector<Entry> entries_;
  std::vector<absl::flat_hash_map<std::int64_t, Holders>> holders_;  ///< By machine and tid.
};

/// The state just before the first event at `time`, with the gaps that begin up to then.
struct Checkpoint {
  Time time;
  KernelState state;
  std::vector<Thread> threads;  ///< Those that `state` refers to, and the leaders of their processes.
  std::shared_ptr<Bindings> bindings;
  std::shared_ptr<const Revivals> revivals;  ///< Of the whole pass. It is filled in when that ends.
  Tallies tallies;
};

}  // namespace tracebraid::kernel
