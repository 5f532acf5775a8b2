#include "readers/symbols/code.hpp"

namespace tracebraid::symbols {

Code::Code(Module described)
    : module_{std::move(described)},
      bracketed_name_{module_.name.starts_with('[') ? module_.name : "[" + module_.name + "]"} {}

Frame Code::frame_named(std::string_view function, std::uint64_t address) const {
  return {.function = function.empty() ? bracketed_name_ : function,
          .module = &module_,
          .address = address,
          .is_named = !function.empty()};
}

std::vector<Frame> Code::frames(std::uint64_t address) const {
  const auto found = symbol(address);
  return {frame_named(found ? found->name : "", address)};
}

std::uint64_t Code::first_alike(std::uint64_t address) const {
  const auto own = symbol(address);
  // Symbols can overlap, so its start may be another's.
  const auto first = own ? symbol(address - own->offset_bytes) : std::nullopt;
  return first && first->name == own->name ? address - own->offset_bytes : address;
}

Module module_at(std::string_view path, bool is_kernel) {
  return {std::string{path.substr(path.rfind('/') + 1)}, std::string{path}, {}, is_kernel};
}

}  // namespace tracebraid::symbols
