#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tracebraid/trace.hpp>
#include <vector>

namespace tracebraid::perf {

/// Consecutive records of a file.
struct Stretch {
  std::uint64_t offset_bytes = 0;
  std::uint64_t size_bytes = 0;
};

/// Deals samples, as they stand in the file, into tracefiles that are each in time order, so that the engine's merge
/// does the rest. A CPU has one tracefile, and more for samples that were stored after later ones.
class RunSorter {
 public:
  /// `file` is an index into the paths given to `finish`. Throws `Error` past the limit on disorder.
  void add_sample(std::optional<unsigned> cpu, Time time, std::uint32_t file, Stretch record);
  /// A gap from the CPU's last sample to its next. `gap.cpu` says which.
  void add_gap(Gap gap);
  /// The same for every CPU.
  void add_damage(const Gap& gap);

  /// Gives the trace its tracefiles. Each block's `token` is an index into the lists returned.
  std::vector<std::vector<Stretch>> finish(const std::vector<std::filesystem::path>& files, Trace& trace) &&;

 private:
  struct Run {
    Time last = earliest;
    std::vector<BlockInfo> blocks;
  };
  struct Cpu {
    std::vector<Run> runs;
    std::size_t current = 0;
    Time greatest = earliest;
    std::vector<Gap> gaps;
    std::size_t closed_gaps = 0;
  };

  Cpu& cpu_at(std::optional<unsigned> cpu);
  static Run& choose_run(Cpu& cpu, bool is_known, Time time);

  std::vector<Cpu> cpus_;  ///< The first is for samples without a CPU.
  std::vector<std::vector<Stretch>> stretches_;
  std::uint64_t last_token_ = ~std::uint64_t{0};
  std::optional<Gap> early_damage_;
};

}  // namespace tracebraid::perf
