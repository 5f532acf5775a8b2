#include "readers/symbols/demangle.hpp"

#include <algorithm>
#include <array>
#include <csetjmp>

// Or libiberty would declare that function, and differently from the C library.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace tracebraid::symbols {
namespace {

/// A symbol can refer to its own parts, so that a short one stands for gigabytes. The demanglers keep their state on
/// the stack, and so can be left at any point.
struct Demangled {
  std::array<char, 16'384> text;
  std::size_t size = 0;
  std::jmp_buf too_long;

  static void append(const char* piece, std::size_t size, void* self) {
    Demangled& out = *static_cast<Demangled*>(self);
    if (size > out.text.size() - out.size) std::longjmp(out.too_long, 1);
    std::copy_n(piece, size, out.text.begin() + out.size);
    out.size += size;
  }
};

bool demangle_into(const char* symbol, Demangled& out) {
  if (setjmp(out.too_long) != 0) return false;
  // Rust's older symbols are also valid in C++, so it comes first.
  if (rust_demangle_callback(symbol, DMGL_NO_OPTS, Demangled::append, &out) != 0) return true;
  out.size = 0;
  return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, Demangled::append, &out) != 0;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string mangled{symbol};
  Demangled out;
  return may_be_mangled(symbol) && demangle_into(mangled.c_str(), out) ? std::string{out.text.data(), out.size}
                                                                       : mangled;
}

}  // namespace tracebraid::symbols
