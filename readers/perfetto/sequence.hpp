#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tracebraid/trace.hpp>

#include "readers/perfetto/clocks.hpp"
#include "readers/perfetto/tracks.hpp"
#include "readers/perfetto/wire.hpp"

namespace tracebraid::perfetto {

/// Why some packets are missing, and where in the file that shows.
struct Loss {
  Gap::Kind kind = Gap::Kind::lost;
  std::uint64_t offset_bytes = 0;
  std::string cause{};

  [[nodiscard]] Gap gap(Time begin, Time end) const {
    return {.kind = kind, .begin = begin, .end = std::max(begin, end), .offset_bytes = offset_bytes, .cause = cause};
  }
};

/// The packets of one writer, most often one thread. They come in the order in which it wrote them.
///
/// A writer says a thing once, such as a name, and refers to it afterwards. From time to time it starts afresh, so that
/// a reader which has missed something can join in again. What it has said since then is its *state*.
class Sequence {
 public:
  Sequence(std::uint32_t number, Budget& budget);

  /// The writer starts afresh.
  void clear_state();
  /// Some of its packets are missing, and with them perhaps a part of the state.
  void lose(const Loss& loss);

  void add_interned(std::string_view message);
  /// For tables whose entries are kept as the messages that they are.
  void add_interned_messages(std::string_view message, std::initializer_list<Number> tables);
  void set_defaults(std::string_view message);
  /// `table` is a field of `interned_data`. Null if there is no such entry.
  [[nodiscard]] const std::string* interned(Number table, std::uint64_t entry_id) const;
  /// Adds to a counter whose values are differences, and returns the sum.
  double add_to_counter(std::uint64_t track, double difference);

  /// Nothing if the packet's clock is one of the sequence's own, and has not been set.
  std::optional<Reading> read_clock(ClockId clock, std::uint64_t stamp);

  std::uint32_t id;
  bool has_state = false;
  /// Changes whenever an interned id may have changed its meaning.
  std::uint64_t generation = 0;
  std::uint64_t default_track = 0;
  std::map<ClockId, SequenceClock> clocks;
  Owner legacy_thread;
  std::optional<std::uint64_t> legacy_clock_us;

  bool starts_whole = false;  ///< Its first packet says that none came before.
  std::uint64_t damages_seen = 0;
  std::uint64_t loss_count = 0;
  Loss last_loss;

  // Of its track events.
  std::uint64_t losses_reported = 0;
  std::uint64_t breaks = 0;  ///< How often some were lost between two others.
  Time last_time = earliest;

 private:
  void intern(const WireField& entry, std::string_view text);

  Budget* budget_;
  std::uint64_t spent_bytes_ = 0;
  ClockId default_clock_ = boot_clock;
  absl::flat_hash_map<std::pair<Number, std::uint64_t>, std::string> interned_;
  absl::flat_hash_map<std::uint64_t, double> counters_;
};

}  // namespace tracebraid::perfetto
