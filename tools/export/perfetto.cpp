#include "tools/export/perfetto.hpp"

#include <fmt/format.h>

#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>
#include <vector>

#include "tools/command/output.hpp"

namespace tracebraid::tools {
namespace {

using Message = protozero::pbf_writer;
using Number = protozero::pbf_tag_type;

// Field numbers, from Perfetto's protos/perfetto/trace/.
constexpr Number trace_packet = 1;
namespace packet_field {
constexpr Number ftrace_events = 1, timestamp = 8, sequence_id = 10, track_event = 11, track_descriptor = 60,
                 machine_id = 98;
}
namespace bundle {
constexpr Number cpu = 1, event = 2;
}
namespace ftrace {
constexpr Number timestamp = 1, pid = 2, sched_switch = 4, sched_waking = 20;
}
namespace sched_switch {
constexpr Number prev_comm = 1, prev_pid = 2, prev_state = 4, next_comm = 5, next_pid = 6;
}
namespace sched_waking {
constexpr Number comm = 1, pid = 2, success = 4;
}
namespace descriptor {
constexpr Number uuid = 1, name = 2, thread = 4;
}
namespace thread_descriptor {
constexpr Number pid = 1, tid = 2, thread_name = 5;
}
namespace track_event_field {
constexpr Number debug_annotations = 4, type = 9, track_uuid = 11, name = 23;
constexpr std::int32_t slice_begin = 1, slice_end = 2, instant = 3;
}  // namespace track_event_field
namespace annotation {
constexpr Number uint_value = 3, int_value = 4, double_value = 5, string_value = 6, name = 10;
}

/// Protobuf's strings must be valid UTF-8.
void add_text(Message& message, Number field, std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; })) {
    message.add_string(field, text.data(), text.size());
  } else {
    message.add_string(field, printable(text));
  }
}

std::uint64_t stamp(Time time) {
  if (time < Time{}) throw Error{"Perfetto cannot show times before 0; --clock-offset moves them"};
  return static_cast<std::uint64_t>(time.count());
}

/// One argument for each number and string, under its path.
class Annotator final : public FieldVisitor {
 public:
  explicit Annotator(Message& event) : event_{&event} {}

  void integer(const FieldType& type, std::uint64_t value) override {
    add(type, [&](Message& argument) {
      type.is_signed ? argument.add_int64(annotation::int_value, static_cast<std::int64_t>(value))
                     : argument.add_uint64(annotation::uint_value, value);
    });
  }
  void real(const FieldType& type, double value) override {
    add(type, [value](Message& argument) { argument.add_double(annotation::double_value, value); });
  }
  void text(const FieldType& type, std::string_view value) override {
    add(type, [value](Message& argument) { add_text(argument, annotation::string_value, value); });
  }
  void blob(const FieldType& type, std::span<const std::uint8_t> value) override {
    text(type, fmt::format("{:02x}", fmt::join(value, "")));
  }
  void enter(const FieldType& type) override { levels_.push_back({path_of(type), type.kind == Kind::array, 0}); }
  void leave(const FieldType& /*type*/) override { levels_.pop_back(); }

 private:
  struct Level {
    std::string path;
    bool is_array;
    std::uint64_t count;
  };

  std::string path_of(const FieldType& type) {
    if (levels_.empty()) return {};
    Level& level = levels_.back();
    if (level.is_array) return fmt::format("{}_{}", level.path, level.count++);
    return level.path.empty() || type.name.empty() ? level.path + type.name : level.path + "." + type.name;
  }

  void add(const FieldType& type, const auto& add_value) {
    Message argument{*event_, track_event_field::debug_annotations};
    add_text(argument, annotation::name, path_of(type));
    add_value(argument);
  }

  Message* event_;
  std::vector<Level> levels_;
};

}  // namespace

template <class Fill>
void PerfettoWriter::packet(std::uint32_t machine, const Fill& fill) {
  constexpr std::size_t most_held_bytes = 1U << 20;
  if (buffer_.size() > most_held_bytes) finish();
  Message trace{buffer_};
  Message message{trace, trace_packet};
  message.add_uint32(packet_field::sequence_id, machine + 1);
  if (machine != 0) message.add_uint32(packet_field::machine_id, machine);
  fill(message);
}

template <class Fill>
void PerfettoWriter::ftrace_event(std::uint32_t machine, unsigned cpu, Time time, std::int64_t tid, const Fill& fill) {
  packet(machine, [&](Message& message) {
    Message events{message, packet_field::ftrace_events};
    events.add_uint32(bundle::cpu, cpu);
    Message event{events, bundle::event};
    event.add_uint64(ftrace::timestamp, stamp(time));
    event.add_uint32(ftrace::pid, static_cast<std::uint32_t>(tid));
    fill(event);
  });
}

template <class Fill>
void PerfettoWriter::track_event(Track track, Time time, std::int32_t type, const Fill& fill) {
  packet(track.machine, [&](Message& message) {
    message.add_uint64(packet_field::timestamp, stamp(time));
    Message event{message, packet_field::track_event};
    event.add_enum(track_event_field::type, type);
    event.add_uint64(track_event_field::track_uuid, track.id);
    fill(event);
  });
}

void PerfettoWriter::context_switch(std::uint32_t machine, unsigned cpu, Time time, const Task& previous,
                                    std::int64_t state, const Task& next) {
  ftrace_event(machine, cpu, time, previous.tid, [&](Message& event) {
    Message change{event, ftrace::sched_switch};
    add_text(change, sched_switch::prev_comm, previous.name);
    change.add_int32(sched_switch::prev_pid, static_cast<std::int32_t>(previous.tid));
    change.add_int64(sched_switch::prev_state, state);
    add_text(change, sched_switch::next_comm, next.name);
    change.add_int32(sched_switch::next_pid, static_cast<std::int32_t>(next.tid));
  });
}

void PerfettoWriter::waking(std::uint32_t machine, unsigned cpu, Time time, std::int64_t waker, const Task& woken) {
  ftrace_event(machine, cpu, time, waker, [&](Message& event) {
    Message wakeup{event, ftrace::sched_waking};
    add_text(wakeup, sched_waking::comm, woken.name);
    wakeup.add_int32(sched_waking::pid, static_cast<std::int32_t>(woken.tid));
    wakeup.add_int32(sched_waking::success, 1);
  });
}

void PerfettoWriter::describe_track(Track track, std::string_view name) {
  packet(track.machine, [&](Message& message) {
    Message described{message, packet_field::track_descriptor};
    described.add_uint64(descriptor::uuid, track.id);
    add_text(described, descriptor::name, name);
  });
}

void PerfettoWriter::describe_thread(Track track, std::int64_t pid, const Task& thread) {
  packet(track.machine, [&](Message& message) {
    Message described{message, packet_field::track_descriptor};
    described.add_uint64(descriptor::uuid, track.id);
    Message owner{described, descriptor::thread};
    owner.add_int32(thread_descriptor::pid, static_cast<std::int32_t>(pid));
    owner.add_int32(thread_descriptor::tid, static_cast<std::int32_t>(thread.tid));
    add_text(owner, thread_descriptor::thread_name, thread.name);
  });
}

void PerfettoWriter::slice(Track track, Time begin, Time end, std::string_view name,
                           std::optional<std::int64_t> result) {
  track_event(track, begin, track_event_field::slice_begin, [&](Message& event) {
    add_text(event, track_event_field::name, name);
    if (!result) return;
    Message argument{event, track_event_field::debug_annotations};
    add_text(argument, annotation::name, "ret");
    argument.add_int64(annotation::int_value, *result);
  });
  track_event(track, end, track_event_field::slice_end, [](Message& /*event*/) {});
}

void PerfettoWriter::instant(Track track, const Event& event) {
  track_event(track, event.time(), track_event_field::instant, [&event](Message& message) {
    add_text(message, track_event_field::name, event.name());
    Annotator annotator{message};
    event.visit(annotator);
  });
}

void PerfettoWriter::finish() {
  *out_ << buffer_;
  buffer_.clear();
  flush(*out_, name_);
}

}  // namespace tracebraid::tools
