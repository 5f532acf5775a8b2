#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/decode/block.hpp"

namespace tracebraid {

/// Takes the spare that a worker used last, or else any. Writing over what lies in another core's cache is slow.
template <class T>
std::unique_ptr<T> take_spare(std::vector<std::pair<unsigned, std::unique_ptr<T>>>& spares, unsigned worker) {
  if (spares.empty()) return std::make_unique<T>();
  const auto own = std::find_if(spares.rbegin(), spares.rend(), [worker](auto& one) { return one.first == worker; });
  const auto place = own != spares.rend() ? std::prev(own.base()) : spares.begin();
  std::unique_ptr<T> spare = std::move(place->second);
  spares.erase(place);
  return spare;
}

/// Lends blocks whose memory is already mapped. It must outlive them.
///
/// Blocks are kept apart by size, or an idle CPU's few events would come to occupy a busy one's large buffers.
class BlockPool {
 public:
  std::shared_ptr<Block> take(std::uint64_t size_bytes, unsigned worker) {
    auto& shelf = shelves_[static_cast<std::size_t>(std::bit_width(size_bytes)) / 2];
    std::unique_lock lock{mutex_};
    std::unique_ptr<Block> block = take_spare(shelf, worker);
    lock.unlock();
    return {block.release(), [this, &shelf, worker](Block* returned) {
              const std::scoped_lock guard{mutex_};
              shelf.emplace_back(worker, returned);
            }};
  }

 private:
  std::mutex mutex_;
  std::array<std::vector<std::pair<unsigned, std::unique_ptr<Block>>>, 33> shelves_;
};

}  // namespace tracebraid
