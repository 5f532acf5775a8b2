#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tracebraid::ltt {

/// An element of LTT's XML, which no XML library accepts: values may be unquoted, attributes may be bare words, and
/// comments are those of C.
struct Element {
  std::string name;
  std::size_t offset = 0;
  std::map<std::string, std::string, std::less<>> attributes;
  std::vector<Element> children;  ///< Without descriptions.
  std::string text;               ///< Of a `system` element.

  /// Throws `SyntaxError` if the attribute is missing.
  [[nodiscard]] const std::string& at(std::string_view attribute) const;
  [[nodiscard]] std::string get(std::string_view attribute) const;
  [[noreturn]] void fail(const std::string& cause) const;
};

/// The elements at the top of a text. Throws `SyntaxError`.
std::vector<Element> parse_loose_xml(std::string_view text);

}  // namespace tracebraid::ltt
