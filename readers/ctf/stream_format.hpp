#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/decode/block.hpp"
#include "engine/decode/layout.hpp"
#include "readers/ctf/event_header.hpp"
#include "readers/ctf/metadata.hpp"
#include "readers/packed/packed_events.hpp"

namespace tracebraid::ctf {

/// Cycles to time, rounding exactly as Babeltrace 2 does, so that the two print the same.
class TimeScale {
 public:
  explicit TimeScale(const std::optional<ClockClass>& clock);

  Time operator()(std::uint64_t cycles) const;
  /// The time at cycle 0, if a cycle is a nanosecond.
  [[nodiscard]] std::optional<std::int64_t> nanosecond_origin() const;

 private:
  [[nodiscard]] __int128_t nanoseconds(std::uint64_t cycles) const;

  std::uint64_t frequency_hz_;
  std::int64_t origin_ns_ = 0;
};

/// A stream class, compiled for decoding.
class StreamFormat {
 public:
  /// Moves the class's events to the end of `types`.
  StreamFormat(StreamClass& source, std::vector<EventType>& types);

  [[nodiscard]] const FieldType* packet_context() const { return packet_context_.get(); }
  [[nodiscard]] const TimeScale& time_scale() const { return time_scale_; }
  [[nodiscard]] bool events_have_times() const { return events_have_times_; }
  /// Whether a packet's times make sense only after the previous packet's last event.
  [[nodiscard]] bool carries_clock_over() const { return carries_clock_over_; }

  /// Reads an event's header and returns its class id.
  std::uint64_t read_header(Walker& walker, std::uint64_t& cycles) const;

  /// Steps over one whole event.
  packed::Found read_event(Walker& walker, std::uint64_t& cycles) const;
  /// Adds the events from the walker's position to its end to the block, each timed at its cycles plus `origin`.
  void read_events(Walker& walker, std::uint64_t cycles, std::uint64_t origin, Block& block) const;

 private:
  void pack();

  std::shared_ptr<const FieldType> packet_context_;
  std::shared_ptr<const FieldType> header_;
  TimeScale time_scale_;
  bool events_have_times_;
  bool carries_clock_over_ = false;
  std::uint64_t default_id_ = 0;

  std::uint32_t first_type_;
  std::vector<EventType> types_;  ///< Their layouts only.
  std::vector<std::uint32_t> by_small_id_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_large_id_;

  HeaderForms forms_;
  std::optional<packed::PackedEvents> packed_;
};

}  // namespace tracebraid::ctf
