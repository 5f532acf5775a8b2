#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <tracebraid/stack_source.hpp>
#include <vector>

#include "readers/symbols/validity.hpp"

namespace tracebraid::perf {

/// The thread of a sample.
struct SampledThread {
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  std::optional<std::int32_t> kernel_tid{};  ///< The `common_pid` of its tracepoint record.
};

/// Collects the names and processes of threads.
///
/// perf numbers threads as its own PID namespace does, but tracepoints hold the kernel's numbers. In a container the
/// two differ, and a tracepoint's sample, which has both, translates them.
class ThreadTable {
 public:
  void add_sample(const SampledThread& thread);
  /// Records may come in any order of time.
  void add_name(std::uint64_t time, std::int32_t pid, std::int32_t tid, std::string name);
  void add_fork(std::uint64_t time, std::int32_t pid, std::int32_t tid, std::int32_t parent_tid);

  /// Sets the trace's `thread_names` and `thread_processes`.
  void finish(Trace& trace);

  // After `finish`, these take perf's numbers.

  /// Nothing for a thread outside perf's namespace.
  [[nodiscard]] std::optional<std::int32_t> in_kernel(std::optional<std::int32_t> tid) const;
  /// The thread's name at that time, or nothing.
  [[nodiscard]] std::string_view name_at(std::int32_t tid, std::uint64_t time) const;
  [[nodiscard]] symbols::Validity validity_of_name(std::int32_t tid, std::uint64_t time) const;
  [[nodiscard]] Sample describe(std::int32_t pid, std::int32_t tid, std::uint64_t time) const;

 private:
  struct Naming {
    std::uint64_t time;
    std::int32_t tid;
    std::optional<std::int32_t> parent_tid;
    std::string name;
  };
  struct Thread {
    std::optional<std::int32_t> pid;  ///< Nothing if the tid was seen in several processes.
    std::optional<std::int32_t> kernel_tid{};
    std::vector<std::pair<std::uint64_t, std::string>> names{};  ///< Each from a time on.
  };

  using Names = std::span<const std::pair<std::uint64_t, std::string>>;

  /// A thread's names up to a time, and after it.
  [[nodiscard]] std::pair<Names, Names> names_around(std::int32_t tid, std::uint64_t time) const;
  Thread& thread_in(std::int32_t pid, std::int32_t tid);

  absl::flat_hash_map<std::int32_t, Thread> threads_;
  bool is_in_namespace_ = false;
  std::vector<Naming> namings_;
};

}  // namespace tracebraid::perf
