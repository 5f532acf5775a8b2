#pragma once

#include <cstdint>
#include <string_view>

#include "readers/perf/attribute.hpp"

namespace tracebraid::perf {

/// The parts of a sample that tell its callers. One that the sample lacks, or that does not fit in it, is empty.
struct CallerParts {
  static constexpr std::size_t call_bytes = 24;

  CallerParts(const Attribute& attribute, std::string_view sample, ByteOrder order);

  std::string_view chain;  ///< Words of 8 bytes.
  std::string_view calls;  ///< The processor's own list of open calls: from, to and flags.
  std::uint64_t register_abi = 0;
  std::string_view registers;  ///< Those of user space, one word for each bit of `Attribute::user_registers`.
  std::string_view stack;
  bool is_stack_whole = false;  ///< The stack ended before the room for it did.
};

}  // namespace tracebraid::perf
