#include "tools/print/json_fields.hpp"

#include <fmt/format.h>

#include <cmath>
#include <tracebraid/text.hpp>
#include <utility>

namespace tracebraid::tools {

void JsonFields::start_field(const FieldType& type) {
  if (levels_.empty()) return;
  Level& level = levels_.back();
  if (!std::exchange(level.is_empty, false)) *out_ += ',';
  if (level.kind == Kind::array || level.kind == Kind::optional) return;
  append_json_string(*out_, type.name);
  *out_ += ':';
}

void JsonFields::integer(const FieldType& type, std::uint64_t value) {
  std::string& out = *out_;
  start_field(type);
  if (type.kind == Kind::boolean) {
    out += value != 0 ? "true" : "false";
    return;
  }
  if (type.labels) out += R"({"value":)";
  const fmt::format_int digits =
      type.is_signed ? fmt::format_int{static_cast<std::int64_t>(value)} : fmt::format_int{value};
  out.append(digits.data(), digits.size());
  if (!type.labels) return;
  out += R"(,"labels":[)";
  for (const Label& label : *type.labels) {
    if (!type.has_label(label, value)) continue;
    if (!out.ends_with('[')) out += ',';
    append_json_string(out, label.name);
  }
  out += "]}";
}

void JsonFields::real(const FieldType& type, double value) {
  start_field(type);
  // JSON has no words for infinity and NaN.
  fmt::format_to(std::back_inserter(*out_), fmt::runtime(std::isfinite(value) ? "{}" : "\"{}\""), value);
}

void JsonFields::text(const FieldType& type, std::string_view value) {
  start_field(type);
  append_json_string(*out_, value);
}

void JsonFields::blob(const FieldType& type, std::span<const std::uint8_t> value) {
  start_field(type);
  fmt::format_to(std::back_inserter(*out_), "\"{:02x}\"", fmt::join(value, ""));
}

void JsonFields::enter(const FieldType& type) {
  start_field(type);
  levels_.push_back({type.kind});
  if (type.kind != Kind::optional) *out_ += type.kind == Kind::array ? '[' : '{';
}

void JsonFields::leave(const FieldType& type) {
  if (type.kind != Kind::optional) {
    *out_ += type.kind == Kind::array ? ']' : '}';
  } else if (levels_.back().is_empty) {
    *out_ += "null";
  }
  levels_.pop_back();
}

}  // namespace tracebraid::tools
