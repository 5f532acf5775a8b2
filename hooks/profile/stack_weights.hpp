#pragma once

#include <absl/container/flat_hash_map.h>

#include <tracebraid/profile.hpp>
#include <tracebraid/stacks.hpp>

namespace tracebraid::hooks {

/// Adds up the stacks of one kind of event by their ids, so that each is named only once, at the end.
class StackWeights {
 public:
  /// `comm` must last until `named` is called.
  void add(StackId stack, std::string_view comm, std::uint64_t weight) {
    Sums& sums = sums_[{stack, comm.data(), comm.size()}];
    sums.first += weight;
    ++sums.second;
  }
  void merge(const StackWeights& other) { add_up(sums_, other.sums_); }

  [[nodiscard]] bool empty() const { return sums_.empty(); }
  /// Fills in all but the event and its unit. `results` gets the notes on what the names lack.
  [[nodiscard]] Profile named(const Stacks& stacks, Results& results) const;

 private:
  using Sums = std::pair<std::uint64_t, std::uint64_t>;  ///< The weight and the count.

  /// A name goes by its address, which spares hashing its text for each sample.
  absl::flat_hash_map<std::tuple<StackId, const char*, std::size_t>, Sums> sums_;
};

}  // namespace tracebraid::hooks
