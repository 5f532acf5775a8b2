#include "tools/shared/fields/text_fields.hpp"

#include <fmt/core.h>

#include <array>

#include "tools/shared/fields/symbols.hpp"

namespace tracebraid::tools {
namespace {

/// For each byte, the letter of its escape, `x` for a hexadecimal one, or 0 for none.
constexpr auto escapes = [] {
  std::array<char, 256> table{};
  std::fill_n(table.begin(), 0x20, 'x');
  table[0x7F] = 'x';
  constexpr std::string_view codes = "\a\b\033\f\n\r\t\v\\'\"?";
  constexpr std::string_view letters = "abefnrtv\\'\"?";
  for (std::size_t index = 0; index < codes.size(); ++index)
    table[static_cast<unsigned char>(codes[index])] = letters[index];
  return table;
}();

void write_number(const FieldType& type, std::uint64_t value, Appender& out) {
  if (type.base == 10) {
    type.is_signed ? out.decimal(static_cast<std::int64_t>(value)) : out.decimal(value);
  } else if (type.base == 2) {
    out += fmt::format("0b{:0{}b}", value & shown_bits(type, 1), type.size_bits == 0 ? 64 : type.size_bits);
  } else if (type.base == 8) {
    out += fmt::format("0{:o}", value & shown_bits(type, 3));
  } else {
    out += "0x";
    out.commit(write_hex(out.reserve(most_number_bytes), value & shown_bits(type, 4), 'A'));
  }
}

/// Returns whether any applied.
bool write_labels(const FieldType& type, std::uint64_t value, Appender& out) {
  bool any = false;
  for (const Label& label : *type.labels) {
    if (!type.has_label(label, value)) continue;
    out += any ? ", " : " ";
    write_quoted(label.name, out);
    any = true;
  }
  return any;
}

void write_integer(const FieldType& type, std::uint64_t value, Appender& out) {
  if (type.kind == Kind::boolean) {
    out += value != 0 ? "true" : "false";
  } else if (!type.labels) {
    write_number(type, value, out);
  } else if (type.kind == Kind::bits) {
    write_number(type, value, out);
    out += " {";
    write_labels(type, value, out);
    out += " }";
  } else {
    out += '(';
    if (!write_labels(type, value, out)) out += " <unknown>";
    out += " : container = ";
    write_number(type, value, out);
    out += " )";
  }
}

void add_value(LineTemplate& line, const FieldType& type, const std::string& path) {
  if (type.kind == Kind::string) {
    line.add_string(path, write_quoted);
  } else if (is_address(type)) {
    line.add_hex(path, 'A');
  } else if (type.kind == Kind::integer && type.base == 10 && !type.labels) {
    line.add_decimal(path);
  } else {
    line.add_integer(path, [&type](std::uint64_t value, Appender& out) { write_integer(type, value, out); });
  }
}

}  // namespace

void write_quoted(std::string_view text, Appender& out) {
  out += '"';
  const char* plain = text.begin();
  for (const char& byte : text) {
    const char escape = escapes[static_cast<unsigned char>(byte)];
    if (escape == 0) continue;
    out += std::string_view{plain, &byte};
    plain = &byte + 1;
    out += '\\';
    out += escape;
    if (escape == 'x') out += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  out += std::string_view{plain, text.end()};
  out += '"';
}

void TextFields::start_field(const FieldType& type) {
  Appender& out = *out_;
  Level& level = levels_.back();
  const std::uint64_t index = level.count++;
  if (level.kind == Kind::structure) {
    index != 0 ? out += ", " : out += ' ';
    out += type.name;
    out += " = ";
  } else if (level.kind == Kind::array) {
    out += index != 0 ? ", [" : " [";
    out.decimal(index);
    out += "] = ";
  } else if (levels_.size() > 1) {
    out += "{ ";
  } else if (index != 0) {
    out += ", ";
  }
}

void TextFields::integer(const FieldType& type, std::uint64_t value) {
  start_field(type);
  write_integer(type, value, *out_);
}

void TextFields::real(const FieldType& type, double value) {
  start_field(type);
  *out_ += fmt::format("{:g}", value);
}

void TextFields::text(const FieldType& type, std::string_view value) {
  start_field(type);
  write_quoted(value, *out_);
}

void TextFields::blob(const FieldType& type, std::span<const std::uint8_t> value) {
  start_field(type);
  *out_ += '{';
  for (const std::uint8_t byte : value) *out_ += fmt::format(" {:02x}", byte);
  *out_ += " }";
}

void TextFields::enter(const FieldType& type) {
  start_field(type);
  const Kind kind = type.kind == Kind::overlay ? Kind::structure : type.kind;
  levels_.push_back({kind, 0});
  if (kind == Kind::structure) *out_ += '{';
  if (kind == Kind::array) *out_ += '[';
}

void TextFields::leave(const FieldType& type) {
  const bool is_absent = type.kind == Kind::optional && levels_.back().count == 0;
  levels_.pop_back();
  if (is_absent) {
    *out_ += "<none>";
  } else {
    *out_ += ' ';
    *out_ += type.kind == Kind::array ? ']' : '}';
  }
}

void add_text_fields(LineTemplate& line, const SymbolTable* symbols) {
  constexpr std::array scopes{Scope::common_context, Scope::context, Scope::payload};
  if (symbols != nullptr || !has_fixed_outline(line.type(), scopes)) {
    line.add_other([symbols](const Event& event, Appender& out) {
      TextFields fields{out};
      event.visit(SymbolNamer{symbols, event, fields}.visitor());
    });
    return;
  }
  std::string text;
  Appender out{text};
  TextFields fields{out};
  for (const Scope scope : scopes) {
    visit_outline(line.type(), scope, fields, [&](const FieldType& type, const std::string& path) {
      fields.start_field(type);
      line.add_text(out.take());
      add_value(line, type, path);
    });
  }
  line.add_text(out.take());
}

}  // namespace tracebraid::tools
