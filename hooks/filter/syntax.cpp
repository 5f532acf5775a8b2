#include "hooks/filter/syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <tracebraid/lexer.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::filter {
namespace {

/// Loosest first. As in LTTng, and unlike in C, bit operators bind tighter than comparisons.
constexpr std::array<std::array<std::string_view, 4>, 8> levels{
    {{"||"}, {"&&"}, {"==", "!="}, {"<", "<=", ">", ">="}, {"|"}, {"^"}, {"&"}, {"<<", ">>"}}};
constexpr std::size_t logical_levels = 2;

std::vector<std::string> split_at_stars(std::string_view quoted) {
  std::vector<std::string> pieces;
  std::size_t first = 1;
  for (std::size_t at = 1; at < quoted.size(); ++at) {
    if (quoted[at] == '\\') {
      ++at;
    } else if (quoted[at] == '*' || at + 1 == quoted.size()) {
      const std::string piece = fmt::format("{0}{1}{0}", quoted[0], quoted.substr(first, at - first));
      pieces.push_back(Lexer{piece}.string("a string"));
      first = at + 1;
    }
  }
  return pieces;
}

class Parser {
 public:
  explicit Parser(std::string_view expression) : lexer_{expression} {}

  SyntaxNode parse() && {
    SyntaxNode root = binary(0);
    if (lexer_.at("=")) lexer_.fail("write == to compare");
    if (lexer_.at("+") || lexer_.at("-") || lexer_.at("*") || lexer_.at("/"))
      lexer_.fail("an expression has no arithmetic");
    if (!lexer_.at(Token::Kind::end)) lexer_.fail_expected("an operator such as &&, or the end");
    return root;
  }

 private:
  [[nodiscard]] bool at_operator(std::size_t level) const {
    return lexer_.at(Token::Kind::symbol) &&
           std::ranges::find(levels[level], lexer_.peek().text) != levels[level].end();
  }

  SyntaxNode operation() {
    SyntaxNode node;
    node.kind = SyntaxNode::Kind::operation;
    node.offset = lexer_.offset();
    node.text = lexer_.take().text;
    return node;
  }

  SyntaxNode binary(std::size_t level) {
    return level == levels.size() ? unary() : continue_binary(level, binary(level + 1));
  }

  SyntaxNode continue_binary(std::size_t level, SyntaxNode left) {
    const bool is_glob_match = level == logical_levels && lexer_.rest().starts_with("=~");
    if (!is_glob_match && !at_operator(level)) return left;
    const Lexer::Level nested{lexer_};
    if (is_glob_match) return continue_binary(level, glob_match(std::move(left)));
    SyntaxNode node = operation();
    node.operands.push_back(std::move(left));
    node.operands.push_back(binary(level + 1));
    // A long list of alternatives is one node, not a deep tree.
    while (level < logical_levels && lexer_.accept(node.text)) node.operands.push_back(binary(level + 1));
    return continue_binary(level, std::move(node));
  }

  SyntaxNode glob_match(SyntaxNode left) {
    SyntaxNode node = operation();
    node.text = "=~";
    lexer_.expect("~");
    node.operands.push_back(std::move(left));
    SyntaxNode& pattern = node.operands.emplace_back();
    pattern.kind = SyntaxNode::Kind::pattern;
    pattern.offset = lexer_.offset();
    pattern.text = lexer_.string("a shell pattern in quotes");
    pattern.pieces = {pattern.text};
    return node;
  }

  SyntaxNode unary() {
    const Lexer::Level nested{lexer_};
    if (lexer_.at("!") || lexer_.at("~") || lexer_.at("-") || lexer_.at("+")) {
      SyntaxNode node = operation();
      node.operands.push_back(unary());
      return node;
    }
    if (!lexer_.accept("(")) return primary();
    SyntaxNode inner = binary(0);
    if (lexer_.at("=")) lexer_.fail("write == to compare");
    lexer_.expect(")");
    return inner;
  }

  SyntaxNode primary() {
    SyntaxNode node;
    node.offset = lexer_.offset();
    const std::string_view text = lexer_.peek().text;
    if (lexer_.at(Token::Kind::integer)) {
      node.integer = lexer_.integer("a number");
    } else if (lexer_.at(Token::Kind::real)) {
      node.kind = SyntaxNode::Kind::real;
      if (std::from_chars(text.begin(), text.end(), node.real).ec != std::errc{})
        lexer_.fail("this number is out of range");
      lexer_.take();
    } else if (lexer_.at(Token::Kind::string)) {
      node.kind = SyntaxNode::Kind::pattern;
      node.pieces = split_at_stars(lexer_.take().text);
    } else if (lexer_.rest().starts_with("\u201c") || lexer_.rest().starts_with("\u2018")) {
      lexer_.fail("write strings in straight quotes, not curly ones");
    } else {
      node.kind = SyntaxNode::Kind::field;
      node.text = path();
    }
    return node;
  }

  std::string path() {
    std::string text = lexer_.accept("$") ? "$" : "";
    text += lexer_.word("a field, a number or a string");
    while (true) {
      if (lexer_.accept(".")) {
        text.append(".").append(lexer_.word("a field's name"));
      } else if (text.starts_with("$app.") && lexer_.accept(":")) {
        text.append(":").append(lexer_.word("a context's name"));
      } else if (lexer_.accept("[")) {
        text += fmt::format("[{}]", lexer_.integer("an index"));
        lexer_.expect("]");
      } else {
        return text;
      }
    }
  }

  Lexer lexer_;
};

}  // namespace

void fail(std::string_view expression, std::size_t offset, const std::string& cause, std::string_view role) {
  const std::string before = printable(expression.substr(0, offset));
  const auto column = std::ranges::count_if(before, [](char byte) { return (byte & 0xC0) != 0x80; });
  throw UsageError{fmt::format("{}: {}\n  {}{}\n  {:>{}}", role, printable(cause), before,
                               printable(expression.substr(offset)), "^", column + 1)};
}

SyntaxNode parse(std::string_view expression, std::string_view role) {
  try {
    return Parser{expression}.parse();
  } catch (const SyntaxError& error) {
    fail(expression, std::min(error.offset, expression.size()), error.what(), role);
  }
}

bool matches(const std::vector<std::string>& pieces, std::string_view text) {
  if (pieces.size() == 1) return text == pieces.front();
  if (!text.starts_with(pieces.front())) return false;
  text.remove_prefix(pieces.front().size());
  for (std::size_t index = 1; index + 1 < pieces.size(); ++index) {
    const auto at = text.find(pieces[index]);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + pieces[index].size());
  }
  return text.ends_with(pieces.back());
}

}  // namespace tracebraid::filter
