#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <tracebraid/event.hpp>
#include <utility>
#include <vector>

#include "engine/decode/walker.hpp"
#include "engine/support/buffer.hpp"

namespace tracebraid {

/// A decoded block: its bytes, and where each event lies in them. Its events point to it, so it never moves.
struct Block : detail::BlockView {
  /// A gap that only decoding shows. It begins after `events_before` events, and ends at `next_event`.
  struct Hole {
    std::size_t events_before = 0;
    std::size_t next_event = 0;
    Gap gap;
  };

  Block() = default;
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() = default;

  Buffer<std::uint8_t> bytes;
  Buffer<Event> events;
  std::vector<Hole> holes;
  std::uint32_t first_type = 0;  ///< The index of its trace's first event type.

  std::uint64_t scope_begin_bits = 0;  ///< Where the fields of `Scope::block` start.
  std::vector<std::uint64_t> shared_slots;

  Buffer<std::uint64_t> cycles;  ///< By event index. Empty if cycles are nanoseconds since `cycle_origin`.
  std::int64_t cycle_origin = 0;

  /// Merging goes by each tracefile's greatest time so far. By event index; empty unless time steps back.
  Buffer<std::int64_t> greatest_so_far;
  bool steps_back = false;
  TimeRange span;  ///< The least and the greatest time, if there are events.

  /// Decodes a block of a tracefile of `traces`. Damage becomes a hole, never an exception.
  void load(const TraceSet& traces, const Tracefile& source, std::uint32_t block_number);

  [[nodiscard]] Time merge_key(const Event& event) const {
    return steps_back ? Time{greatest_so_far[event.record.index()]} : event.time();
  }

  // For decoders.

  [[nodiscard]] const BlockInfo& info() const { return tracefile->blocks[number]; }
  /// Sets the size of `bytes`, keeping its contents, and pads it. Throws `DecodeError` past the block size limit.
  void resize(std::uint64_t size_bytes);
  /// Fills `bytes` from the place that `info()` gives. Returns false if the file ends too soon.
  bool read();
  void add_loss(std::size_t before_index, std::optional<std::uint64_t> lost, std::uint64_t offset_bytes);
  /// `offset_bytes` counts from the start of the block.
  void add_damage(std::size_t before_index, std::uint64_t offset_bytes, const std::string& cause);
  /// Throws `DecodeError` if events were made out of a stretch of zeros, which many formats would take for events.
  void refuse_zeroed_events() const;

  /// For a decoder that wrote cycles in place of times.
  template <class ToTime>
  void convert_cycles(const ToTime& to_time) {
    cycles.resize(events.size());
    std::int64_t previous = earliest.count();
    for (std::size_t index = 0; index < events.size(); ++index) {
      std::int64_t& time_ns = events[index].record.time_ns;
      cycles[index] = static_cast<std::uint64_t>(time_ns);
      time_ns = Time{to_time(cycles[index])}.count();
      steps_back |= time_ns < std::exchange(previous, time_ns);
    }
  }

 private:
  void measure();
  void correct(const ClockCorrection& correction);
};

/// Appends a decoder's events to a block. They count once it is destroyed.
class EventWriter {
 public:
  explicit EventWriter(Block& block)
      : block_{&block},
        room_{block.events.data(), block.events.capacity()},
        first_type_{block.first_type},
        count_{static_cast<std::uint32_t>(block.events.size())},
        previous_ns_{count_ == 0 ? earliest.count() : block.events[count_ - 1].record.time_ns} {}
  EventWriter(const EventWriter&) = delete;
  EventWriter& operator=(const EventWriter&) = delete;
  ~EventWriter() {
    block_->events.resize(count_);
    block_->steps_back |= steps_back_;
  }

  /// `type` is an index into the trace's own types.
  void add(std::uint64_t time_ns, std::uint32_t type, std::uint64_t begin_bits, std::uint64_t end_bits) {
    if (count_ >= room_.size()) [[unlikely]] {
      room_ = make_room(*block_, count_);
    }
    const auto time = static_cast<std::int64_t>(time_ns);
    steps_back_ |= time < std::exchange(previous_ns_, time);
    room_[count_].record = {
        time,  block_, static_cast<std::uint32_t>(begin_bits), static_cast<std::uint32_t>(end_bits), first_type_ + type,
        count_};
    ++count_;
  }
  [[nodiscard]] std::uint32_t size() const { return count_; }

 private:
  static std::span<Event> make_room(Block& block, std::size_t count);

  Block* block_;
  std::span<Event> room_;
  std::uint32_t first_type_;
  std::uint32_t count_;
  std::int64_t previous_ns_;
  bool steps_back_ = false;
};

/// The part of a reader that turns one block into events. It is called on many threads at once.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// An `Error` discards all the block's events, since none can be trusted.
  /// To keep those before the trouble, call `Block::add_damage` instead.
  virtual void decode(Block& block) const = 0;
};

/// The greatest time that a block can hold, as far as its headers and its successor tell.
Time latest_possible(const Tracefile& tracefile, std::size_t block_number);
/// The first block that can hold an event at or after `time`.
std::size_t first_block_reaching(const Tracefile& tracefile, Time time);

}  // namespace tracebraid
