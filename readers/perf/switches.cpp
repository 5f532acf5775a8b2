#include "readers/perf/switches.hpp"

#include <linux/perf_event.h>

#include <array>

#include "engine/decode/layout.hpp"

namespace tracebraid::perf {
namespace {

using Comm = std::array<char, 16>;

/// The fields of an event, which are named as those of `sched_switch`.
struct SwitchFields {
  Comm prev_comm, next_comm;
  std::int32_t prev_pid, next_pid, prev_state, is_arrival;
};

EventType switch_type() {
  FieldType payload;
  for (const char* name : {"prev_comm", "next_comm"})
    payload.members.push_back(string_type(name, Extent::fixed, sizeof(Comm)));
  for (const char* name : {"prev_pid", "next_pid", "prev_state", "is_arrival"})
    payload.members.push_back(integer_type(name, 4, true, native_order));
  EventType type;
  type.name = "perf_switch_record";
  type.is_auxiliary = true;
  type.payload = settled(std::move(payload));
  compile(type);
  return type;
}

SwitchFields fields_of(const SwitchRecord& record, const ThreadTable& threads) {
  constexpr std::int32_t runnable = 0, sleeping = 1, dead = 16;
  const std::int32_t previous = record.is_arrival ? record.other_tid : record.tid;
  const std::int32_t next = record.is_arrival ? record.tid : record.other_tid;
  const auto in_kernel = [&threads](std::int32_t tid) { return tid == 0 ? 0 : threads.in_kernel(tid).value_or(-1); };
  SwitchFields fields{{}, {}, in_kernel(previous), in_kernel(next), sleeping, record.is_arrival ? 1 : 0};
  if (record.is_preempted || previous == 0) fields.prev_state = runnable;
  // A thread that has been reaped no longer has its ids.
  if (record.is_exit || previous == -1) fields.prev_state = dead;
  threads.name_at(previous, record.time).copy(fields.prev_comm.data(), sizeof(Comm));
  threads.name_at(next, record.time).copy(fields.next_comm.data(), sizeof(Comm));
  return fields;
}

}  // namespace

std::optional<SwitchRecord> SwitchRecord::read(const Recording& recording, std::string_view bytes) {
  const ByteOrder order = recording.order;
  const auto type = load<std::uint32_t>(bytes.data(), order);
  if (!recording.has_switch_records ||
      (type != record::cpu_switch && type != record::thread_switch && type != record::exit))
    return std::nullopt;
  const auto time_at = recording.find_in_trailer(bytes, PERF_SAMPLE_TIME);
  const auto cpu_at = recording.find_in_trailer(bytes, PERF_SAMPLE_CPU);
  const auto thread_at = recording.find_in_trailer(bytes, PERF_SAMPLE_TID);
  if (bytes.size() < 16 || !time_at || !cpu_at || !thread_at) return std::nullopt;
  const auto id_at = [&](std::size_t offset) {
    return static_cast<std::int32_t>(load<std::uint32_t>(&bytes[offset], order));
  };
  const auto flags = load<std::uint16_t>(&bytes[4], order);
  const SwitchRecord read{.time = load<std::uint64_t>(&bytes[*time_at], order),
                          .cpu = load<std::uint32_t>(&bytes[*cpu_at], order),
                          .tid = id_at(*thread_at + 4),
                          .other_tid = type == record::cpu_switch ? id_at(12) : 0,
                          .is_arrival = type != record::exit && (flags & PERF_RECORD_MISC_SWITCH_OUT) == 0,
                          .is_preempted = (flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0,
                          .is_exit = type == record::exit};
  const bool is_possible =
      read.time != 0 && read.time < static_cast<std::uint64_t>(latest.count()) && read.cpu <= limits::cpus.most;
  return is_possible ? std::optional{read} : std::nullopt;
}

SwitchEvents::SwitchEvents(const Recording& recording, bool has_sched_switch, std::vector<EventType>& types)
    : recording_{&recording}, follows_threads_{recording.coverage().some_threads}, has_sched_switch_{has_sched_switch} {
  // Where only some threads are followed, `sched_switch` shows them leave, and not arrive.
  if (!recording.has_switch_records || (has_sched_switch && !follows_threads_)) return;
  type_ = static_cast<std::uint32_t>(types.size());
  types.push_back(switch_type());
}

std::optional<std::pair<std::uint32_t, std::uint64_t>> SwitchEvents::event_of(std::string_view bytes) const {
  const auto record = type_ ? SwitchRecord::read(*recording_, bytes) : std::nullopt;
  if (!record || (record->is_exit && !follows_threads_) ||
      (has_sched_switch_ && !record->is_arrival && !record->is_exit))
    return std::nullopt;
  return std::pair{*type_, record->time};
}

void SwitchEvents::render(Block& block, const ThreadTable& threads) const {
  if (!type_) return;
  const std::uint32_t route = block.route_of(*type_);
  std::size_t place = block.bytes.size();
  block.resize(place + (std::ranges::count(block.records, route, &Record::route) * sizeof(SwitchFields)));
  for (Record& event : block.records) {
    if (event.route != route) continue;
    std::uint32_t& end_bits = block.ends[block.index_of(event)];
    const std::string_view bytes{reinterpret_cast<const char*>(block.data) + (event.begin_bits / 8),
                                 (end_bits - event.begin_bits) / 8};
    const SwitchFields fields = fields_of(*SwitchRecord::read(*recording_, bytes), threads);
    std::memcpy(block.bytes.data() + place, &fields, sizeof fields);
    event.begin_bits = static_cast<std::uint32_t>(8 * place);
    place += sizeof fields;
    end_bits = static_cast<std::uint32_t>(8 * place);
  }
}

}  // namespace tracebraid::perf
