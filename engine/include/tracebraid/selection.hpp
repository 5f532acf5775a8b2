#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// A parsed expression, or a part of one. What its words mean is for the hook that applies it to say.
struct SyntaxNode {
  enum class Kind : std::uint8_t { integer, real, pattern, field, operation };

  Kind kind = Kind::integer;
  std::size_t offset = 0;  ///< In the text of the whole expression.
  std::string text{};      ///< A field's path, an operator, or a shell pattern.
  std::uint64_t integer = 0;
  double real = 0;
  std::vector<std::string> pieces{};  ///< What stands between a string's stars.
  std::vector<SyntaxNode> operands{};
};

/// Which events a pass is about. `add_filter` and `add_thread_filter` fill it in.
struct Selection {
  struct Condition {
    std::string text;  ///< For messages and saved results. Nothing parses it again.
    std::shared_ptr<const SyntaxNode> root;
  };

  std::vector<std::string> events;    ///< Shell patterns. If there are any, an event's name must match one.
  std::vector<Condition> conditions;  ///< All must hold.

  [[nodiscard]] bool empty() const { return events.empty() && conditions.empty(); }
};

}  // namespace tracebraid

#pragma GCC visibility pop
