#pragma once

#include <cstdint>
#include <vector>

namespace tracebraid::symbols {

/// How to get the caller's registers at one address: a row of DWARF's call frame information.
struct UnwindRule {
  /// Registers have DWARF's numbers, and those from here on hold no addresses.
  static constexpr unsigned register_count = 32;

  struct Operation {
    std::uint8_t code;
    std::uint64_t first, second;
  };
  using Expression = std::vector<Operation>;
  struct Saved {
    unsigned number;
    Expression where;
    bool is_value;  ///< The expression gives the register's value, and not its place in memory.
  };

  Expression frame_address;  ///< The caller's stack pointer.
  std::vector<Saved> saved;  ///< All other registers are the caller's still.
  unsigned return_register = 0;
  bool is_outermost = false;
  bool is_signal_frame = false;  ///< So the caller was interrupted, and its address is no return address.
};

}  // namespace tracebraid::symbols
