#pragma once

#include <tracebraid/json.hpp>

#include "tools/timeline/collection.hpp"

namespace tracebraid::timeline {

/// A row's place among `Rows`, by which the page knows it.
using RowId = std::uint32_t;

/// A CPU, or a thread. Threads that have one tid in turn share its lanes, and each has the boxes of its own time.
struct TimelineRow {
  bool is_cpu = false;
  Owner owner;
  Time born = earliest;
  TimeRange seen{latest, earliest};  ///< From its first box to its last.
  std::string comm{};
  Time cpu_time{};
  unsigned kinds = 0;  ///< A bit for each kind of lane that it has. With none, the row only lends its name to slices.
};

/// All CPUs in their order, and then all threads, the busiest first.
class Rows {
 public:
  Rows() = default;
  Rows(const TraceSet& traces, const Collection& summary);

  [[nodiscard]] const std::vector<TimelineRow>& all() const { return rows_; }
  [[nodiscard]] std::optional<RowId> thread(Owner owner, Time time) const;
  /// The same, with a host as the tables name it. That is empty if there is only one.
  [[nodiscard]] std::optional<RowId> thread(std::string_view host, std::int64_t tid, Time time) const;
  /// Those of a lane's boxes that begin while this thread has its tid.
  [[nodiscard]] std::span<const Box> own_boxes(RowId id, std::span<const Box> boxes) const;
  /// "name (tid)".
  [[nodiscard]] std::string name_of_thread(Owner owner, Time time) const;
  /// The rows that have lanes.
  [[nodiscard]] std::vector<RowId> shown() const;
  [[nodiscard]] Owners owners_of(std::span<const RowId> ids) const;

  /// Adds the members `rows`, `hosts` and `omitted`.
  void write(JsonWriter& json, std::span<const RowId> ids, Time origin) const;

 private:
  std::vector<TimelineRow> rows_;
  std::vector<RowId> threads_by_birth_;  ///< By owner first.
  std::map<std::uint32_t, std::string> hosts_;
  std::map<std::uint32_t, std::string> kernel_hosts_;
};

/// Text from a trace as a page may show it: printable, and of bounded length.
std::string shown_text(std::string_view text, std::size_t most_bytes = 160);

}  // namespace tracebraid::timeline
