#pragma once

#include <string>
#include <string_view>

namespace tracebraid::symbols {

inline bool may_be_mangled(std::string_view symbol) { return symbol.starts_with("_Z") || symbol.starts_with("_R"); }

/// A symbol of C++ or Rust as perf shows it, without parameters or a hash. Any other is returned as it is.
std::string demangle(std::string_view symbol);

}  // namespace tracebraid::symbols
