#pragma once

#include <array>
#include <bit>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/decode/block.hpp"

namespace tracebraid {

/// Lends blocks whose memory is already mapped. It must outlive them.
///
/// Blocks are kept apart by size, or an idle CPU's few events would come to occupy a busy one's large buffers.
class BlockPool {
 public:
  std::shared_ptr<Block> take(std::uint64_t size_bytes) {
    auto& shelf = shelves_[static_cast<std::size_t>(std::bit_width(size_bytes)) / 2];
    std::unique_ptr<Block> block;
    if (const std::scoped_lock lock{mutex_}; !shelf.empty()) {
      block = std::move(shelf.back());
      shelf.pop_back();
    } else {
      block = std::make_unique<Block>();
    }
    return {block.release(), [this, &shelf](Block* returned) {
              const std::scoped_lock lock{mutex_};
              shelf.emplace_back(returned);
            }};
  }

 private:
  std::mutex mutex_;
  std::array<std::vector<std::unique_ptr<Block>>, 33> shelves_;
};

}  // namespace tracebraid
