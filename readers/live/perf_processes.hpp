#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <string>
#include <vector>

#include "readers/perf/records.hpp"

namespace tracebraid::live {

/// perf tells a process's name and mappings once, and a piece that comes an hour later still needs them. This keeps
/// those records for the processes that live, to repeat them in each piece that has a use for them.
class PerfProcesses {
 public:
  explicit PerfProcesses(ByteOrder order) : order_{order} {}

  static bool takes(std::uint32_t type);
  /// A record of the open piece.
  void add(std::uint64_t time, std::string_view record);
  void mention(std::uint32_t pid) {
    if (pid != std::exchange(last_mentioned_, pid)) mentioned_.insert(pid);
  }
  /// Returns the earlier records of the processes that the piece mentions, and then takes in its own.
  std::string close_piece();

 private:
  static constexpr std::uint32_t kernel = ~std::uint32_t{0};

  struct Process {
    std::map<std::uint32_t, std::string> names;     ///< By tid.
    std::map<std::uint64_t, std::string> mappings;  ///< By address.
  };

  void follow(std::string record);
  void fork(std::string_view record);
  [[nodiscard]] std::uint32_t id_at(std::string_view record, std::size_t offset) const {
    return perf::record::number_at<std::uint32_t>(record, offset, order_);
  }

  ByteOrder order_;
  absl::flat_hash_map<std::uint32_t, Process> processes_;
  std::vector<std::pair<std::uint64_t, std::string>> of_piece_;
  absl::flat_hash_set<std::uint32_t> mentioned_;
  std::uint32_t last_mentioned_ = kernel;
};

}  // namespace tracebraid::live
