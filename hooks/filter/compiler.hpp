#pragma once

#include <functional>
#include <map>
#include <set>
#include <tracebraid/kernel/state.hpp>

#include "hooks/filter/syntax.hpp"

namespace tracebraid::filter {

/// A value while a filter runs. What an event lacks is absent, and so is whatever depends on it.
struct Operand {
  enum class Kind : std::uint8_t { absent, integer, real, text };

  Kind kind = Kind::absent;
  __int128_t integer = 0;
  double real = 0;
  std::string_view text;

  [[nodiscard]] bool is_true() const {
    return (kind == Kind::integer && integer != 0) || (kind == Kind::real && real != 0) ||
           (kind == Kind::text && !text.empty());
  }
};

/// An expression compiled for one event type.
struct Term {
  Operand constant;  ///< Its value if there is no `compute`, and its kind in any case.
  std::function<Operand(const Event&)> compute{};
  bool needs_state = false;
  const FieldType* enumeration = nullptr;

  Operand operator()(const Event& event) const { return compute ? compute(event) : constant; }
};

/// Compiles an expression for each event type, and notes which of its parts made sense for any.
class Compiler {
 public:
  /// The expression's nodes must outlive the terms.
  explicit Compiler(OrderedSetup& setup) : setup_{&setup} {}

  Term compile(const Node& node, const EventType& type);
  /// Throws `UsageError` for a part of `node` that made sense for no type.
  void check(const Node& node, std::string_view expression) const;

 private:
  Term compile_operation(const Node& node, const EventType& type);
  Term field(const std::string& path, const EventType& type);
  Term thread_property(const std::string& word, const EventType& type);

  OrderedSetup* setup_;
  const kernel::State* state_ = nullptr;
  std::set<const Node*> meaningful_;
};

}  // namespace tracebraid::filter
