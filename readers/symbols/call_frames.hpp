#pragma once

#include <memory>
#include <optional>

#include "readers/symbols/debug_info.hpp"
#include "readers/symbols/unwind_rule.hpp"

namespace tracebraid::symbols {

/// One section of call frame information. Only one thread may use it at a time.
class CallFrames {
 public:
  enum class Section : std::uint8_t { eh_frame, debug_frame };

  /// The file may be null.
  CallFrames(std::unique_ptr<ElfFile> file, Section section);

  [[nodiscard]] std::optional<UnwindRule> rule_at(std::uint64_t address) const;

 private:
  std::unique_ptr<ElfFile> file_;
  DwarfHandle dwarf_{nullptr, nullptr};
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> own_table_{nullptr, nullptr};
  Dwarf_CFI* table_ = nullptr;
};

/// For a place in a stub of the procedure linkage table, for which lld and mold write no rules.
UnwindRule x86_stub_rule(std::uint64_t offset_bytes);

}  // namespace tracebraid::symbols
