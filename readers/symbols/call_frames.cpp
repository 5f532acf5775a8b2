#include "readers/symbols/call_frames.hpp"

#include <dwarf.h>

#include <array>
#include <cstdlib>
#include <span>

namespace tracebraid::symbols {
namespace {

UnwindRule::Expression expression_of(std::span<const Dwarf_Op> operations) {
  // Compilers write a dozen at most. An empty expression fails, which ends the stack there.
  constexpr std::size_t most_operations = 64;
  UnwindRule::Expression expression;
  if (operations.size() > most_operations) return expression;
  for (const Dwarf_Op& operation : operations)
    expression.push_back({operation.atom, operation.number, operation.number2});
  return expression;
}

void add_register(Dwarf_Frame* frame, unsigned number, UnwindRule& rule) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (elfutils().dwarf_frame_register(frame, static_cast<int>(number), room.data(), &operations, &count) != 0) return;
  if (count == 0) {
    // A null pointer says that the register is unchanged, and any other that it is undefined.
    rule.is_outermost |= number == rule.return_register && operations != nullptr;
    return;
  }
  const bool is_computed = operations[count - 1].atom == DW_OP_stack_value;
  const bool is_copied = count == 1 && operations->atom == DW_OP_regx;
  rule.saved.push_back(
      {number, expression_of({operations, is_computed ? count - 1 : count}), is_computed || is_copied});
}

}  // namespace

UnwindRule x86_stub_rule(std::uint64_t offset_bytes) {
  constexpr unsigned stack_pointer = 7;
  constexpr unsigned return_address = 16;
  // On its first call, a stub pushes a number before its last instruction.
  constexpr std::uint64_t after_push = 11;
  return {.frame_address = {{DW_OP_bregx, stack_pointer, offset_bytes == after_push ? 16U : 8U}},
          .saved = {{return_address, {{DW_OP_call_frame_cfa, 0, 0}, {DW_OP_plus_uconst, -std::uint64_t{8}, 0}}, false}},
          .return_register = return_address};
}

CallFrames::CallFrames(std::unique_ptr<ElfFile> file, Section section) : file_{std::move(file)} {
  if (!file_) return;
  if (section == Section::eh_frame) {
    own_table_ = {elfutils().dwarf_getcfi_elf(file_->handle()), elfutils().dwarf_cfi_end};
    table_ = own_table_.get();
  } else if (file_->section(".debug_frame") != nullptr || file_->section(".zdebug_frame") != nullptr) {
    dwarf_ = read_dwarf(*file_, {".debug_frame"});
    table_ = elfutils().dwarf_getcfi(dwarf_.get());
  }
  file_->close_descriptor();
}

std::optional<UnwindRule> CallFrames::rule_at(std::uint64_t address) const {
  const Elfutils& api = elfutils();
  Dwarf_Frame* frame = nullptr;
  if (table_ == nullptr || api.dwarf_cfi_addrframe(table_, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner{frame, std::free};
  UnwindRule rule;
  rule.return_register = static_cast<unsigned>(api.dwarf_frame_info(frame, nullptr, nullptr, &rule.is_signal_frame));
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (rule.return_register >= UnwindRule::register_count || api.dwarf_frame_cfa(frame, &operations, &count) != 0)
    return std::nullopt;
  rule.frame_address = expression_of({operations, count});
  for (unsigned number = 0; number < UnwindRule::register_count; ++number) add_register(frame, number, rule);
  return rule;
}

}  // namespace tracebraid::symbols
