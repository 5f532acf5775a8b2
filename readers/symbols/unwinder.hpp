#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "readers/symbols/unwind_rule.hpp"

namespace tracebraid::symbols {

/// The registers of a 64-bit little-endian processor that unwinding must know, by DWARF's numbers.
struct Processor {
  unsigned stack_pointer;
  unsigned frame_pointer;
  std::uint64_t address_mask;  ///< Without the bits in which a return address may be signed.
};

/// Steps from a thread's registers to those of its callers, within a copy of the top of its stack.
///
/// libdw finds the rule for an address. Its own unwinder would look that up again for each frame of each sample, and
/// needs a copy of every binary for each thread.
class Unwinder {
 public:
  enum class Step : std::uint8_t { done, outermost, past_copy, failed };

  /// `stack` starts at the stack pointer.
  Unwinder(const Processor& processor, const std::array<std::uint64_t, UnwindRule::register_count>& registers,
           std::uint64_t address, std::string_view stack)
      : processor_{processor},
        registers_{registers},
        address_{address},
        stack_{stack},
        stack_address_{registers[processor.stack_pointer]} {}

  /// An address within the present frame's instruction: for a caller, that is the byte before the return address.
  [[nodiscard]] std::uint64_t address() const { return address_; }

  Step step(const UnwindRule& rule);
  /// For code without rules.
  Step step_by_frame_pointer();

 private:
  std::optional<std::uint64_t> read(std::uint64_t address);
  std::optional<std::uint64_t> evaluate(std::span<const UnwindRule::Operation> expression, std::uint64_t frame_address);
  Step arrive(std::uint64_t stack_pointer, std::uint64_t return_address, bool is_interrupted);
  [[nodiscard]] Step failure() const { return is_past_copy_ ? Step::past_copy : Step::failed; }

  Processor processor_;
  std::array<std::uint64_t, UnwindRule::register_count> registers_;
  std::uint64_t address_;
  std::string_view stack_;
  std::uint64_t stack_address_;
  bool is_past_copy_ = false;  ///< A read has gone beyond the copy.
  bool is_in_call_ = false;
};

}  // namespace tracebraid::symbols
