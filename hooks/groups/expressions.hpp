#pragma once

#include <optional>
#include <string>
#include <tracebraid/hook.hpp>
#include <tracebraid/kernel/state.hpp>
#include <vector>

#include "hooks/filter/syntax.hpp"
#include "hooks/filter/term.hpp"

namespace tracebraid::groups {

/// One key of `--group-by`, or the `--value`.
struct Expression {
  std::string text;
  std::shared_ptr<const SyntaxNode> root;  ///< Null for an interval of time. The terms refer to it.
  std::optional<Time> interval{};
  std::vector<filter::Term> by_type{};
  bool is_address = false;
  bool is_real = false;  ///< In some event.
};

/// The keys and the value, compiled for each event type. Any mistake throws `UsageError`, showing the place.
struct Expressions {
  /// `key_list` is separated by commas. Either text may be empty.
  Expressions(const Setup& setup, std::string_view key_list, std::string_view value_text);

  std::vector<Expression> keys;
  std::optional<Expression> value;
  const kernel::State* state = nullptr;  ///< Null unless they mention the current thread.
  bool keys_read_events = true;          ///< They need more of an event than its name, CPU and thread.
};

}  // namespace tracebraid::groups
