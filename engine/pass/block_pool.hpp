#pragma once

#include <array>
#include <bit>
#include <memory>
#include <mutex>

#include "engine/decode/block.hpp"
#include "engine/pass/spares.hpp"

namespace tracebraid {

/// Lends blocks whose memory is already mapped. It must outlive them.
///
/// Blocks are kept apart by size, or an idle CPU's few events would come to occupy a busy one's large buffers.
class BlockPool {
 public:
  explicit BlockPool(Arena& arena) : arena_{&arena} {}

  std::shared_ptr<Block> take(std::uint64_t size_bytes, unsigned worker) {
    Spares<Block>& shelf = shelves_[static_cast<std::size_t>(std::bit_width(size_bytes)) / 2];
    std::unique_lock lock{mutex_};
    std::unique_ptr<Block> block = shelf.take(worker, *arena_);
    lock.unlock();
    return {block.release(), [this, &shelf, worker](Block* returned) {
              const std::scoped_lock guard{mutex_};
              shelf.put(worker, std::unique_ptr<Block>{returned});
            }};
  }

 private:
  Arena* arena_;
  std::mutex mutex_;
  std::array<Spares<Block>, 33> shelves_;
};

}  // namespace tracebraid
