#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for_each.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <tracebraid/internal/measuring.hpp>

#include "engine/support/buffer.hpp"
#include "engine/support/file.hpp"

namespace tracebraid {

std::uint64_t read_blocks(const TraceSet& traces, unsigned threads) {
  std::vector<std::pair<const Tracefile*, const BlockInfo*>> blocks;
  for (const Tracefile* tracefile : traces.tracefiles()) {
    for (const BlockInfo& block : tracefile->blocks) {
      if (block.damage.empty()) blocks.emplace_back(tracefile, &block);
    }
  }
  std::atomic<std::uint64_t> total = 0;
  tbb::enumerable_thread_specific<Buffer<std::uint8_t>> buffers;
  tbb::task_arena{static_cast<int>(threads)}.execute([&] {
    tbb::parallel_for_each(blocks, [&](const auto& entry) {
      const auto& [tracefile, block] = entry;
      Buffer<std::uint8_t>& buffer = buffers.local();
      buffer.resize(block->size_bytes);
      total += File{tracefile->files[block->file]}.read(block->offset_bytes, buffer.span());
    });
  });
  return total;
}

}  // namespace tracebraid
