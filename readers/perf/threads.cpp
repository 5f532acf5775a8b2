#include "readers/perf/threads.hpp"

#include <algorithm>

namespace tracebraid::perf {

ThreadTable::Thread& ThreadTable::thread_in(std::int32_t pid, std::int32_t tid) {
  Thread& thread = threads_.try_emplace(tid, Thread{pid}).first->second;
  if (thread.pid != pid) thread.pid.reset();
  return thread;
}

void ThreadTable::add_sample(const SampledThread& thread) {
  // perf writes 0 for a thread outside its namespace, and -1 for one that has nearly gone.
  if (thread.tid <= 0 || thread.pid <= 0) return;
  Thread& known = thread_in(thread.pid, thread.tid);
  if (!known.kernel_tid) known.kernel_tid = thread.kernel_tid;
}

void ThreadTable::add_name(std::uint64_t time, std::int32_t pid, std::int32_t tid, std::string name) {
  thread_in(pid, tid);
  namings_.push_back({time, tid, std::nullopt, std::move(name)});
}

void ThreadTable::add_fork(std::uint64_t time, std::int32_t pid, std::int32_t tid, std::int32_t parent_tid) {
  thread_in(pid, tid);
  namings_.push_back({time, tid, parent_tid, {}});
}

void ThreadTable::finish(Trace& trace) {
  std::ranges::stable_sort(namings_, {}, &Naming::time);
  for (Naming& naming : std::exchange(namings_, {})) {
    if (naming.parent_tid) naming.name = name_at(*naming.parent_tid, naming.time);
    if (!naming.parent_tid || !naming.name.empty())
      threads_[naming.tid].names.emplace_back(naming.time, std::move(naming.name));
  }
  // By vote, so that one damaged sample does not decide.
  std::ptrdiff_t votes = 0;
  for (const auto& [tid, thread] : threads_) {
    if (thread.kernel_tid > 0) votes += thread.kernel_tid == tid ? -1 : 1;
  }
  is_in_namespace_ = votes > 0;
  for (const auto& [own_tid, thread] : threads_) {
    const auto tid = in_kernel(own_tid);
    if (tid && !thread.names.empty()) trace.thread_names.emplace_back(*tid, thread.names.back().second);
    if (const auto pid = in_kernel(thread.pid); tid && pid) trace.thread_processes.emplace_back(*tid, *pid);
  }
  std::ranges::sort(trace.thread_names);
  std::ranges::sort(trace.thread_processes);
}

std::optional<std::int32_t> ThreadTable::in_kernel(std::optional<std::int32_t> tid) const {
  if (!is_in_namespace_ || !tid) return tid;
  const auto found = threads_.find(*tid);
  return found == threads_.end() ? std::nullopt : found->second.kernel_tid;
}

auto ThreadTable::names_around(std::int32_t tid, std::uint64_t time) const -> std::pair<Names, Names> {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return {};
  const auto& names = found->second.names;
  const auto later = std::ranges::upper_bound(names, time, {}, [](const auto& name) { return name.first; });
  return {{names.begin(), later}, {later, names.end()}};
}

std::string_view ThreadTable::name_at(std::int32_t tid, std::uint64_t time) const {
  const Names before = names_around(tid, time).first;
  return before.empty() ? std::string_view{} : before.back().second;
}

symbols::Validity ThreadTable::validity_of_name(std::int32_t tid, std::uint64_t time) const {
  const auto [before, after] = names_around(tid, time);
  return {before.empty() ? 0 : before.back().first, after.empty() ? ~std::uint64_t{0} : after.front().first};
}

Sample ThreadTable::describe(std::int32_t pid, std::int32_t tid, std::uint64_t time) const {
  Sample sample;
  if (tid >= 0) sample.tid = in_kernel(tid);
  if (pid >= 0) sample.pid = in_kernel(pid);
  sample.comm = sample.tid == 0 ? idle_comm : name_at(tid, time);
  return sample;
}

}  // namespace tracebraid::perf
