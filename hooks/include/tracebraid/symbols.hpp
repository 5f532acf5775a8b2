#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tracebraid/trace.hpp>

#pragma GCC visibility push(default)

namespace tracebraid {

/// "vfs_read", "vfs_read+0x1d" or "e1000_xmit+0x8 [e1000]", if the table knows the address.
std::optional<std::string> symbol_at(const SymbolTable& symbols, std::uint64_t address);
/// The same for an address in an event, which may be its process's: "compress+0x1a [libcodec.so]".
std::optional<std::string> symbol_at(const SymbolTable& symbols, const Event& event, std::uint64_t address);

}  // namespace tracebraid

#pragma GCC visibility pop
