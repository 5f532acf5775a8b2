#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "readers/symbols/elf_file.hpp"
#include "readers/symbols/range_index.hpp"

namespace tracebraid::symbols {

using DwarfHandle = std::unique_ptr<Dwarf, int (*)(Dwarf*)>;
/// Reads the sections that start with one of `wanted`, such as ".debug_line", and closes the file's descriptor. Null if
/// the file has no DWARF.
DwarfHandle read_dwarf(ElfFile& file, std::initializer_list<std::string_view> wanted);

/// A binary's DWARF: lines, and inlined functions. Only one thread may use it at a time.
class DebugInfo {
 public:
  /// Its views last as long as the `DebugInfo`.
  struct Function {
    std::string_view name;  ///< Mangled, or empty.
    std::string_view file{};
    std::uint32_t line = 0;
  };
  /// Opens the file of that name and build id, into which `dwz` moved what several debug files had in common.
  using FindShared = std::function<std::unique_ptr<ElfFile>(std::string_view name, const std::string& build_id)>;

  DebugInfo(std::unique_ptr<ElfFile> file, const FindShared& find_shared);

  /// The function at an address, and then those that are inlined there. Never empty.
  std::vector<Function> functions_at(std::uint64_t address);

 private:
  std::optional<Dwarf_Die> unit_at(std::uint64_t address);
  const RangeIndex<Dwarf_Die>& functions_of(Dwarf_Die unit);

  std::unique_ptr<ElfFile> file_, shared_file_;
  DwarfHandle shared_{nullptr, nullptr};
  DwarfHandle dwarf_;
  bool is_usable_ = false;
  std::optional<RangeIndex<Dwarf_Die>> units_;
  std::map<const void*, RangeIndex<Dwarf_Die>> functions_;  ///< By unit, from its first use.
};

}  // namespace tracebraid::symbols
