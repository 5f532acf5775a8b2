#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "readers/symbols/lazy.hpp"
#include "readers/symbols/validity.hpp"

namespace tracebraid::symbols {

class Code;

/// Code at some addresses of a process. It replaces what it overlaps, from its time on.
struct Mapping {
  std::uint64_t time = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;  ///< The code's own address for `begin`.
  const Code* code = nullptr;
};

/// What a process has mapped between a fork or an exec and the next.
class AddressSpace {
 public:
  struct Found {
    const Mapping* mapping = nullptr;
    Validity validity{};
  };

  [[nodiscard]] Found find(std::uint64_t address, std::uint64_t time) const;

 private:
  friend class AddressSpaces;

  /// A segment tree. Its leaves are the stretches between neighbouring bounds, and each node lists, in order of time,
  /// mappings that cover all of its leaves. So a search stays quick however often an address is used again.
  struct Index {
    std::vector<std::uint64_t> bounds;
    std::vector<std::vector<const Mapping*>> nodes;
  };

  [[nodiscard]] Index make_index() const;
  [[nodiscard]] Found find_own(std::uint64_t address, std::uint64_t time) const;

  std::uint64_t since_ = 0;
  /// Whatever that had mapped at `forked_at_` lies beneath this one's own mappings.
  const AddressSpace* parent_ = nullptr;
  std::uint64_t forked_at_ = 0;
  std::vector<Mapping> mappings_;
  Lazy<Index> index_;
};

/// Each process's mappings over time. Changes must be added in order of time, and before any search.
class AddressSpaces {
 public:
  void add_mapping(std::int64_t pid, const Mapping& mapping);
  void add_fork(std::uint64_t time, std::int64_t pid, std::int64_t parent_pid);
  void add_exec(std::uint64_t time, std::int64_t pid) { start(time, pid); }

  /// The space is null if nothing is known of the process at that time.
  [[nodiscard]] std::pair<const AddressSpace*, Validity> of(std::int64_t pid, std::uint64_t time) const;

 private:
  AddressSpace& start(std::uint64_t time, std::int64_t pid);

  std::deque<AddressSpace> spaces_;
  absl::flat_hash_map<std::int64_t, std::vector<AddressSpace*>> by_pid_;
};

}  // namespace tracebraid::symbols
