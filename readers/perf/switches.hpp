#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/decode/block.hpp"
#include "readers/perf/recording.hpp"
#include "readers/perf/threads.hpp"

namespace tracebraid::perf {

/// What `perf record --switch-events` writes as a thread leaves a CPU, and again as the next arrives.
struct SwitchRecord {
  /// Nothing for any other record, or one that lacks its time or its CPU. If only some threads are followed, one that
  /// exits has no last switch, so its exit stands in for that.
  static std::optional<SwitchRecord> read(const Recording& recording, std::string_view bytes);

  std::uint64_t time;
  std::uint32_t cpu;
  std::int32_t tid;
  std::int32_t other_tid;  ///< 0 unless the whole CPU is recorded.
  bool is_arrival;
  bool is_preempted;
  bool is_exit;
};

/// Makes auxiliary events of switch records, for the kernel's state to follow.
class SwitchEvents {
 public:
  /// Adds their type, unless there are none or `sched_switch` tells as much.
  SwitchEvents(const Recording& recording, bool has_sched_switch, std::vector<EventType>& types);

  /// The type and the time of the event that a record gives, if it gives one.
  [[nodiscard]] std::optional<std::pair<std::uint32_t, std::uint64_t>> event_of(std::string_view bytes) const;
  /// Gives those events of a decoded block their fields, in records appended to its bytes.
  void render(Block& block, const ThreadTable& threads) const;

 private:
  const Recording* recording_;
  std::optional<std::uint32_t> type_;
  bool follows_threads_;
  bool has_sched_switch_;
};

}  // namespace tracebraid::perf
