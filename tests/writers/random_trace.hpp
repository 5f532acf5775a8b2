#pragma once

#include <string>
#include <vector>

#include "tests/writers/writer.hpp"

namespace writers {

/// A small trace with random types, values, byte order, word size and block count.
struct RandomTrace {
  RandomTrace(const Format& format, std::uint64_t seed);

  /// For `ctf`: one block of many events without padding, whose values often look like further events.
  static RandomTrace crowded_block(std::uint64_t seed, unsigned events);

  std::vector<Placement> write(const Format& format, const std::filesystem::path& folder) const;
  /// A sample's values, each followed by a blank, without the counts of sequences.
  [[nodiscard]] std::string values_of(const Sample& sample) const;

  Recipe recipe;
  std::vector<Chunk> chunks;
};

}  // namespace writers
