#include "readers/text/threads.hpp"

#include <algorithm>
#include <limits>

#include "readers/text/scan.hpp"

namespace tracebraid::text {
namespace {

std::optional<std::int32_t> id_before(char end, std::string_view text) {
  std::uint64_t id = 0;
  if (!take_decimal(text, id) || id > std::numeric_limits<std::int32_t>::max() || !take(text, end)) return std::nullopt;
  return static_cast<std::int32_t>(id);
}

}  // namespace

Clue clue_in(std::string_view event, Dialect dialect) {
  if (event == "print" || event == "bprint" || event == "bputs") return Clue::process;
  const bool names_own_thread = event == "sched_switch" || event == "sched_process_fork" ||
                                event == "sched_process_exec" || event == "sched_process_exit";
  return names_own_thread && is_perf(dialect) ? Clue::kernel_tid : Clue::none;
}

std::optional<std::int32_t> read_clue(Clue clue, std::string_view body) {
  if (clue == Clue::process) {
    // Other markers may be written on behalf of another process.
    const std::size_t bar = body.find('|');
    const bool begins = bar != nowhere && bar >= 2 && body[bar - 1] == 'B' && !is_word(body[bar - 2]);
    return begins ? id_before('|', body.substr(bar + 1)) : std::nullopt;
  }
  if (const std::size_t key = body.find("pid="); key != nowhere) return id_before(' ', body.substr(key + 4));
  // The plugin's wording: "name:477 [120] S ==> ...".
  const std::string_view previous = body.substr(0, body.find(" ==> "));
  return id_before(' ', previous.substr(previous.rfind(':') + 1));
}

void IdCorrection::apply(Origin& origin) const {
  const auto translated = [this](std::optional<std::int32_t> id) {
    const auto found = id ? kernel_tids.find(*id) : kernel_tids.end();
    if (found != kernel_tids.end()) return found->second;
    return is_in_namespace ? std::nullopt : id;
  };
  origin.tid = translated(origin.tid);
  if (is_in_namespace) origin.pid = translated(origin.pid);
}

void ThreadTable::add(std::uint64_t offset_bytes, const Sightings& sightings) {
  const auto note = [offset_bytes](auto& entry, const auto& value) {
    if (entry.first > offset_bytes) return;
    entry.first = offset_bytes;
    entry.second = value;
  };
  const auto file_of = [this](const Origin& origin) -> OfFile& {
    return by_file_[std::string{outline_->file_of(origin.stream.prefix)}];
  };
  const std::scoped_lock lock{mutex_};
  for (const Origin& origin : sightings.origins) {
    if (origin.tid.value_or(0) == 0) continue;
    OfFile& file = file_of(origin);
    if (!origin.comm.empty()) note(file.names[*origin.tid], origin.comm);
    if (origin.pid.value_or(0) != 0) note(file.processes[*origin.tid], *origin.pid);
  }
  for (const auto& [origin, clue, id] : sightings.clues) {
    if (origin.tid.value_or(0) == 0 || id == 0) continue;
    if (clue == Clue::process) note(file_of(origin).processes_by_markers[*origin.tid], id);
    if (clue == Clue::kernel_tid) kernel_tids_[*origin.tid].insert(id);
  }
}

IdCorrection ThreadTable::correction() const {
  // By vote, so that one damaged line does not decide.
  std::ptrdiff_t votes = 0;
  for (const auto& [id, tids] : kernel_tids_) votes += tids.contains(id) ? -1 : 1;
  IdCorrection correction{votes > 0, {}};
  for (const auto& [id, tids] : kernel_tids_) {
    if (correction.is_in_namespace && tids.size() == 1) {
      correction.kernel_tids[id] = *tids.begin();
    } else if (tids != std::set{id}) {
      correction.kernel_tids[id] = std::nullopt;
    }
  }
  return correction;
}

void ThreadTable::describe(std::string_view file, Trace& trace) const {
  std::map<std::int32_t, std::string> names = outline_->dump.names;
  std::map<std::int32_t, std::int32_t> processes = outline_->dump.processes;
  if (const auto found = by_file_.find(file); found != by_file_.end()) {
    const OfFile& own = found->second;
    for (const auto& [tid, name] : own.names) names[tid] = name.second;
    for (const auto& [tid, process] : own.processes) processes[tid] = process.second;
    // A marker counts least, since a program in a container writes the pid that it has in there.
    for (const auto& [tid, process] : own.processes_by_markers) {
      if (processes.emplace(tid, process.second).second) processes.emplace(process.second, process.second);
    }
  }
  trace.thread_names.assign(names.begin(), names.end());
  trace.thread_processes.assign(processes.begin(), processes.end());
}

}  // namespace tracebraid::text
