#include "readers/symbols/debug_info.hpp"

#include <dwarf.h>

#include <optional>

#include "engine/support/limits.hpp"
#include "readers/symbols/build_id.hpp"

namespace tracebraid::symbols {
namespace {

using DieRanges = std::vector<RangeIndex<Dwarf_Die>::Range>;

std::string_view or_empty(const char* text) { return text != nullptr ? text : ""; }

void add_ranges(Dwarf_Die die, DieRanges& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = elfutils().dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
    // Code that the linker dropped is left at the first addresses.
    if (begin > 1) ranges.push_back({begin, end, die});
  }
}

/// Calls `visit` with each child for as long as that returns true.
template <class Visit>
void for_each_child(Dwarf_Die parent, const Visit& visit) {
  Dwarf_Die child;
  if (elfutils().dwarf_child(&parent, &child) != 0) return;
  while (visit(child) && elfutils().dwarf_siblingof(&child, &child) == 0) {
  }
}

/// A function can lie in a namespace, a class or another function.
void add_functions(Dwarf_Die parent, unsigned depth, DieRanges& ranges) {
  if (depth > limits::nesting.most) return;
  for_each_child(parent, [&](Dwarf_Die child) {
    const int tag = elfutils().dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) add_ranges(child, ranges);
    if (tag != DW_TAG_inlined_subroutine) add_functions(child, depth + 1, ranges);
    return true;
  });
}

std::optional<Dwarf_Die> scope_within(Dwarf_Die parent, std::uint64_t address) {
  std::optional<Dwarf_Die> found;
  for_each_child(parent, [&](Dwarf_Die child) {
    if (elfutils().dwarf_haspc(&child, address) > 0) found = child;
    return !found;
  });
  return found;
}

std::string_view name_of_function(Dwarf_Die die) {
  const Elfutils& api = elfutils();
  Dwarf_Attribute attribute;
  for (const unsigned which : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    if (const char* const name = api.dwarf_formstring(api.dwarf_attr_integrate(&die, which, &attribute))) return name;
  }
  return or_empty(api.dwarf_diename(&die));
}

std::optional<Dwarf_Word> number_in(Dwarf_Die die, unsigned which) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  const bool exists = elfutils().dwarf_formudata(elfutils().dwarf_attr(&die, which, &attribute), &value) == 0;
  return exists ? std::optional{value} : std::nullopt;
}

void set_call_site(Dwarf_Die unit, Dwarf_Die inlined, DebugInfo::Function& caller) {
  Dwarf_Files* files = nullptr;
  const auto file = number_in(inlined, DW_AT_call_file);
  if (file && elfutils().dwarf_getsrcfiles(&unit, &files, nullptr) == 0)
    caller.file = or_empty(elfutils().dwarf_filesrc(files, *file, nullptr, nullptr));
  caller.line = static_cast<std::uint32_t>(number_in(inlined, DW_AT_call_line).value_or(0));
}

DwarfHandle read_names_and_lines(ElfFile& file) {
  return read_dwarf(file, {".debug_info", ".debug_abbrev", ".debug_aranges", ".debug_addr", ".debug_line", ".debug_str",
                           ".debug_ranges", ".debug_rnglists"});
}

}  // namespace

// libdw would read and expand every section, though most of a debug file is about variables.
DwarfHandle read_dwarf(ElfFile& file, std::initializer_list<std::string_view> wanted) {
  for (const ElfFile::Section& section : file.sections()) {
    if (!section.name.starts_with(".debug_")) continue;
    const auto starts_with = [&section](std::string_view start) { return section.name.starts_with(start); };
    if (!std::ranges::any_of(wanted, starts_with) || !file.expand(section)) ElfFile::hide(section);
  }
  DwarfHandle dwarf{elfutils().dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr), elfutils().dwarf_end};
  file.close_descriptor();
  return dwarf;
}

DebugInfo::DebugInfo(std::unique_ptr<ElfFile> file, const FindShared& find_shared)
    : file_{std::move(file)}, dwarf_{read_names_and_lines(*file_)} {
  const Elfutils& api = elfutils();
  if (!dwarf_) return;
  const char* name = nullptr;
  const void* id = nullptr;
  if (const auto size = api.dwelf_dwarf_gnu_debugaltlink(dwarf_.get(), &name, &id); size != 0) {
    if (size > 0)
      shared_file_ = find_shared(name, build_id_text({static_cast<const char*>(id), static_cast<std::size_t>(size)}));
    if (shared_file_) shared_ = read_names_and_lines(*shared_file_);
    // libdw would otherwise look for it too, and take any file of that name.
    if (!shared_) return;
    api.dwarf_setalt(dwarf_.get(), shared_.get());
  }
  is_usable_ = true;
}

std::optional<Dwarf_Die> DebugInfo::unit_at(std::uint64_t address) {
  const Elfutils& api = elfutils();
  Dwarf_Die unit;
  if (api.dwarf_addrdie(dwarf_.get(), address, &unit) != nullptr && api.dwarf_haspc(&unit, address) > 0) return unit;
  // That needs `.debug_aranges`, which not every compiler writes.
  if (!units_) {
    DieRanges ranges;
    for (Dwarf_CU* next = nullptr;
         api.dwarf_get_units(dwarf_.get(), next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
      if (unit.addr != nullptr) add_ranges(unit, ranges);
    }
    units_.emplace(std::move(ranges));
  }
  const auto* const found = units_->find(address);
  return found != nullptr ? std::optional{found->value} : std::nullopt;
}

/// libdw's own search for an address's scopes reads the whole unit each time.
const RangeIndex<Dwarf_Die>& DebugInfo::functions_of(Dwarf_Die unit) {
  const auto [entry, is_new] = functions_.try_emplace(unit.addr);
  if (is_new) {
    DieRanges ranges;
    add_functions(unit, 0, ranges);
    entry->second = RangeIndex<Dwarf_Die>{std::move(ranges)};
  }
  return entry->second;
}

std::vector<DebugInfo::Function> DebugInfo::functions_at(std::uint64_t address) {
  const Elfutils& api = elfutils();
  std::vector<Function> functions(1);
  const auto found = is_usable_ ? unit_at(address) : std::nullopt;
  if (!found) return functions;
  Dwarf_Die unit = *found;
  if (const auto* const outer = functions_of(unit).find(address)) {
    functions.front().name = name_of_function(outer->value);
    auto scope = scope_within(outer->value, address);
    for (; scope && functions.size() <= limits::nesting.most; scope = scope_within(*scope, address)) {
      if (api.dwarf_tag(&*scope) != DW_TAG_inlined_subroutine) continue;
      set_call_site(unit, *scope, functions.back());
      functions.push_back({name_of_function(*scope)});
    }
  }
  int number = 0;
  if (Dwarf_Line* const line = api.dwarf_getsrc_die(&unit, address); api.dwarf_lineno(line, &number) == 0) {
    functions.back().file = or_empty(api.dwarf_linesrc(line, nullptr, nullptr));
    functions.back().line = static_cast<std::uint32_t>(number);
  }
  return functions;
}

}  // namespace tracebraid::symbols
