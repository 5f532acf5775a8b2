#pragma once

#include <cstdint>
#include <optional>

/// The field numbers of Perfetto's format, from its protos/perfetto/trace/, for the reader and the export.
/// Each namespace is a message. Not part of the API.
namespace tracebraid::perfetto_fields {

using Number = std::uint32_t;

namespace trace {
constexpr Number packet = 1;
}
namespace packet {
constexpr Number ftrace_events = 1, process_tree = 2, clock_snapshot = 6, timestamp = 8, sequence_id = 10,
                 track_event = 11, interned_data = 12, sequence_flags = 13, trace_config = 33, ftrace_stats = 34,
                 trace_stats = 35, old_state_cleared = 41, previous_dropped = 42, thread_descriptor = 44,
                 system_info = 45, compressed_packets = 50, clock_id = 58, defaults = 59, track_descriptor = 60,
                 perf_sample = 66, service_event = 69, first_on_sequence = 87, machine_id = 98, zstd_packets = 133;
/// These two are our own, and Perfetto skips them. They let an export read back as the trace that it was made from.
constexpr Number export_header = 2000, export_origin = 2001;
/// Bits of `sequence_flags`.
constexpr std::uint32_t incremental_state_cleared = 1, needs_incremental_state = 2;
}  // namespace packet

// The kernel's events.

namespace bundle {
constexpr Number cpu = 1, event = 2, lost_events = 3, compact_sched = 4, clock = 5, ftrace_timestamp = 6,
                 boot_timestamp = 7, error = 8, last_read_timestamp = 9, previous_end_timestamp = 10,
                 event_descriptor = 11;
/// A value of `clock`.
constexpr std::uint32_t monotonic_raw = 4;
}  // namespace bundle
namespace compact_sched {
constexpr Number switch_timestamp = 1, switch_prev_state = 2, switch_next_pid = 3, switch_next_prio = 4, names = 5,
                 switch_name_index = 6, waking_timestamp = 7, waking_pid = 8, waking_target_cpu = 9, waking_prio = 10,
                 waking_name_index = 11, waking_common_flags = 12;
}
/// The reader lists more events, with their fields, in `ftrace_events.cpp`.
namespace ftrace_event {
constexpr Number timestamp = 1, pid = 2, print = 3, sched_switch = 4, cpu_frequency = 11, cpu_idle = 13,
                 sched_waking = 20, task_newtask = 235, generic = 327;
}
namespace sched_switch {
constexpr Number prev_comm = 1, prev_pid = 2, prev_prio = 3, prev_state = 4, next_comm = 5, next_pid = 6, next_prio = 7;
}
namespace sched_waking {
constexpr Number comm = 1, pid = 2, prio = 3, success = 4, target_cpu = 5;
}
/// `cpu_frequency` and `cpu_idle`.
namespace cpu_state {
constexpr Number state = 1, cpu_id = 2;
}
namespace generic_event {
constexpr Number name = 1, field = 2;
}
namespace generic_field {
constexpr Number name = 1, string_value = 3, int_value = 4, uint_value = 5;
}
namespace event_descriptor {
constexpr Number field_id = 1, message = 2;
}
/// Protobuf's own `DescriptorProto` and `FieldDescriptorProto`.
namespace message_descriptor {
constexpr Number name = 1, field = 2;
}
namespace field_descriptor {
constexpr Number name = 1, number = 3, type = 5;
constexpr std::uint32_t uint64_type = 4;
}  // namespace field_descriptor

// Track events.

namespace track_event {
constexpr Number delta_us = 1, category_id = 3, annotation = 4, legacy = 6, type = 9, name_id = 10, track_uuid = 11,
                 absolute_us = 16, category = 22, name = 23, counter_value = 30, real_counter_value = 44;
enum class Type : std::uint8_t { unspecified, slice_begin, slice_end, instant, counter };
}  // namespace track_event
namespace legacy_event {
constexpr Number name_id = 1, phase = 2, duration_us = 3, unscoped_id = 6, id_scope = 7, local_id = 10, global_id = 11,
                 pid_override = 18, tid_override = 19;
}
namespace annotation {
constexpr Number name_id = 1, bool_value = 2, uint_value = 3, int_value = 4, double_value = 5, string_value = 6,
                 pointer_value = 7, nested_value = 8, json_value = 9, name = 10, entry = 11, element = 12,
                 string_id = 17;
}
namespace nested_value {
constexpr Number key = 2, entry = 3, element = 4, int_value = 5, double_value = 6, bool_value = 7, string_value = 8;
}
namespace track_descriptor {
constexpr Number uuid = 1, name = 2, process = 3, thread = 4, parent_uuid = 5, counter = 8, static_name = 10,
                 atrace_name = 13;
}
namespace process_descriptor {
constexpr Number pid = 1, name = 6;
}
namespace thread_descriptor {
constexpr Number pid = 1, tid = 2, name = 5, reference_us = 6;
}
namespace counter_descriptor {
constexpr Number multiplier = 4, is_incremental = 5;
}
namespace interned_data {
constexpr Number categories = 1, event_names = 2, annotation_names = 3, kernel_symbols = 26, annotation_strings = 29;
}
namespace interned_name {
constexpr Number id = 1, name = 2;
}
/// A packet's `defaults` have `packet::clock_id`, and a `packet::track_event` with `track_event::track_uuid`.

// The recording and its machine.

namespace clock_snapshot {
constexpr Number clock = 1, primary_clock = 2;
}
namespace clock_reading {
constexpr Number id = 1, timestamp = 2, is_incremental = 3, unit_ns = 4;
}
namespace process_tree {
constexpr Number process = 1, thread = 2;
}
namespace listed_process {
constexpr Number pid = 1, command_line = 3;
}
namespace listed_thread {
constexpr Number tid = 1, name = 2, pid = 3;
}
namespace system_info {
constexpr Number utsname = 1, android_build = 2, recorder_version = 4;
}
namespace utsname {
constexpr Number release = 3, machine = 4;
}
namespace service_event {
constexpr Number tracing_started = 2;
}
namespace trace_config {
constexpr Number data_source = 2;
}
namespace data_source {
constexpr Number config = 1;
}
namespace source_config {
constexpr Number name = 1, target_buffer = 2;
}
namespace trace_stats {
constexpr Number buffer = 1;
}
namespace buffer_stats {
constexpr Number chunks_overwritten = 3, chunks_discarded = 18;
}
namespace ftrace_stats {
constexpr Number phase = 1, cpu = 2, unknown_event = 6, failed_event = 7, preserves_buffer = 8;
/// A value of `phase`.
constexpr std::uint32_t at_start = 1;
}  // namespace ftrace_stats
namespace cpu_stats {
constexpr Number cpu = 1, overrun = 3, commit_overrun = 4, dropped_events = 8;
}

// Our own fields.

/// An export begins with one of these for each machine.
namespace export_header {
constexpr Number host = 1, architecture = 2, from_epoch = 3, some_cpus = 4, some_threads = 5, sampled = 6;
}

/// What a packet of an export stands for in the trace that it was made from.
struct Origin {
  enum class Role : std::uint8_t {
    none,           ///< Just what it is to Perfetto.
    kernel_event,   ///< An instant.
    program_event,  ///< An instant, of a user-space trace.
    call,           ///< A slice. Its last argument is the result.
    call_exit,      ///< The same, if the call's entry is an instant too.
    interrupt,      ///< A slice. Its argument is the number.
    soft_interrupt,
    kernel_gap,  ///< A slice. Its arguments are the `Gap::Kind`, and the count of lost events if that is known.
    program_gap,
    derived_span,  ///< A slice that the instants imply.
    first_slice,   ///< A switch to the first thread that is known on a CPU, or that is known again after a gap.
    after_hole,    ///< A switch that ends a time in which the CPU's thread is unknown.
  };
  static constexpr unsigned most_context_fields = 15;

  Role role = Role::none;
  unsigned context_fields = 0;  ///< How many of an instant's first arguments are its context.
  std::optional<unsigned> cpu{};
  std::optional<unsigned> entry_cpu{};  ///< Of a call that ended on another CPU.

  [[nodiscard]] constexpr std::uint64_t packed() const {
    return static_cast<unsigned>(role) | context_fields << 4U | pack(cpu) << 8U | pack(entry_cpu) << 32U;
  }
  static constexpr Origin unpacked(std::uint64_t bits) {
    return {static_cast<Role>(bits & 15U), static_cast<unsigned>(bits >> 4U & 15U), unpack(bits >> 8U),
            unpack(bits >> 32U)};
  }

 private:
  static constexpr std::uint64_t pack(std::optional<unsigned> number) { return number ? *number + 1 : 0; }
  static constexpr std::optional<unsigned> unpack(std::uint64_t bits) {
    const auto number = static_cast<unsigned>(bits & 0xFF'FFFFU);
    return number == 0 ? std::nullopt : std::optional{number - 1};
  }
};

}  // namespace tracebraid::perfetto_fields
