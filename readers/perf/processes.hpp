#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "readers/perf/recording.hpp"
#include "readers/symbols/address_spaces.hpp"
#include "readers/symbols/kernel.hpp"

namespace tracebraid::perf {

/// The records that change what a process has mapped. They may come in any order of time, and may be repeated.
class MappingLog {
 public:
  /// Takes an MMAP, MMAP2, COMM or FORK record. Throws `DecodeError` if it is too short.
  void add(std::uint64_t time, std::string_view bytes, ByteOrder order);

 private:
  friend class Processes;

  struct Change {
    enum class Kind : std::uint8_t { mapping, fork, exec };
    Kind kind;
    std::uint64_t time;
    std::int32_t pid;
    std::int32_t parent_pid = 0;
    std::uint64_t begin = 0, end = 0, offset = 0;
    symbols::FileIdentity file{};
  };

  void add_mapping(std::uint64_t time, std::string_view bytes, ByteOrder order);

  std::vector<Change> changes_;
  symbols::KernelIdentity kernel_;
};

/// The code that the recorded kernel and each process had at each address. It is safe to share between threads.
class Processes {
 public:
  /// The trace must have been described.
  Processes(MappingLog log, const Recording& recording, const Trace& trace, const OpenOptions& options);

  /// The first call follows the log.
  [[nodiscard]] const symbols::AddressSpaces& spaces() const { return followed().spaces; }
  [[nodiscard]] const symbols::Code& kernel() const { return kernel_; }

 private:
  struct Followed {
    symbols::AddressSpaces spaces;
    std::map<symbols::FileIdentity, std::unique_ptr<symbols::Code>> codes;
  };

  [[nodiscard]] const Followed& followed() const;
  void follow_mapping(const MappingLog::Change& change, Followed& followed) const;

  std::vector<MappingLog::Change> changes_;
  std::map<std::string, std::string> build_ids_;
  symbols::FileSearch search_;
  symbols::Kernel kernel_;
  symbols::Lazy<std::unique_ptr<Followed>> followed_;
};

}  // namespace tracebraid::perf
