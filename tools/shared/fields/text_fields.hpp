#pragma once

#include <boost/container/small_vector.hpp>
#include <tracebraid/value.hpp>

#include "tools/shared/fields/line_template.hpp"

namespace tracebraid::tools {

/// Writes fields as babeltrace2 does, with a comma between scopes.
class TextFields final : public FieldVisitor {
 public:
  explicit TextFields(Appender& out) : out_{&out} {}

  /// Writes what stands before a value.
  void start_field(const FieldType& type);

  void integer(const FieldType& type, std::uint64_t value) override;
  void real(const FieldType& type, double value) override;
  void text(const FieldType& type, std::string_view value) override;
  void blob(const FieldType& type, std::span<const std::uint8_t> value) override;
  void enter(const FieldType& type) override;
  void leave(const FieldType& type) override;

 private:
  struct Level {
    Kind kind = Kind::optional;
    std::uint64_t count = 0;
  };

  Appender* out_;
  boost::container::small_vector<Level, 8> levels_{Level{}};  ///< The first stands for the line.
};

/// Adds an event's contexts and its payload. `symbols` may be null.
void add_text_fields(LineTemplate& line, const SymbolTable* symbols);

void write_quoted(std::string_view text, Appender& out);

}  // namespace tracebraid::tools
