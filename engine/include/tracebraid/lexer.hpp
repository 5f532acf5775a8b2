#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tracebraid/error.hpp>

#pragma GCC visibility push(default)

namespace tracebraid {

class SyntaxError : public Error {
 public:
  SyntaxError(const std::string& cause, std::size_t place, bool is_at_end)
      : Error{cause}, offset{place}, at_end{is_at_end} {}

  std::size_t offset;
  bool at_end;  ///< The text stops too soon.
};

struct Token {
  enum class Kind : std::uint8_t { end, word, integer, real, string, symbol };

  Kind kind = Kind::end;
  std::string_view text;  ///< As written, quotes included.
};

/// The tokens of C, for every small language that we parse. It skips comments and a byte order mark.
/// Failures throw `SyntaxError`.
class Lexer {
 public:
  explicit Lexer(std::string_view text);

  [[nodiscard]] const Token& peek() const { return token_; }
  [[nodiscard]] bool at(std::string_view text) const { return token_.text == text; }
  [[nodiscard]] bool at(Token::Kind kind) const { return token_.kind == kind; }
  Token take();
  bool accept(std::string_view text);
  void expect(std::string_view text);

  // `what` completes the message "expected ...".
  std::string_view word(std::string_view what);
  std::uint64_t integer(std::string_view what);
  /// The string's value, with its escapes undone.
  std::string string(std::string_view what);

  /// Where the next token starts.
  [[nodiscard]] std::size_t offset() const { return static_cast<std::size_t>(token_.text.data() - text_.data()); }
  [[nodiscard]] std::string_view rest() const { return text_.substr(offset()); }
  /// Goes on from another place.
  void jump(std::size_t place);

  [[noreturn]] void fail(const std::string& cause) const;
  [[noreturn]] void fail_expected(std::string_view what) const;

  /// Counts one level of nesting while it lives, and refuses too many.
  class Level {
   public:
    explicit Level(Lexer& lexer);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --lexer_->depth_; }

   private:
    Lexer* lexer_;
  };

 private:
  std::string_view text_;
  Token token_;
  unsigned depth_ = 0;
};

/// Throws `Error` for JSON past the nesting limit, since whatever walks the parsed document recurses.
void refuse_deep_json(std::string_view text);

/// "line 12: " and the cause.
std::string with_line(const SyntaxError& error, std::string_view text);

}  // namespace tracebraid

#pragma GCC visibility pop
