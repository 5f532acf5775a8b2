#pragma once

#include <string>
#include <vector>

#include "tests/writers/writer.hpp"

namespace writers {

/// A small trace with random types, values, byte order, word size and block count.
struct RandomTrace {
  RandomTrace(const Format& format, std::uint64_t seed);

  std::vector<Placement> write(const Format& format, const std::filesystem::path& folder) const;
  /// A sample's values, each followed by a blank, without the counts of sequences.
  [[nodiscard]] std::string values_of(const Sample& sample) const;

  Recipe recipe;
  std::vector<Chunk> chunks;
};

}  // namespace writers
