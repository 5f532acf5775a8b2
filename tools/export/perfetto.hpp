#pragma once

#include <cstdint>
#include <functional>
#include <ostream>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>
#include <tracebraid/event.hpp>

namespace tracebraid::tools {

/// Streams packets in Perfetto's protobuf format. `machine` is 0 for the first host.
class PerfettoWriter {
 public:
  struct Task {
    std::int64_t tid = 0;
    std::string name;
  };
  struct Track {
    std::uint64_t id = 0;
    std::uint32_t machine = 0;
  };

  PerfettoWriter(std::ostream& out, std::string name) : out_{&out}, name_{std::move(name)} {}

  // These two are ftrace's events, from which Perfetto builds its CPU and thread-state tracks.
  void context_switch(std::uint32_t machine, unsigned cpu, Time time, const Task& previous, std::int64_t state,
                      const Task& next);
  void waking(std::uint32_t machine, unsigned cpu, Time time, std::int64_t waker, const Task& woken);

  void describe_track(Track track, std::string_view name);
  void describe_thread(Track track, std::int64_t pid, const Task& thread);
  void slice(Track track, Time begin, Time end, std::string_view name, std::optional<std::int64_t> result = {});
  /// With the event's fields as its arguments.
  void instant(Track track, const Event& event);

  /// Writes what is still held. Throws as `flush` does.
  void finish();

 private:
  template <class Fill>
  void packet(std::uint32_t machine, const Fill& fill);
  template <class Fill>
  void ftrace_event(std::uint32_t machine, unsigned cpu, Time time, std::int64_t tid, const Fill& fill);
  template <class Fill>
  void track_event(Track track, Time time, std::int32_t type, const Fill& fill);

  std::ostream* out_;
  std::string name_;
  std::string buffer_;
};

}  // namespace tracebraid::tools
