#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tracebraid/internal/state_hook.hpp>
#include <utility>
#include <vector>

#include "engine/decode/walker.hpp"
#include "engine/support/buffer.hpp"
#include "engine/support/vectors.hpp"

namespace tracebraid {

using detail::Record;
class File;

/// A decoded block: its bytes, and where each event lies in them. Its events point to it, so it never moves.
struct Block : detail::BlockView {
  /// A gap that only decoding shows. It begins after `events_before` events, and ends at `next_event`.
  struct Hole {
    std::size_t events_before = 0;
    std::size_t next_event = 0;
    Gap gap;
  };

  explicit Block(Arena* arena = nullptr)
      : bytes{arena}, records{arena}, ends{arena}, cycles{arena}, greatest_so_far{arena} {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() = default;

  /// Set this for one `load`, if the block's file is open already.
  std::shared_ptr<const File> open_file;

  Buffer<std::uint8_t> bytes;
  Buffer<Record> records;
  /// Where each event ends, in bits. Empty if the layouts of the events tell.
  Buffer<std::uint32_t> ends;
  std::vector<Hole> holes;
  std::uint32_t first_type = 0;  ///< The index of its trace's first event type.

  std::uint64_t scope_begin_bits = 0;  ///< Where the fields of `Scope::block` start.
  std::vector<std::uint64_t> shared_slots;

  Buffer<std::uint64_t> cycles;  ///< For each record. Empty if cycles are nanoseconds since `cycle_origin`.
  std::int64_t cycle_origin = 0;

  /// Merging goes by each tracefile's greatest time so far. For each record; empty unless time steps back.
  Buffer<std::int64_t> greatest_so_far;
  bool steps_back = false;
  /// The merge key of every `mark_stride`th record. Searching these first misses the cache far less often.
  std::vector<Time> marks;
  static constexpr std::size_t mark_stride = 32;
  TimeRange span;                                   ///< The least and the greatest time, if there are events.
  std::vector<std::unique_ptr<BlockRows>> scanned;  ///< What `rows` points to.

  /// Decodes a block of a tracefile of `traces`. Damage becomes a hole, never an exception.
  void load(const TraceSet& traces, const Tracefile& source, std::uint32_t block_number) {
    load(traces.types(), source, block_number);
  }
  /// `all_types` lists each type at its `index`, and must outlive the block's events.
  void load(std::span<const EventType* const> all_types, const Tracefile& source, std::uint32_t block_number);

  [[nodiscard]] static const Block& of(const Event& event) { return static_cast<const Block&>(*event.place.block); }
  [[nodiscard]] Event event(const Record& record) const { return {detail::Place::of(*this, record, index_of(record))}; }
  [[nodiscard]] std::uint64_t end_bits(const Record& record) const;
  [[nodiscard]] Time merge_key(const Record& record) const {
    return Time{steps_back ? greatest_so_far[index_of(record)] : record.time_ns};
  }
  [[nodiscard]] std::uint32_t index_of(const Record& record) const {
    return static_cast<std::uint32_t>(&record - records.data());
  }

  /// Call this once the records are final, if the block is to be cut into windows.
  void set_marks();

  /// Drops the events whose records fail the test.
  template <class Test>
  void keep_if(const Test& test) {
    // Without a branch: which events are kept is hard to predict.
    const auto compact = [&test, all = records.span()](auto& column) {
      auto* out = column.begin();
      const auto* in = column.begin();
      for (const Record& record : all.first(column.size())) {
        const auto step = static_cast<std::ptrdiff_t>(test(record));
        *out = *in++;
        out += step;
      }
      column.resize(static_cast<std::size_t>(out - column.begin()));
    };
    compact(ends);
    compact(cycles);
    compact(greatest_so_far);
    compact(records);
  }

  /// Drops all events but those at these places, which must rise.
  void keep_only(std::span<const std::uint32_t> places);

  // For decoders.

  [[nodiscard]] const BlockInfo& info() const { return tracefile->blocks[number]; }
  /// Sets the size of `bytes`, keeping its contents, and pads it. Throws `DecodeError` past the block size limit.
  void resize(std::uint64_t size_bytes);
  /// The file that `info()` names. Throws `Error` if it cannot be opened.
  const File& file();
  /// Fills `bytes` from the place that `info()` gives. Returns false if the file ends too soon.
  bool read();
  void add_loss(std::size_t before_index, std::optional<std::uint64_t> lost, std::uint64_t offset_bytes);
  /// `offset_bytes` counts from the start of the block.
  void add_damage(std::size_t before_index, std::uint64_t offset_bytes, const std::string& cause);
  /// Throws `DecodeError` if events were made out of a stretch of zeros, which many formats would take for events.
  void refuse_zeroed_events() const;

  /// Drops all but the first events, in a block that has `ends`.
  void truncate(std::size_t count) {
    records.resize(count);
    ends.resize(count);
  }
  /// Appends records for the caller to fill, in a block that has no `ends`.
  std::span<Record> extend(std::size_t count);
  [[nodiscard]] std::uint32_t route_of(std::uint32_t type_in_trace) const { return 2 * (first_type + type_in_trace); }

  /// For a decoder that wrote cycles in place of times. `to_time` is fastest if it has no branch.
  template <class ToTime>
  void convert_cycles(const ToTime& to_time) {
    cycles.resize(records.size());
    steps_back |= run_vectorised([&] {
      // With copies, which the compiler need not reload after each store.
      const ToTime convert = to_time;
      const std::size_t count = records.size();
      Record* const all = records.data();
      std::uint64_t* const saved = cycles.data();
#pragma omp simd
      for (std::size_t index = 0; index < count; ++index) {
        saved[index] = static_cast<std::uint64_t>(all[index].time_ns);
        all[index].time_ns = Time{convert(saved[index])}.count();
      }
      std::int64_t falls = 0;
#pragma omp simd reduction(| : falls)
      for (std::size_t index = 1; index < count; ++index)
        falls |= static_cast<std::int64_t>(all[index].time_ns < all[index - 1].time_ns);
      return falls != 0;
    });
  }

 private:
  friend class EventWriter;
  void make_room(std::size_t count);
  /// For one more record and its end, after the first `count`.
  void make_room_for_end(std::size_t count);
  void decode();
  void measure();
  void correct(const ClockCorrection& correction);
};

/// Appends a decoder's events to a block. They count once it is destroyed.
class EventWriter {
 public:
  explicit EventWriter(Block& block)
      : block_{&block},
        records_{block.records.data()},
        ends_{block.ends.data()},
        room_{std::min(block.records.capacity(), block.ends.capacity())},
        count_{block.records.size()},
        first_route_{block.route_of(0)},
        previous_ns_{count_ == 0 ? earliest.count() : block.records.back().time_ns} {}
  EventWriter(const EventWriter&) = delete;
  EventWriter& operator=(const EventWriter&) = delete;
  [[gnu::always_inline]] ~EventWriter() {
    block_->truncate(count_);
    block_->steps_back |= steps_back_;
  }

  /// `type` is an index into the trace's own types.
  /// Forced inline, with the destructor, so that the writer's members live in registers.
  [[gnu::always_inline]] void add(std::uint64_t time_ns, std::uint32_t type, std::uint64_t begin_bits,
                                  std::uint64_t end_bits) {
    if (count_ >= room_) [[unlikely]] {
      block_->make_room_for_end(count_);
      records_ = block_->records.data();
      ends_ = block_->ends.data();
      room_ = block_->records.capacity();
    }
    const auto time = static_cast<std::int64_t>(time_ns);
    steps_back_ |= time < std::exchange(previous_ns_, time);
    records_[count_] = {time, static_cast<std::uint32_t>(begin_bits), first_route_ + (2 * type)};
    ends_[count_++] = static_cast<std::uint32_t>(end_bits);
  }
  [[nodiscard]] std::size_t size() const { return count_; }

 private:
  Block* block_;
  Record* records_;
  std::uint32_t* ends_;
  std::size_t room_;
  std::size_t count_;
  std::uint32_t first_route_;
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
