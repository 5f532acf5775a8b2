#pragma once

#include <string>
#include <tracebraid/value.hpp>
#include <vector>

namespace tracebraid::tools {

/// Writes fields as JSON, with exact values.
class JsonFields final : public FieldVisitor {
 public:
  explicit JsonFields(std::string& out) : out_{&out} {}

  void integer(const FieldType& type, std::uint64_t value) override;
  void real(const FieldType& type, double value) override;
  void text(const FieldType& type, std::string_view value) override;
  void blob(const FieldType& type, std::span<const std::uint8_t> value) override;
  void enter(const FieldType& type) override;
  void leave(const FieldType& type) override;

 private:
  struct Level {
    Kind kind;
    bool is_empty = true;
  };

  void start_field(const FieldType& type);

  std::string* out_;
  std::vector<Level> levels_;
};

}  // namespace tracebraid::tools
