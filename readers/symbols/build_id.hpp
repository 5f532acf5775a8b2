#pragma once

#include <string>
#include <string_view>

namespace tracebraid::symbols {

/// A build id's bytes in hexadecimal.
inline std::string build_id_text(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) text += {digits[byte >> 4 & 0xF], digits[byte & 0xF]};
  return text;
}

/// perf keeps at most 20 bytes of an id, and before Linux 5.10 filled a shorter one up with zeros.
inline bool is_same_build(std::string recorded, std::string actual) {
  constexpr std::size_t kept_digits = 40;
  if (recorded.empty() || actual.empty()) return false;
  recorded.resize(kept_digits, '0');
  actual.resize(kept_digits, '0');
  return recorded == actual;
}

}  // namespace tracebraid::symbols
