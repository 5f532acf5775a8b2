#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/decode/block.hpp"

namespace tracebraid {

/// Consecutive events of one block.
struct Slice {
  const Block* block = nullptr;
  std::span<const Event> events;
  Time floor = earliest;  ///< The greatest time in the tracefile's earlier blocks.

  /// Keys never fall within a tracefile, and sorting on them gives the order of a heap merge on event times.
  [[nodiscard]] Time key(const Event& event) const { return std::max(floor, block->merge_key(event)); }

  /// Removes the events whose keys are below `bound`, and returns them.
  Slice take_before(Time bound) {
    const auto is_before = [&](const Event& event) { return key(event) < bound; };
    // With many tracefiles the split is near the front, and each probe further off is a cache miss.
    std::size_t reach = 128;
    while (reach < events.size() && is_before(events[reach])) reach *= 4;
    const auto split = std::ranges::partition_point(events.first(std::min(reach, events.size())), is_before);
    const Slice taken{block, {events.begin(), split}, floor};
    events = {split, events.end()};
    return taken;
  }
};

/// Events that nothing still undecoded can precede.
struct Release {
  std::vector<Slice> slices;  ///< By tracefile rank, then in file order.
  std::vector<std::shared_ptr<const Block>> blocks;
};

/// The part of a release whose keys lie in [from, until). Windows are merged independently.
struct Window {
  std::shared_ptr<const Release> release;
  Time from = earliest;
  Time until = latest;
  std::vector<Gap> gaps;  ///< Found since the previous window. None begins before an event already delivered.

  /// Replaces `slices` with its own, none of which is empty.
  void collect(std::vector<Slice>& slices) const;
};

/// Puts a window's events in order: by key, then by slice. It keeps its scratch memory from one window to the next.
class WindowMerger {
 public:
  void merge(const Window& window, Buffer<Event>& merged);

  // The two methods that `merge` chooses between.
  static void merge_with_heap(std::span<const Slice> slices, Buffer<Event>& merged);
  /// False if the window's keys are too far apart to pack.
  bool merge_with_radix_sort(std::span<const Slice> slices, Buffer<Event>& merged);

 private:
  std::vector<Slice> slices_;
  std::vector<const Event*> starts_;
  Buffer<std::uint64_t> words_;
  Buffer<std::uint64_t> scratch_;
};

}  // namespace tracebraid
