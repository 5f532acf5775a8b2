#include "readers/symbols/demangle.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <csetjmp>
#include <optional>

// Or libiberty would declare that function, and differently from the C library.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace tracebraid::symbols {
namespace {

/// A symbol can refer to its own parts, so that a short one stands for gigabytes. The demangler allocates nothing, and
/// so can be left at any point.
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
  return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, Demangled::append, &out) != 0;
}

/// What stands between two dollar signs.
std::optional<char> rust_escape(std::string_view code) {
  constexpr std::array<std::pair<std::string_view, char>, 8> named{
      {{"SP", '@'}, {"BP", '*'}, {"RF", '&'}, {"LT", '<'}, {"GT", '>'}, {"LP", '('}, {"RP", ')'}, {"C", ','}}};
  for (const auto& [name, letter] : named) {
    if (code == name) return letter;
  }
  char letter = 0;
  const bool is_number =
      code.starts_with('u') && std::from_chars(code.begin() + 1, code.end(), letter, 16).ptr == code.end();
  return is_number && letter >= ' ' ? std::optional{letter} : std::nullopt;
}

/// Rust's first scheme is that of C++, with a hash as the last part of the path, and with escapes for punctuation.
std::string without_rust_marks(std::string_view name) {
  constexpr std::size_t hash_digits = 16;
  const std::size_t hash = name.rfind("::h");
  if (hash == std::string_view::npos || name.size() - hash != 3 + hash_digits ||
      name.find_first_not_of("0123456789abcdef", hash + 3) != std::string_view::npos)
    return std::string{name};
  std::string plain;
  for (std::string_view rest = name.substr(0, hash); !rest.empty();) {
    if (rest.starts_with("_$") && (plain.empty() || plain.ends_with("::"))) rest.remove_prefix(1);
    const std::size_t end = rest.starts_with('$') ? rest.find('$', 1) : std::string_view::npos;
    if (const auto letter = end != std::string_view::npos ? rust_escape(rest.substr(1, end - 1)) : std::nullopt) {
      plain += *letter;
      rest.remove_prefix(end + 1);
    } else if (rest.starts_with("..")) {
      plain += "::";
      rest.remove_prefix(2);
    } else {
      plain += rest.front();
      rest.remove_prefix(1);
    }
  }
  return plain;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string mangled{symbol};
  if (!symbol.starts_with("_Z")) return mangled;
  Demangled out;
  return demangle_into(mangled.c_str(), out) ? without_rust_marks({out.text.data(), out.size}) : mangled;
}

}  // namespace tracebraid::symbols
