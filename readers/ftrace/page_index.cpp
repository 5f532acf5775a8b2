#include <algorithm>

#include "readers/ftrace/pages.hpp"
#include "readers/salvage.hpp"

namespace tracebraid::ftrace {
namespace {

constexpr std::uint64_t block_bytes = 256U << 10;
constexpr std::uint64_t chunk_header_bytes = 8;

}  // namespace

void PageDecoder::index(const File& file, std::size_t place, Tracefile& tracefile) const {
  const CpuData& cpu = cpus_[place];
  if (cpu.size_bytes == 0) return;
  if (cpu.is_compressed) {
    index_chunks(file, cpu, tracefile);
  } else {
    index_pages(file, cpu, tracefile);
  }
  if (cpu.offset_bytes + cpu.size_bytes > file.size()) {
    const std::uint64_t present = file.size() - std::min(file.size(), cpu.offset_bytes);
    tracefile.blocks.push_back(damaged_block(file.size(), "this CPU's events take " + counted(cpu.size_bytes, "byte") +
                                                              ", but the file ends after " + std::to_string(present)));
  }
  for (BlockInfo& block : tracefile.blocks) block.token = place;
  read_times(file, cpu, tracefile);
}

void PageDecoder::index_pages(const File& file, const CpuData& cpu, Tracefile& tracefile) const {
  const std::uint64_t step = std::max<std::uint64_t>(block_bytes / cpu.page_bytes, 1) * cpu.page_bytes;
  const std::uint64_t end = std::min(cpu.offset_bytes + cpu.size_bytes, file.size());
  for (std::uint64_t offset = cpu.offset_bytes; offset + data_offset_ <= end; offset += step) {
    tracefile.blocks.push_back({0, offset, std::min(step, end - offset)});
  }
}

void PageDecoder::index_chunks(const File& file, const CpuData& cpu, Tracefile& tracefile) const {
  const std::uint64_t begin = cpu.offset_bytes + 4;  // After the count of chunks.
  BlockInfo probed;
  std::uint64_t probed_unpacked = 0;
  std::uint64_t unpacked = block_bytes;
  const auto probe = [&](std::uint64_t offset) {
    ByteReader in{file.read(offset, chunk_header_bytes), order_, "a compressed chunk"};
    const std::uint64_t packed_bytes = in.u32();
    probed_unpacked = in.u32();
    check_unpacked_size(packed_bytes, probed_unpacked);
    if (packed_bytes == 0 || probed_unpacked == 0 || probed_unpacked % cpu.page_bytes != 0)
      throw DecodeError{"a compressed chunk has an impossible size"};
    probed = {0, offset, chunk_header_bytes + packed_bytes};
    return BlockChain::Size{probed.size_bytes, probed.size_bytes};
  };
  const auto on_block = [&] {
    if (unpacked >= block_bytes) {
      tracefile.blocks.push_back(probed);
      unpacked = 0;
    } else {
      tracefile.blocks.back().size_bytes += probed.size_bytes;
    }
    unpacked += probed_unpacked;
  };
  const auto on_damage = [&](BlockInfo damage) {
    tracefile.blocks.push_back(std::move(damage));
    unpacked = block_bytes;
  };
  walk_blocks(file, {.magic = compression_ == Compression::zstd ? "\x28\xB5\x2F\xFD" : "\x78",
                     .magic_offset = chunk_header_bytes,
                     .begin = begin,
                     .end = begin + cpu.size_bytes,
                     .probe = probe,
                     .on_block = on_block,
                     .on_damage = on_damage});
}

void PageDecoder::read_times(const File& file, const CpuData& cpu, Tracefile& tracefile) const {
  BlockInfo* previous = nullptr;
  std::vector<std::uint8_t> pages;
  for (BlockInfo& block : tracefile.blocks) {
    if (!block.damage.empty()) continue;
    // Two stamps, so that one damaged stamp cannot make the block seem to start too late or its predecessor end too
    // soon.
    std::vector<Time> times;
    try {
      ByteReader in{file, block.offset_bytes, order_, "a page"};
      if (cpu.is_compressed) {
        const std::uint32_t packed_bytes = in.u32();
        pages.resize(in.u32());
        decompress(compression_, in.bytes(packed_bytes), pages);
        in = ByteReader{{pages.begin(), pages.end()}, order_, "a page"};
      }
      times.push_back(scale_(in.u64()));
      if (cpu.is_compressed ? in.remaining() > cpu.page_bytes : block.size_bytes > cpu.page_bytes + 8) {
        in.skip(cpu.page_bytes - 8);
        times.push_back(scale_(in.u64()));
      }
    } catch (const DecodeError&) {
      times.push_back(previous != nullptr ? previous->start : earliest);  // Decoding the block will report the damage.
    }
    std::erase(times, scale_(0));
    block.start = times.empty() ? (previous != nullptr ? previous->start : scale_(0)) : std::ranges::min(times);
    if (previous != nullptr) previous->end = times.empty() ? latest : std::ranges::max(times);
    previous = &block;
  }
}

}  // namespace tracebraid::ftrace
