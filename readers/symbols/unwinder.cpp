#include "readers/symbols/unwinder.hpp"

#include <dwarf.h>

#include "engine/decode/walker.hpp"

namespace tracebraid::symbols {
namespace {

/// Those that compilers and linkers use for stubs, signal frames and realigned stacks.
std::optional<std::uint64_t> apply_operator(unsigned code, std::uint64_t left, std::uint64_t right) {
  switch (code) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_shl:
      return left << (right % 64);
    case DW_OP_ge:
      return static_cast<std::int64_t>(left) >= static_cast<std::int64_t>(right) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<std::uint64_t> Unwinder::read(std::uint64_t address) {
  if (address < stack_address_) return std::nullopt;
  const std::uint64_t offset = address - stack_address_;
  if (offset < stack_.size() && stack_.size() - offset >= 8)
    return load<std::uint64_t>(&stack_[offset], ByteOrder::little);
  is_past_copy_ = true;
  return std::nullopt;
}

std::optional<std::uint64_t> Unwinder::evaluate(std::span<const UnwindRule::Operation> expression,
                                                std::uint64_t frame_address) {
  const auto offset_from = [this](std::uint64_t number, std::uint64_t offset) {
    return number < registers_.size() ? std::optional{registers_[number] + offset} : std::nullopt;
  };
  std::array<std::uint64_t, 8> values;
  std::size_t count = 0;
  for (const auto& [code, first, second] : expression) {
    std::optional<std::uint64_t> value;
    if (code == DW_OP_call_frame_cfa) {
      value = frame_address;
    } else if (code == DW_OP_bregx || code == DW_OP_regx) {
      value = offset_from(first, code == DW_OP_bregx ? second : 0);
    } else if (code == DW_OP_plus_uconst && count >= 1) {
      value = values[--count] + first;
    } else if (code == DW_OP_deref && count >= 1) {
      value = read(values[--count]);
    } else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
      value = offset_from(code - DW_OP_breg0, first);
    } else if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
      value = code - DW_OP_lit0;
    } else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
      value = first;
    } else if (count >= 2) {
      count -= 2;
      value = apply_operator(code, values[count], values[count + 1]);
    }
    if (!value || count == values.size()) return std::nullopt;
    values[count++] = *value;
  }
  return count != 0 ? std::optional{values[count - 1]} : std::nullopt;
}

Unwinder::Step Unwinder::arrive(std::uint64_t stack_pointer, std::uint64_t return_address, bool is_interrupted) {
  return_address &= processor_.address_mask;
  if (return_address == 0) return Step::outermost;
  // Only a function that has called nothing can do without room on the stack. So every walk ends.
  const std::uint64_t own = registers_[processor_.stack_pointer];
  if (stack_pointer < own || (stack_pointer == own && is_in_call_)) return Step::failed;
  registers_[processor_.stack_pointer] = stack_pointer;
  is_in_call_ = !is_interrupted;
  address_ = is_interrupted ? return_address : return_address - 1;
  return Step::done;
}

Unwinder::Step Unwinder::step(const UnwindRule& rule) {
  if (rule.is_outermost) return Step::outermost;
  const auto frame_address = evaluate(rule.frame_address, 0);
  if (!frame_address) return failure();
  std::array<std::uint64_t, UnwindRule::register_count> values;
  for (std::size_t index = 0; index < rule.saved.size(); ++index) {
    const auto& [number, where, is_value] = rule.saved[index];
    auto value = evaluate(where, *frame_address);
    if (value && !is_value) value = read(*value);
    if (!value && number == rule.return_register) return failure();
    // An epilogue's rules still point to where a register was, below the copy, after it has been restored.
    values[index] = value.value_or(registers_[number]);
  }
  const std::uint64_t own = registers_[processor_.stack_pointer];
  registers_[processor_.stack_pointer] = *frame_address;
  for (std::size_t index = 0; index < rule.saved.size(); ++index) registers_[rule.saved[index].number] = values[index];
  const std::uint64_t callers = std::exchange(registers_[processor_.stack_pointer], own);
  return arrive(callers, registers_[rule.return_register], rule.is_signal_frame);
}

Unwinder::Step Unwinder::step_by_frame_pointer() {
  const std::uint64_t frame = registers_[processor_.frame_pointer];
  const auto callers_frame = read(frame);
  const auto return_address = read(frame + 8);
  // The register may hold anything, so what it leads to says nothing about the copy, or about the stack's end.
  if (!callers_frame || return_address.value_or(0) == 0) return Step::failed;
  registers_[processor_.frame_pointer] = *callers_frame;
  return arrive(frame + 16, *return_address, false);
}

}  // namespace tracebraid::symbols
