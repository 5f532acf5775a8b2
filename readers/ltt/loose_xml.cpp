#include "readers/ltt/loose_xml.hpp"

#include <fmt/core.h>

#include <tracebraid/lexer.hpp>

namespace tracebraid::ltt {
namespace {

/// Returns what lies before `closer`, and goes on after it. Free text is not made of tokens.
std::string_view take_until(Lexer& lexer, const std::string& closer) {
  const std::string_view rest = lexer.rest();
  const auto end = rest.find(closer);
  if (end == std::string_view::npos) lexer.fail(fmt::format("expected '{}' to end this", closer));
  lexer.jump(lexer.offset() + end + closer.size());
  return rest.substr(0, end);
}

void read_children(Lexer& lexer, std::vector<Element>& children);

Element read_element(Lexer& lexer) {
  const Lexer::Level level{lexer};
  Element element;
  element.offset = lexer.offset();
  lexer.expect("<");
  element.name = lexer.word("an element's name");
  while (lexer.at(Token::Kind::word)) {
    std::string& value = element.attributes[std::string{lexer.take().text}];
    if (!lexer.accept("=")) continue;
    if (lexer.at(Token::Kind::string)) {
      value = lexer.string("a value");
    } else {
      value = lexer.accept("-") ? "-" : "";
      value += lexer.at(Token::Kind::integer) ? lexer.take().text : lexer.word("a value");
    }
  }
  if (lexer.accept("/")) {
    lexer.expect(">");
  } else if ((element.name == "description" || element.name == "system") && lexer.peek().text.starts_with('>')) {
    element.text = take_until(lexer, "</" + element.name + ">").substr(1);
  } else {
    lexer.expect(">");
    read_children(lexer, element.children);
    if (!lexer.accept("<") || !lexer.accept("/") || !lexer.accept(element.name))
      lexer.fail_expected("</" + element.name + ">");
    lexer.expect(">");
  }
  return element;
}

void read_children(Lexer& lexer, std::vector<Element>& children) {
  while (lexer.at("<") && !lexer.rest().starts_with("</")) {
    if (lexer.rest().starts_with("<?") || lexer.rest().starts_with("<!--")) {
      take_until(lexer, lexer.rest().starts_with("<?") ? "?>" : "-->");
    } else if (Element child = read_element(lexer); child.name != "description") {
      children.push_back(std::move(child));
    }
  }
}

}  // namespace

const std::string& Element::at(std::string_view attribute) const {
  const auto found = attributes.find(attribute);
  if (found == attributes.end()) fail(fmt::format("expected the attribute '{}' in <{}>", attribute, name));
  return found->second;
}

std::string Element::get(std::string_view attribute) const {
  return attributes.contains(attribute) ? at(attribute) : "";
}

void Element::fail(const std::string& cause) const { throw SyntaxError{cause, offset, false}; }

std::vector<Element> parse_loose_xml(std::string_view text) {
  Lexer lexer{text};
  std::vector<Element> elements;
  read_children(lexer, elements);
  if (!lexer.at(Token::Kind::end) || elements.empty()) lexer.fail_expected("an element");
  return elements;
}

}  // namespace tracebraid::ltt
