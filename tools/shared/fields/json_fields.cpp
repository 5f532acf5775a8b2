#include "tools/shared/fields/json_fields.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <tracebraid/json.hpp>
#include <tracebraid/text.hpp>

#include "tools/shared/fields/symbols.hpp"

namespace tracebraid::tools {
namespace {

void write_integer(const FieldType& type, std::uint64_t value, JsonWriter& json) {
  if (type.kind == Kind::boolean) {
    json.value(value != 0);
    return;
  }
  if (type.labels) json.begin_object().key("value");
  type.is_signed ? json.value(static_cast<std::int64_t>(value)) : json.value(value);
  if (!type.labels) return;
  json.key("labels").begin_array();
  for (const Label& label : *type.labels) {
    if (type.has_label(label, value)) json.value(label.name);
  }
  json.end_array().end_object();
}

class JsonFields final : public FieldVisitor {
 public:
  /// If `joins_scopes`, the caller writes the braces around their members.
  JsonFields(JsonWriter& json, bool joins_scopes) : json_{&json}, joins_scopes_{joins_scopes} {}

  /// Writes what stands before a value.
  JsonWriter& start_field(const FieldType& type) {
    if (levels_.empty()) return *json_;
    levels_.back().is_empty = false;
    const Kind kind = levels_.back().kind;
    return kind == Kind::array || kind == Kind::optional ? *json_ : json_->key(type.name);
  }

  void integer(const FieldType& type, std::uint64_t value) override { write_integer(type, value, start_field(type)); }
  void real(const FieldType& type, double value) override {
    // JSON has no words for infinity and NaN.
    std::isfinite(value) ? start_field(type).raw(fmt::to_string(value))
                         : start_field(type).value(fmt::to_string(value));
  }
  void text(const FieldType& type, std::string_view value) override { start_field(type).value(value); }
  void blob(const FieldType& type, std::span<const std::uint8_t> value) override {
    start_field(type).value(fmt::format("{:02x}", fmt::join(value, "")));
  }

  void enter(const FieldType& type) override {
    start_field(type);
    if (has_brackets(type)) type.kind == Kind::array ? json_->begin_array() : json_->begin_object();
    levels_.push_back({type.kind});
  }
  void leave(const FieldType& type) override {
    if (type.kind == Kind::optional && levels_.back().is_empty) json_->null();
    levels_.pop_back();
    if (has_brackets(type)) type.kind == Kind::array ? json_->end_array() : json_->end_object();
  }

 private:
  struct Level {
    Kind kind;
    bool is_empty = true;
  };

  [[nodiscard]] bool has_brackets(const FieldType& type) const {
    return type.kind != Kind::optional && !(joins_scopes_ && levels_.empty());
  }

  JsonWriter* json_;
  bool joins_scopes_;
  boost::container::small_vector<Level, 8> levels_;
};

/// An empty string that keeps its memory from one event to the next.
std::string& scratch() {
  thread_local std::string text;
  text.clear();
  return text;
}

/// Whether the text needs no care, in JSON or in CSV. Most names and paths are like that.
bool is_plain(std::string_view text) {
  static constexpr auto plain = [] {
    std::array<bool, 256> table{};
    std::fill(table.begin() + ' ', table.begin() + 0x7F, true);
    for (const char special : std::string_view{"\"\\,;"}) table[special] = false;
    return table;
  }();
  return std::ranges::all_of(text, [](char letter) { return plain[static_cast<unsigned char>(letter)]; });
}

/// Inside a quoted cell of CSV, each quote is doubled.
void write_in(JsonPlace place, std::string_view json, Appender& out) {
  if (place == JsonPlace::line) {
    out += json;
    return;
  }
  char* next = out.reserve((2 * json.size()) + 1);
  for (const char letter : json) {
    next[0] = next[1] = letter;
    next += letter == '"' ? 2 : 1;
  }
  out.commit(next);
}

template <JsonPlace Place>
void write_string_in(std::string_view text, Appender& out) {
  constexpr std::string_view quote = Place == JsonPlace::line ? R"(")" : R"("")";
  if (is_plain(text)) {
    out += quote;
    out += text;
    out += quote;
    return;
  }
  std::string& json = scratch();
  append_json_string(json, text);
  write_in(Place, json, out);
}

void add_value(LineTemplate& line, const FieldType& type, const std::string& path, JsonPlace place) {
  if (type.kind == Kind::string) {
    line.add_string(path, place == JsonPlace::line ? write_json_string : write_string_in<JsonPlace::csv_cell>);
  } else if (type.kind != Kind::boolean && !type.labels) {
    line.add_decimal(path);
  } else {
    line.add_integer(path, [&type, place](std::uint64_t value, Appender& out) {
      std::string& text = scratch();
      JsonWriter json{text};
      write_integer(type, value, json);
      write_in(place, text, out);
    });
  }
}

void add_outline(LineTemplate& line, std::span<const Scope> scopes, JsonPlace place) {
  std::string text;
  const auto add_text = [&] {
    std::string placed;
    Appender out{placed};
    write_in(place, std::exchange(text, {}), out);
    line.add_text(out.take());
  };
  JsonWriter json{text};
  JsonFields fields{json.begin_object(), true};
  for (const Scope scope : scopes) {
    visit_outline(line.type(), scope, fields, [&](const FieldType& type, const std::string& path) {
      fields.start_field(type).raw("");
      add_text();
      add_value(line, type, path, place);
    });
  }
  json.end_object();
  add_text();
}

}  // namespace

void add_json_object(LineTemplate& line, std::span<const Scope> scopes, JsonPlace place, const SymbolTable* symbols) {
  if (symbols == nullptr && has_fixed_outline(line.type(), scopes)) {
    add_outline(line, scopes, place);
    return;
  }
  line.add_other([all = std::vector(scopes.begin(), scopes.end()), place, symbols](const Event& event, Appender& out) {
    std::string& text = scratch();
    JsonWriter json{text};
    JsonFields fields{json.begin_object(), true};
    SymbolNamer namer{symbols, event, fields};
    for (const Scope scope : all) event.visit(scope, namer.visitor());
    json.end_object();
    write_in(place, text, out);
  });
}

std::string json_of(const Value& value, const SymbolTable* symbols, const Event* event) {
  std::string text;
  JsonWriter json{text};
  JsonFields fields{json, false};
  event != nullptr ? value.visit(SymbolNamer{symbols, *event, fields}.visitor()) : value.visit(fields);
  return text;
}

void write_json_string(std::string_view text, Appender& out) { write_string_in<JsonPlace::line>(text, out); }

void write_csv_string(std::string_view text, Appender& out) {
  const auto may_start_formula = [](char first) { return first < '/' || first == '=' || first == '@'; };
  if (text.empty() || (is_plain(text) && !may_start_formula(text.front()))) {
    out += text;
    return;
  }
  std::string& cell = scratch();
  append_csv_text(cell, text);
  out += cell;
}

}  // namespace tracebraid::tools
