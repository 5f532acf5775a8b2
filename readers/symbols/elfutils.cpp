#include "readers/symbols/elfutils.hpp"

#include <dlfcn.h>

#include <string>
#include <tracebraid/error.hpp>

namespace tracebraid::symbols {
namespace {

void* must_load(void* loaded) {
  if (loaded == nullptr)
    throw Error{std::string{"naming a program's addresses needs elfutils (Debian's libdw1): "} + ::dlerror()};
  return loaded;
}

Elfutils load_elfutils() {
  // libdw brings libelf with it.
  void* const library = must_load(::dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL));
  Elfutils all;
#define TRACEBRAID_LOAD(name) all.name = reinterpret_cast<decltype(all.name)>(must_load(::dlsym(library, #name)));
  TRACEBRAID_ELFUTILS_FUNCTIONS(TRACEBRAID_LOAD)
#undef TRACEBRAID_LOAD
  all.elf_version(EV_CURRENT);
  return all;
}

}  // namespace

const Elfutils& elfutils() {
  static const Elfutils all = load_elfutils();
  return all;
}

}  // namespace tracebraid::symbols
