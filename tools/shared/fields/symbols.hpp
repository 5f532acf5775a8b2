#pragma once

#include <optional>
#include <string>
#include <tracebraid/symbols.hpp>
#include <tracebraid/value.hpp>

namespace tracebraid::tools {

/// Whether the tracer wants the field shown as addresses are.
inline bool is_address(const FieldType& type) { return type.kind == Kind::integer && type.base == 16 && !type.labels; }

/// Passes fields on to another visitor, with a string in place of each address that the table knows.
class SymbolNamer final : public FieldVisitor {
 public:
  /// Without a table it changes nothing.
  SymbolNamer(const SymbolTable* symbols, const Event& event, FieldVisitor& next)
      : symbols_{symbols}, event_{&event}, next_{&next} {}

  /// The visitor to use: this one, or the next if there is no table.
  FieldVisitor& visitor() { return symbols_ != nullptr ? *this : *next_; }

  void integer(const FieldType& type, std::uint64_t value) override;
  void real(const FieldType& type, double value) override { next_->real(type, value); }
  void text(const FieldType& type, std::string_view value) override { next_->text(type, value); }
  void blob(const FieldType& type, std::span<const std::uint8_t> value) override { next_->blob(type, value); }
  void enter(const FieldType& type) override { next_->enter(type); }
  void leave(const FieldType& type) override { next_->leave(type); }

 private:
  const SymbolTable* symbols_;
  const Event* event_;
  FieldVisitor* next_;
};

}  // namespace tracebraid::tools
