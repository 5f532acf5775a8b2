#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/merge/block_merger.hpp"
#include "engine/support/file.hpp"

namespace tracebraid {

/// Keeps each long tracefile open for the length of a pass. It may be shared among threads.
///
/// The kernel reads ahead for each descriptor, and in growing pieces, so a file that is not cached comes in twice as
/// fast through one descriptor as through a new one for each block. It also stays in the cache in those large pieces,
/// from which later passes copy several times as fast.
class OpenFiles {
 public:
  /// `blocks` has those that the pass will read of each tracefile, by rank.
  explicit OpenFiles(std::vector<BlockRange> blocks);

  /// The file that holds a block. Null if it is not kept open, and then the block opens it.
  std::shared_ptr<const File> of(const Tracefile& tracefile, std::uint32_t block_number);

 private:
  struct Slot {
    std::mutex mutex;
    std::optional<std::uint32_t> index;  ///< Of `file`, among the tracefile's.
    std::shared_ptr<const File> file;
  };

  std::vector<BlockRange> blocks_;
  std::vector<Slot> slots_;
};

}  // namespace tracebraid
