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
    pending_.push_back({{stack, comm}, {weight, 1}});
    if (pending_.size() >= batch_size) add_pending();
  }
  void merge(const StackWeights& other);

  [[nodiscard]] bool empty() const { return sums_.empty() && pending_.empty(); }
  /// Fills in all but the event and its unit. `results` gets the notes on what the names lack.
  [[nodiscard]] Profile named(const Stacks& stacks, Results& results) const;

 private:
  /// A name goes by its address, which spares reading its text for each sample.
  struct Key {
    StackId stack = StackId::none;
    std::string_view comm;

    bool operator==(const Key& other) const {
      return stack == other.stack && comm.data() == other.comm.data() && comm.size() == other.comm.size();
    }
    template <class Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      return Hash::combine(std::move(hash), static_cast<std::uint64_t>(key.stack) +
                                                (reinterpret_cast<std::uintptr_t>(key.comm.data()) << 20U));
    }
  };
  using Sums = std::pair<std::uint64_t, std::uint64_t>;  ///< The weight and the count.
  using Entries = std::vector<std::pair<Key, Sums>>;

  /// Finding a stack pushes the table out of the cache. In a batch, the misses of many samples overlap.
  static constexpr std::size_t batch_size = 1024;

  void add_pending();
  /// A key may come more than once.
  [[nodiscard]] Entries entries() const;

  absl::flat_hash_map<Key, Sums> sums_;
  Entries pending_;
};

}  // namespace tracebraid::hooks
