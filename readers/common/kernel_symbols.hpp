#pragma once

#include <functional>
#include <memory>
#include <string>
#include <tracebraid/open.hpp>

namespace tracebraid {

/// A table from text in the form of `/proc/kallsyms`. That runs to megabytes, so `read` is called only on first use.
std::shared_ptr<const SymbolTable> kernel_symbols(std::function<std::string()> read);
/// Those of `OpenOptions::kallsyms`, or null.
std::shared_ptr<const SymbolTable> given_kernel_symbols(const OpenOptions& options);

/// The bytes of a file that may be the kernel's own, which tells no size. Empty if it cannot be read.
std::string read_symbol_file(const std::filesystem::path& path);

}  // namespace tracebraid
