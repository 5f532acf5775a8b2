#include "readers/symbols/elf_symbols.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>

#include "engine/decode/walker.hpp"

namespace tracebraid::symbols {
namespace {

using SymbolRange = RangeIndex<ElfSymbol>::Range;

struct Candidate {
  SymbolRange range;
  bool has_size;
  unsigned binding;

  /// Among the names of one address, perf takes the one for which this is least.
  [[nodiscard]] auto rank() const {
    const std::string_view name = range.value.name;
    return std::tuple{!has_size, binding == STB_WEAK, binding != STB_GLOBAL, name.find_first_not_of('_'), ~name.size()};
  }
};

void add_table(const ElfFile& file, const ElfFile::Section& table, std::vector<Candidate>& all) {
  Elf_Data* const data = table.data();
  GElf_Sym symbol;
  for (int index = 0; elfutils().gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= std::min<std::size_t>(file.sections().size(), SHN_LORESERVE))
      continue;
    const GElf_Shdr& home = file.sections()[symbol.st_shndx].header;
    const unsigned type = GELF_ST_TYPE(symbol.st_info);
    const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    const bool is_label = type == STT_NOTYPE && (home.sh_flags & SHF_EXECINSTR) != 0 &&
                          GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
    if (!(is_function || is_label || (type == STT_OBJECT && symbol.st_size != 0)) || (home.sh_flags & SHF_ALLOC) == 0)
      continue;
    const std::string_view name = file.string_at(table.header.sh_link, symbol.st_name);
    // ARM's "$x" and "$d" only mark code and data, and there the lowest bit of a function's address tells its encoding.
    if (name.empty() || name.starts_with('$')) continue;
    const std::uint64_t begin = is_function && file.machine() == EM_ARM ? symbol.st_value & ~1ULL : symbol.st_value;
    const std::uint64_t end = symbol.st_size != 0 ? begin + symbol.st_size : home.sh_addr + home.sh_size;
    all.push_back({{begin, end, {name}}, symbol.st_size != 0, static_cast<unsigned>(GELF_ST_BIND(symbol.st_info))});
  }
}

/// The names of the functions whose addresses the loader writes, by where it writes them.
absl::flat_hash_map<std::uint64_t, std::string_view> imported_functions(const ElfFile& file) {
  absl::flat_hash_map<std::uint64_t, std::string_view> names;
  for (const std::string_view name : {".rela.plt", ".rela.dyn"}) {
    const ElfFile::Section* const section = file.section(name);
    if (section == nullptr || section->header.sh_link >= file.sections().size()) continue;
    const ElfFile::Section& table = file.sections()[section->header.sh_link];
    Elf_Data* const data = section->data();
    GElf_Rela entry;
    GElf_Sym symbol;
    for (int index = 0; elfutils().gelf_getrela(data, index, &entry) != nullptr; ++index) {
      const auto number = static_cast<int>(GELF_R_SYM(entry.r_info));
      if (number > 0 && elfutils().gelf_getsym(table.data(), number, &symbol) != nullptr)
        names[entry.r_offset] = file.string_at(table.header.sh_link, symbol.st_name);
    }
  }
  return names;
}

/// Linkers lay the stubs out in several ways, so each is known by the word through which it jumps.
void add_x86_stubs(const ElfFile& file, std::vector<Candidate>& all) {
  constexpr std::size_t jump_bytes = 6;
  const auto names = imported_functions(file);
  for (const std::string_view name : {".plt", ".plt.sec", ".plt.got"}) {
    const ElfFile::Section* const section = file.section(name);
    if (section == nullptr) continue;
    const std::string_view code = section->bytes();
    const std::size_t stub_bytes = section->header.sh_entsize == 8 ? 8 : 16;
    for (std::size_t offset = 0; offset + stub_bytes <= code.size(); offset += stub_bytes) {
      const std::size_t jump = code.substr(offset, stub_bytes).find("\xFF\x25");
      if (jump > stub_bytes - jump_bytes) continue;
      const std::uint64_t begin = section->header.sh_addr + offset;
      const auto distance = static_cast<std::int32_t>(load<std::uint32_t>(&code[offset + jump + 2], ByteOrder::little));
      if (const auto found = names.find(begin + jump + jump_bytes + distance); found != names.end())
        all.push_back({{begin, begin + stub_bytes, {found->second, true}}, true, STB_GLOBAL});
    }
  }
}

}  // namespace

RangeIndex<ElfSymbol> read_symbols(const std::vector<std::unique_ptr<ElfFile>>& files) {
  std::vector<Candidate> all;
  for (const auto& file : files) {
    for (const std::string_view name : {".symtab", ".dynsym"}) {
      if (const ElfFile::Section* const table = file->section(name)) add_table(*file, *table, all);
    }
  }
  if (files.front()->machine() == EM_X86_64) add_x86_stubs(*files.front(), all);
  std::ranges::stable_sort(all, [](const Candidate& one, const Candidate& other) {
    return one.range.begin != other.range.begin ? one.range.begin < other.range.begin : one.rank() < other.rank();
  });
  all.erase(std::ranges::unique(all, {}, [](const Candidate& one) { return one.range.begin; }).begin(), all.end());

  // A symbol without a size, as assembly often has, reaches to the next. But a label within a function is none.
  std::vector<SymbolRange> ranges;
  std::uint64_t covered_end = 0;
  for (std::size_t index = 0; index < all.size(); ++index) {
    SymbolRange range = all[index].range;
    if (all[index].has_size) {
      covered_end = std::max(covered_end, range.end);
    } else if (range.begin < covered_end) {
      continue;
    } else if (index + 1 < all.size()) {
      range.end = std::min(range.end, all[index + 1].range.begin);
    }
    ranges.push_back(range);
  }
  return RangeIndex<ElfSymbol>{std::move(ranges)};
}

}  // namespace tracebraid::symbols
