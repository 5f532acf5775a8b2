#pragma once

#include <map>
#include <string>

#include "engine/decode/layout.hpp"
#include "readers/ctf/json_object.hpp"
#include "readers/ctf/metadata.hpp"

namespace tracebraid::ctf {

/// Turns CTF 2's field classes into types. Failures throw `Error`.
class FieldClassParser {
 public:
  explicit FieldClassParser(Metadata& metadata) : metadata_{&metadata} {}

  FieldType parse(const Json& json);
  void add_alias(const std::string& name, const Json& json);

 private:
  FieldType by_type(const std::string& name, Object& object);
  FieldType sized(FieldType type, const std::string& name, Object& object);
  FieldType structure(Object& object);
  FieldType optional(Object& object);
  FieldType variant(Object& object);
  std::uint32_t location(const Json& json);

  Metadata* metadata_;
  std::map<std::string, FieldType> aliases_;
  TypeBudget budget_;
};

}  // namespace tracebraid::ctf
