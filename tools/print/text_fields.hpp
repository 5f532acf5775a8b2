#pragma once

#include <array>
#include <tracebraid/value.hpp>

#include "engine/support/limits.hpp"
#include "tools/print/appender.hpp"

namespace tracebraid::tools {

/// Writes fields as babeltrace2 does, with a comma between scopes.
class TextFields final : public FieldVisitor {
 public:
  explicit TextFields(Appender& out) : out_{&out} {}

  /// `follows_scope` says that the line already has one.
  void start_line(bool follows_scope) { levels_[0] = {Kind::optional, follows_scope ? 1U : 0U}; }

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

  void start_field(const FieldType& type);
  void number(const FieldType& type, std::uint64_t value);
  bool labels(const FieldType& type, std::uint64_t value);
  void quoted(std::string_view value);

  Appender* out_;
  std::array<Level, limits::nesting.most + 3> levels_{};
  std::size_t depth_ = 0;
};

}  // namespace tracebraid::tools
