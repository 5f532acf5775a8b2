#include "tools/print/text_fields.hpp"

#include <fmt/core.h>

#include <bit>

#include "engine/decode/bits.hpp"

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

}  // namespace

[[gnu::always_inline]] inline void TextFields::start_field(const FieldType& type) {
  Appender& out = *out_;
  Level& level = levels_[depth_];
  const std::uint64_t index = level.count++;
  if (level.kind == Kind::structure) {
    index != 0 ? out += ", " : out += ' ';
    out += type.name;
    out += " = ";
  } else if (level.kind == Kind::array) {
    out += index != 0 ? ", [" : " [";
    out.number(index);
    out += "] = ";
  } else if (depth_ != 0) {
    out += "{ ";
  } else if (index != 0) {
    out += ", ";
  }
}

void TextFields::number(const FieldType& type, std::uint64_t value) {
  Appender& out = *out_;
  if (type.base == 10) {
    type.is_signed ? out.number(static_cast<std::int64_t>(value)) : out.number(value);
    return;
  }
  const unsigned width = type.size_bits == 0 ? 64 : type.size_bits;
  if (type.base == 2) {
    out += fmt::format("0b{:0{}b}", value & low_mask(width), width);
    return;
  }
  // A negative value is cut to the field's width, rounded up to whole digits.
  const unsigned digit_bits = type.base == 16 ? 4 : 3;
  value &= low_mask(std::min((width + digit_bits - 1) / digit_bits * digit_bits, 64U));
  if (type.base == 8) {
    out += fmt::format("0{:o}", value);
    return;
  }
  out += "0x";
  out.hexadecimal(value);
}

bool TextFields::labels(const FieldType& type, std::uint64_t value) {
  bool any = false;
  for (const Label& label : *type.labels) {
    if (!type.has_label(label, value)) continue;
    *out_ += any ? ", " : " ";
    quoted(label.name);
    any = true;
  }
  return any;
}

void TextFields::integer(const FieldType& type, std::uint64_t value) {
  Appender& out = *out_;
  start_field(type);
  if (type.kind == Kind::boolean) {
    out += value != 0 ? "true" : "false";
  } else if (!type.labels) {
    number(type, value);
  } else if (type.kind == Kind::bits) {
    number(type, value);
    out += " {";
    labels(type, value);
    out += " }";
  } else {
    out += '(';
    if (!labels(type, value)) out += " <unknown>";
    out += " : container = ";
    number(type, value);
    out += " )";
  }
}

void TextFields::real(const FieldType& type, double value) {
  start_field(type);
  *out_ += fmt::format("{:g}", value);
}

void TextFields::quoted(std::string_view value) {
  Appender& out = *out_;
  out += '"';
  const char* plain = value.begin();
  for (const char& byte : value) {
    const char escape = escapes[static_cast<unsigned char>(byte)];
    if (escape == 0) continue;
    out += {plain, &byte};
    plain = &byte + 1;
    out += '\\';
    out += escape;
    if (escape == 'x') out += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  out += {plain, value.end()};
  out += '"';
}

void TextFields::text(const FieldType& type, std::string_view value) {
  start_field(type);
  quoted(value);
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
  levels_[++depth_] = {kind, 0};
  if (kind == Kind::structure) *out_ += '{';
  if (kind == Kind::array) *out_ += '[';
}

void TextFields::leave(const FieldType& type) {
  const bool is_absent = type.kind == Kind::optional && levels_[depth_].count == 0;
  --depth_;
  if (is_absent) {
    *out_ += "<none>";
  } else {
    *out_ += ' ';
    *out_ += type.kind == Kind::array ? ']' : '}';
  }
}

}  // namespace tracebraid::tools
