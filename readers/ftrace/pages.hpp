#pragma once

#include "readers/ftrace/file_header.hpp"
#include "readers/ftrace/records.hpp"

namespace tracebraid::ftrace {

/// Decodes the kernel's ring-buffer pages. One is too little work for a task, so a block is a run of them.
/// Each page stands alone, and damage costs only that page. `BlockInfo::token` is an index into the header's `cpus`.
class PageDecoder final : public Decoder {
 public:
  PageDecoder(const FileHeader& header, std::vector<EventType>& types);

  /// Gives a tracefile the blocks of the CPU at that place in the header's `cpus`.
  void index(const File& file, std::size_t place, Tracefile& tracefile) const;
  void decode(Block& block) const override;

 private:
  void index_pages(const File& file, const CpuData& cpu, Tracefile& tracefile) const;
  void index_chunks(const File& file, const CpuData& cpu, Tracefile& tracefile) const;
  void read_times(const File& file, const CpuData& cpu, Tracefile& tracefile) const;
  /// Fills the block with its chunks' pages. Those of a damaged chunk are zeros.
  void read_chunks(Block& block) const;
  void decode_page(Block& block, std::uint64_t begin, std::uint64_t page_bytes) const;
  template <ByteOrder Order>
  std::uint64_t read_records(Block& block, std::uint64_t position, std::uint64_t end, std::uint64_t stamp) const;

  RecordTable records_;
  std::vector<CpuData> cpus_;
  Compression compression_;
  StampScale scale_;
  ByteOrder order_;
  unsigned long_bytes_;
  std::uint64_t commit_offset_;
  std::uint64_t data_offset_;
};

}  // namespace tracebraid::ftrace
