#include <fmt/core.h>

#include <tracebraid/symbols.hpp>

namespace tracebraid {
namespace {

std::optional<std::string> symbol_text(const std::optional<SymbolTable::Symbol>& symbol) {
  if (!symbol) return std::nullopt;
  std::string text{symbol->name};
  if (symbol->offset_bytes != 0) text += fmt::format("+{:#x}", symbol->offset_bytes);
  if (!symbol->module.empty()) text += fmt::format(" [{}]", symbol->module);
  return text;
}

}  // namespace

std::optional<std::string> symbol_at(const SymbolTable& symbols, std::uint64_t address) {
  return symbol_text(symbols.find(address));
}

std::optional<std::string> symbol_at(const SymbolTable& symbols, const Event& event, std::uint64_t address) {
  return symbol_text(symbols.find_for(event, address));
}

}  // namespace tracebraid
