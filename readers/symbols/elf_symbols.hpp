#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "readers/symbols/elf_file.hpp"
#include "readers/symbols/range_index.hpp"

namespace tracebraid::symbols {

struct ElfSymbol {
  std::string_view name;  ///< Mangled. It lasts as long as its file.
  bool is_stub = false;   ///< An entry of the procedure linkage table, which jumps to the function of that name.
};

/// The functions and variables of a binary, by their addresses as linked. The first file is the binary itself, and any
/// others hold more of its symbols.
RangeIndex<ElfSymbol> read_symbols(const std::vector<std::unique_ptr<ElfFile>>& files);

}  // namespace tracebraid::symbols
