#pragma once

#include <absl/container/flat_hash_map.h>

#include <tracebraid/stack_source.hpp>

namespace tracebraid::symbols {

/// The names and processes that a tracer saved beside its events.
class SavedThreads {
 public:
  explicit SavedThreads(const Trace& trace)
      : names_{trace.thread_names.begin(), trace.thread_names.end()},
        processes_{trace.thread_processes.begin(), trace.thread_processes.end()} {}

  [[nodiscard]] Sample describe(std::optional<std::int64_t> tid) const {
    Sample sample{.tid = tid};
    if (const auto name = names_.find(tid.value_or(-1)); name != names_.end()) sample.comm = name->second;
    if (const auto pid = processes_.find(tid.value_or(-1)); pid != processes_.end()) sample.pid = pid->second;
    if (tid == 0) sample.comm = idle_comm;
    return sample;
  }

 private:
  absl::flat_hash_map<std::int64_t, std::string> names_;
  absl::flat_hash_map<std::int64_t, std::int64_t> processes_;
};

}  // namespace tracebraid::symbols
