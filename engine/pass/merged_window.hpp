#pragma once

#include <exception>
#include <memory>
#include <span>
#include <tracebraid/results.hpp>
#include <vector>

#include "engine/merge/window.hpp"

namespace tracebraid {

/// A window on its way through a pass, with what each stage has made of it. Its buffers serve one window after another.
struct MergedWindow {
  /// Events with no gap among them, and the gaps just before them.
  struct Part {
    std::span<const Gap> gaps;
    std::span<const Event> events;
  };

  explicit MergedWindow(Arena* arena) : events{arena} {}

  /// Merges `window`, whose gaps must be in time order, and forgets the previous one.
  void merge(WindowMerger& merger);

  Window window;
  Buffer<Event> events;
  std::vector<Part> parts;
  std::vector<Event> kept;             ///< What thinning kept, for one part and state hook after the other.
  std::vector<std::size_t> kept_ends;  ///< Where each of those ends.

  std::optional<Summary> summary;             ///< If only state could tell which events count.
  std::vector<std::shared_ptr<void>> chunks;  ///< What a replica added to each `ordered_output`.
  std::exception_ptr failure;
};

}  // namespace tracebraid
