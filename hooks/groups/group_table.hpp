#pragma once

#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <map>
#include <span>
#include <tracebraid/table.hpp>
#include <vector>

#include "hooks/filter/term.hpp"

/// What `--group-by` collects: for each key, a count and the figures of a value.
namespace tracebraid::groups {

/// The values of an event's keys as one run of words, so that a group is found with one lookup and no allocation.
/// It is written and read in whole words: a load that spans several recent stores has to wait for them.
class PackedKey {
 public:
  using Words = std::span<const std::uint64_t>;

  struct Hash {
    using is_transparent = void;
    std::size_t operator()(Words words) const {
      std::size_t hash = 0;
      for (const std::uint64_t word : words) hash = absl::Hash<std::uint64_t>{}(hash ^ word);
      return hash;
    }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(Words one, Words other) const {
      // With a predicate of its own, so that it does not become a call of `memcmp`.
      return std::ranges::equal(one, other, [](std::uint64_t left, std::uint64_t right) { return left == right; });
    }
  };

  void clear() { words_.clear(); }
  [[gnu::always_inline]] void add(const filter::Operand& part) {
    using Is = filter::Operand::Kind;
    if (part.kind == Is::integer) {
      put(part.integer < 0 ? Tag::negative : Tag::natural, static_cast<std::uint64_t>(part.integer));
    } else if (part.kind == Is::text) {
      put_text(part.text);
    } else if (part.kind == Is::real) {
      put(Tag::real, bits_of(part.real));
    } else {
      put(Tag::absent, 0);
    }
  }
  [[nodiscard]] Words words() const { return words_; }

  /// A cell for each part of such words.
  static Row unpack(Words words);

 private:
  enum class Tag : std::uint8_t { absent, natural, negative, real, text };

  static std::uint64_t bits_of(double real);
  static std::size_t words_for(std::size_t size_bytes) { return (size_bytes + 7) / 8; }

  [[gnu::always_inline]] void put(Tag tag, std::uint64_t word) {
    words_.push_back(static_cast<std::uint64_t>(tag));
    words_.push_back(word);
  }
  void put_text(std::string_view text);

  std::vector<std::uint64_t> words_;
};

/// Whole numbers, from the least `std::int64_t` to the greatest `std::uint64_t`.
struct IntegerFigures {
  Histogram natural;  ///< Of those that are not negative.
  __int128_t total = 0;
  std::uint64_t negative_count = 0;
  std::int64_t least_negative = 0;
  std::int64_t greatest_negative = INT64_MIN;

  void add(__int128_t value) {
    total += value;
    if (value >= 0) [[likely]] {
      natural.add(static_cast<std::uint64_t>(value));
      return;
    }
    ++negative_count;
    least_negative = std::min(least_negative, static_cast<std::int64_t>(value));
    greatest_negative = std::max(greatest_negative, static_cast<std::int64_t>(value));
  }
  void merge(const IntegerFigures& other);

  [[nodiscard]] std::uint64_t count() const { return natural.count() + negative_count; }
  [[nodiscard]] bool total_fits() const { return total >= INT64_MIN && total <= UINT64_MAX; }
  /// The minimum, maximum, total and distribution. A cell that could not be exact is empty.
  [[nodiscard]] Row cells() const;
};

/// A plain sum of reals would depend on which worker saw which event. So the mantissas are added up as integers, one
/// sum for each exponent, and are rounded only at the end.
struct RealFigures {
  std::map<int, __int128_t> mantissas;
  double infinite_total = 0;
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();
  std::uint64_t count = 0;

  /// What is not a number is left out.
  void add(double value);
  void merge(const RealFigures& other);
  /// The minimum, maximum and total.
  [[nodiscard]] Row cells() const;
};

struct Group {
  std::uint64_t count = 0;
  std::unique_ptr<IntegerFigures> integers;
  std::unique_ptr<RealFigures> reals;
};

class GroupTable {
 public:
  using Entry = std::pair<const std::vector<std::uint64_t>, Group>;
  static constexpr std::size_t most_groups = 1'000'000;

  /// Entries never move. Throws `UsageError` past `most_groups`, as `merge` does.
  Entry& find_or_add(PackedKey::Words key);
  void merge(const GroupTable& other);

  [[nodiscard]] const auto& entries() const { return groups_; }

 private:
  absl::node_hash_map<std::vector<std::uint64_t>, Group, PackedKey::Hash, PackedKey::Equal> groups_;
};

/// The figures of a group, which has none until it gets a value.
template <class Figures>
Figures& made(std::unique_ptr<Figures>& figures) {
  if (!figures) [[unlikely]] {
    figures = std::make_unique<Figures>();
  }
  return *figures;
}

}  // namespace tracebraid::groups
