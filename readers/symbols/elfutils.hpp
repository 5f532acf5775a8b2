#pragma once

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

// The functions that we use. None is libdwfl's, whose finders would ask a debuginfod server.
// clang-format off
#define TRACEBRAID_ELFUTILS_FUNCTIONS(EACH) \
  EACH(dwarf_addrdie) EACH(dwarf_attr) EACH(dwarf_attr_integrate) EACH(dwarf_begin_elf) EACH(dwarf_cfi_addrframe) \
  EACH(dwarf_cfi_end) EACH(dwarf_child) EACH(dwarf_diename) EACH(dwarf_end) EACH(dwarf_filesrc) \
  EACH(dwarf_formstring) EACH(dwarf_formudata) EACH(dwarf_frame_cfa) EACH(dwarf_frame_info) \
  EACH(dwarf_frame_register) EACH(dwarf_get_units) EACH(dwarf_getcfi) EACH(dwarf_getcfi_elf) \
  EACH(dwarf_getsrc_die) EACH(dwarf_getsrcfiles) EACH(dwarf_haspc) EACH(dwarf_lineno) EACH(dwarf_linesrc) \
  EACH(dwarf_ranges) EACH(dwarf_setalt) EACH(dwarf_siblingof) EACH(dwarf_tag) EACH(dwelf_dwarf_gnu_debugaltlink) \
  EACH(dwelf_elf_gnu_build_id) EACH(dwelf_elf_gnu_debuglink) EACH(elf_begin) EACH(elf_cntl) EACH(elf_end) \
  EACH(elf_getdata) EACH(elf_getphdrnum) EACH(elf_getscn) EACH(elf_getshdrstrndx) EACH(elf_memory) \
  EACH(elf_nextscn) EACH(elf_strptr) EACH(elf_version) EACH(gelf_getchdr) EACH(gelf_getehdr) EACH(gelf_getphdr) \
  EACH(gelf_getrela) EACH(gelf_getshdr) EACH(gelf_getsym) EACH(gelf_update_shdr)
// clang-format on

namespace tracebraid::symbols {

/// libdw and libelf. They are loaded on first use, so that a command that needs no names starts no slower.
struct Elfutils {
#define TRACEBRAID_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TRACEBRAID_ELFUTILS_FUNCTIONS(TRACEBRAID_DECLARE)
#undef TRACEBRAID_DECLARE
};

/// Throws `Error` if the libraries are not installed.
const Elfutils& elfutils();

}  // namespace tracebraid::symbols
