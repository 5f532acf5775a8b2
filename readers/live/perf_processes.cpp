#include "readers/live/perf_processes.hpp"

#include <linux/perf_event.h>

#include <algorithm>

namespace tracebraid::live {
namespace {

// In all of these records, the pid follows the header. A fork and an exit then have the parent's pid, the tid, and the
// parent's tid. The others have the tid, and then a name or an address.
constexpr std::size_t least_record_bytes = 24;

}  // namespace

bool PerfProcesses::takes(std::uint32_t type) {
  return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
         type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

void PerfProcesses::add(std::uint64_t time, std::string_view record) {
  if (record.size() < least_record_bytes) return;
  if (id_at(record, 0) == PERF_RECORD_FORK) mention(id_at(record, 12));
  of_piece_.emplace_back(time, record);
}

std::string PerfProcesses::close_piece() {
  std::vector<std::uint32_t> pids{mentioned_.begin(), mentioned_.end()};
  if (!mentioned_.contains(kernel)) pids.push_back(kernel);
  std::ranges::sort(pids);
  std::string records;
  for (const std::uint32_t pid : pids) {
    const auto process = processes_.find(pid);
    if (process == processes_.end()) continue;
    for (const auto& [tid, record] : process->second.names) records += record;
    for (const auto& [address, record] : process->second.mappings) records += record;
  }
  mentioned_.clear();
  last_mentioned_ = kernel;

  // They come one CPU after the other.
  std::ranges::stable_sort(of_piece_, {}, [](const auto& entry) { return entry.first; });
  for (auto& [time, record] : std::exchange(of_piece_, {})) follow(std::move(record));
  return records;
}

void PerfProcesses::follow(std::string record) {
  const std::uint32_t type = id_at(record, 0);
  const std::uint32_t pid = id_at(record, 8);
  if (type == PERF_RECORD_FORK) return fork(record);
  Process& process = processes_[pid];
  if (type == PERF_RECORD_EXIT) {
    process.names.erase(id_at(record, 16));
    if (process.names.empty()) processes_.erase(pid);
  } else if (type == PERF_RECORD_COMM) {
    if ((perf::record::number_at<std::uint16_t>(record, 4, order_) & PERF_RECORD_MISC_COMM_EXEC) != 0) process = {};
    // Without its flags, so that repeating it empties no mappings.
    record.replace(4, 2, 2, '\0');
    const std::uint32_t tid = id_at(record, 12);
    process.names[tid] = std::move(record);
  } else {
    const auto address = perf::record::number_at<std::uint64_t>(record, 16, order_);
    process.mappings[address] = std::move(record);
  }
}

/// The child gets copies of its parent's records with its own ids, so that they outlast the parent.
void PerfProcesses::fork(std::string_view record) {
  const std::uint32_t pid = id_at(record, 8);
  const std::uint32_t parent_pid = id_at(record, 12);
  const auto as_childs = [record](std::string copy) {
    return copy.replace(8, 4, record.substr(8, 4)).replace(12, 4, record.substr(16, 4));
  };
  const auto parent = processes_.find(parent_pid);
  if (parent == processes_.end()) return;
  Process child;
  if (const auto name = parent->second.names.find(id_at(record, 20)); name != parent->second.names.end())
    child.names[id_at(record, 16)] = as_childs(name->second);
  if (pid == parent_pid) return parent->second.names.merge(child.names);
  // perf makes up a fork for each process that was there before it, and marks it so. Those share no mappings.
  if ((perf::record::number_at<std::uint16_t>(record, 4, order_) & PERF_RECORD_MISC_FORK_EXEC) != 0) return;
  for (const auto& [address, mapping] : parent->second.mappings) child.mappings[address] = as_childs(mapping);
  processes_[pid] = std::move(child);
}

}  // namespace tracebraid::live
