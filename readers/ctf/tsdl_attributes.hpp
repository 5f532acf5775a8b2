#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tracebraid/lexer.hpp>
#include <tracebraid/types.hpp>
#include <vector>

namespace tracebraid::ctf {

/// The `name = value;` and `name := type;` entries of a TSDL block. Asking for one as what it is not throws.
class Attributes {
 public:
  struct Entry {
    std::string name;
    std::size_t offset = 0;
    Token::Kind kind = Token::Kind::end;  ///< `end` for a type.
    std::string text;
    __int128_t number = 0;
    std::unique_ptr<FieldType> type;  ///< Not in place, since few of the many entries have one.
  };

  explicit Attributes(std::size_t offset) : offset_{offset} {}

  /// Reads `name`, or `name.name`, and notes where it stands.
  static Entry read_name(Lexer& lexer);
  /// Reads what follows the `=`.
  static void read_value(Lexer& lexer, Entry& entry);
  void add(Entry entry);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Entry* find(std::string_view name) const;
  [[nodiscard]] std::optional<std::uint64_t> whole(std::string_view name) const;
  [[nodiscard]] std::optional<__int128_t> integer(std::string_view name) const;
  [[nodiscard]] std::uint64_t required(std::string_view name) const;
  /// A string, or a bare name.
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  /// 16 bytes, or none.
  [[nodiscard]] std::string uuid() const;
  /// Nothing for `native`, as without the attribute.
  [[nodiscard]] std::optional<ByteOrder> byte_order() const;
  std::optional<FieldType> take_type(std::string_view name);

  /// The value paired with the attribute's word, or `fallback` without the attribute.
  template <class T>
  [[nodiscard]] T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> words,
                         T fallback) const {
    const Entry* const entry = find(name);
    if (entry == nullptr) return fallback;
    for (const auto& [word, value] : words) {
      if (entry->kind != Token::Kind::string && entry->text == word) return value;
    }
    fail(name, "cannot be '" + entry->text + "'");
  }

  [[noreturn]] void fail(std::string_view name, const std::string& complaint) const;

 private:
  std::size_t offset_;
  std::vector<Entry> entries_;
};

/// An integer with an optional sign.
__int128_t read_signed(Lexer& lexer, std::string_view what);

}  // namespace tracebraid::ctf
