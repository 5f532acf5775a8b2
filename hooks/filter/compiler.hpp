#pragma once

#include <map>
#include <set>

#include "hooks/filter/syntax.hpp"
#include "hooks/filter/words.hpp"

namespace tracebraid::filter {

/// Compiles an expression for each event type, and notes which of its parts made sense for any.
///
/// A trace declares thousands of types, and most are alike in all that a part of the expression mentions. Such types
/// share that part's code, so the cost does not grow with the product of the two.
class Compiler {
 public:
  /// `state` may be null, if the terms are not to be run. The expression's nodes must outlive the terms.
  Compiler(TraceSet traces, const kernel::State* state) : traces_{std::move(traces)}, state_{state} {}

  /// `type` is null for facts that have no event.
  Term compile(const SyntaxNode& node, const EventType* type);
  /// Throws `UsageError` for a part of `node` that made sense for no type.
  void check(const SyntaxNode& node, std::string_view expression, std::string_view role = "filter") const;

 private:
  struct Compiled {
    std::vector<const Word*> words;  ///< That the node mentions.
    bool mentions_name = false;
    bool mentions_only_threads = true;
    std::map<std::vector<std::uint32_t>, Term> by_meanings;
  };

  const Word& word(const std::string& path);
  Compiled& compiled(const SyntaxNode& node);
  Term compile(const SyntaxNode& node, const EventType* type, bool is_remembered);
  bool has_name(const EventType& type, const SyntaxNode& pattern, bool is_glob);
  Term compile_operation(const SyntaxNode& node, const EventType* type, bool is_remembered);

  TraceSet traces_;
  const kernel::State* state_;
  std::map<std::string, Word> words_;
  std::map<const SyntaxNode*, Compiled> compiled_;
  std::set<const SyntaxNode*> meaningful_;
  std::map<const SyntaxNode*, std::set<const EventType*>> types_by_pattern_;
};

}  // namespace tracebraid::filter
