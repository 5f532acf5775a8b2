#include <tracebraid/lexer.hpp>
#include <utility>

#include "readers/ltt/definitions.hpp"

// The prototype's `.event` files.
namespace tracebraid::ltt {
namespace {

Definition read_type(Lexer& lexer);

std::string read_size(Lexer& lexer) {
  return std::string{lexer.at(Token::Kind::integer) ? lexer.take().text : lexer.word("a size")};
}

/// `NAME, "description"`.
std::string read_described_name(Lexer& lexer) {
  lexer.expect("(");
  std::string name{lexer.word("a name")};
  lexer.expect(",");
  lexer.string("a description");
  return name;
}

void read_fields(Lexer& lexer, Definition& structure) {
  for (bool more = lexer.at("field"); more; more = lexer.accept(",")) {
    lexer.expect("field");
    const std::string name = read_described_name(lexer);
    lexer.expect(",");
    structure.parts.emplace_back(read_type(lexer)).name = name;
    lexer.expect(")");
  }
}

void read_labels(Lexer& lexer, Definition& type) {
  lexer.expect(",");
  if (lexer.at(Token::Kind::string)) {
    type.format = lexer.string("a format");
    lexer.expect(",");
  }
  lexer.expect("(");
  for (bool more = true; more; more = lexer.accept(",")) {
    const std::string name{lexer.word("a label")};
    type.labels.emplace_back(name, lexer.accept("=") ? read_size(lexer) : "");
  }
  lexer.expect(")");
}

Definition read_type(Lexer& lexer) {
  const Lexer::Level level{lexer};
  Definition type;
  type.offset = lexer.offset();
  type.kind = lexer.word("a type");
  if (!lexer.accept("(")) {
    type.size = std::exchange(type.kind, "typeref");
    return type;
  }
  if (type.kind == "struct") {
    read_fields(lexer, type);
  } else if (type.kind == "string") {
    if (!lexer.at(")")) type.format = lexer.string("a format");
  } else {
    type.size = read_size(lexer);
    if (type.kind == "enum") {
      read_labels(lexer, type);
    } else if (type.kind == "array" || type.kind == "sequence") {
      lexer.expect(",");
      type.parts.push_back(read_type(lexer));
    } else if (lexer.accept(",")) {
      type.format = lexer.string("a format");
    }
  }
  lexer.expect(")");
  return type;
}

Definition read_event(Lexer& lexer) {
  const std::string name = read_described_name(lexer);
  Definition event;
  event.kind = "struct";
  if (lexer.accept(",") && !lexer.at("field")) {
    event = read_type(lexer);
  } else {
    read_fields(lexer, event);
  }
  event.name = name;
  return event;
}

}  // namespace

Facility parse_event_definitions(std::string_view text, std::string name) {
  Facility facility{std::move(name), Dialect::prototype, {}, {}};
  Lexer lexer{text};
  while (!lexer.at(Token::Kind::end)) {
    if (lexer.accept("event")) {
      facility.events.push_back(read_event(lexer));
    } else if (lexer.accept("type")) {
      lexer.expect("(");
      const std::string type_name{lexer.word("a name")};
      lexer.expect(",");
      facility.types[type_name] = read_type(lexer);
    } else {
      lexer.fail_expected("'event' or 'type'");
    }
    lexer.expect(")");
    lexer.expect(";");
  }
  facility.resolve();
  return facility;
}

}  // namespace tracebraid::ltt
