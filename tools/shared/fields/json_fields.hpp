#pragma once

#include <string>

#include "tools/shared/fields/line_template.hpp"

/// Writes fields as JSON, with exact values.
namespace tracebraid::tools {

enum class JsonPlace : std::uint8_t { line, csv_cell };

/// Adds one object with the members of all these scopes. `symbols` may be null.
void add_json_object(LineTemplate& line, std::span<const Scope> scopes, JsonPlace place, const SymbolTable* symbols);

/// Addresses are named only if the value's event is given too.
std::string json_of(const Value& value, const SymbolTable* symbols, const Event* event = nullptr);

void write_json_string(std::string_view text, Appender& out);
void write_csv_string(std::string_view text, Appender& out);

}  // namespace tracebraid::tools
