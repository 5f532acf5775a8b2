#pragma once

#include <tracebraid/kernel/state.hpp>
#include <vector>

#include "hooks/filter/syntax.hpp"
#include "hooks/filter/term.hpp"

namespace tracebraid::filter {

/// What one word of an expression, such as `ret` or `comm`, means for each event type.
struct Word {
  std::vector<Term> meanings{Term{}};  ///< The first is absent.
  std::vector<std::uint32_t> by_type;  ///< Indexes into `meanings`.
  std::uint32_t without_event = 0;

  /// `type` is null for a fact without an event.
  [[nodiscard]] std::uint32_t meaning_in(const EventType* type) const {
    return type != nullptr ? by_type[type->index] : without_event;
  }
};

bool is_thread_word(std::string_view path);
/// Whether each word of an expression is a thread word, or one of `others`.
bool mentions_only_threads_or(const SyntaxNode& node, std::initializer_list<std::string_view> others);
/// Without `state`, every kernel's events are taken to have a thread.
Word look_up(const std::string& path, const TraceSet& traces, const kernel::State* state);

}  // namespace tracebraid::filter
