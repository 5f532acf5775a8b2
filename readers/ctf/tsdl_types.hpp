#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/decode/layout.hpp"
#include "readers/ctf/metadata.hpp"
#include "readers/ctf/tsdl_attributes.hpp"

namespace tracebraid::ctf {

/// Parses TSDL's types and their declarations. Failures throw `SyntaxError`.
class TypeParser {
 public:
  TypeParser(Lexer& lexer, Metadata& metadata);

  /// `{ ... }` with attributes and local declarations.
  Attributes block();
  /// A `typealias`, a `typedef`, or a named structure, variant or enumeration. False if none starts here.
  bool declaration();

  /// The clock that an integer is mapped to, or nothing.
  [[nodiscard]] std::string_view mapped_clock(const FieldType& type) const;

 private:
  /// The names declared in one pair of braces.
  struct Names {
    std::map<std::string, FieldType, std::less<>> types;  ///< Also "struct NAME", "variant NAME" and "enum NAME".
    FieldType* structure = nullptr;
    std::unordered_map<std::string_view, std::size_t> members;
  };

  FieldType specifier(bool before_declarator);
  FieldType scalar(std::string_view keyword);
  FieldType integer(const Attributes& attributes);
  FieldType enumeration();
  FieldType structure();
  FieldType variant();
  void labels(FieldType& type);
  void members(FieldType& compound);
  std::string alias_name(bool before_declarator);
  FieldType declarator(FieldType type);
  FieldType array_of(FieldType element, std::size_t offset);
  std::uint32_t reference(const std::string& path, const FieldType** target);

  void define(const std::string& name, const FieldType& type);
  FieldType named(const std::string& name);
  FieldType copy(const FieldType& type);

  Lexer* lexer_;
  Metadata* metadata_;
  std::deque<Names> scopes_{1};
  TypeBudget budget_;
  std::vector<std::string> clocks_;
  /// By their source text: LTTng spells out the same few integer types thousands of times.
  std::unordered_map<std::string_view, FieldType> scalars_;
};

}  // namespace tracebraid::ctf
