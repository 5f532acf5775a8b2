#include "tools/shared/fields/symbols.hpp"

namespace tracebraid::tools {

void SymbolNamer::integer(const FieldType& type, std::uint64_t value) {
  const auto name = is_address(type) && symbols_ != nullptr ? symbol_at(*symbols_, *event_, value) : std::nullopt;
  name ? next_->text(type, *name) : next_->integer(type, value);
}

}  // namespace tracebraid::tools
