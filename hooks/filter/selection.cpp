#include <fmt/core.h>

#include <tracebraid/builtin.hpp>
#include <tracebraid/text.hpp>

#include "hooks/filter/syntax.hpp"

// From what users ask for to a `Selection`.

namespace tracebraid {
namespace {

using NodeKind = SyntaxNode::Kind;

/// A list of alternatives, with the text that a user would have typed for it.
class Alternatives {
 public:
  void add_id(const std::string& word, std::uint64_t id) {
    add(word, "==", {.kind = NodeKind::integer, .integer = id}, std::to_string(id));
  }

  /// `==` is faster than `=~`, but knows only the star. Both take a backslash to quote the next character.
  void add_name(const std::string& glob) {
    std::vector<std::string> pieces(1);
    std::string shown;
    for (std::size_t index = 0; index < glob.size(); ++index) {
      const bool is_quoted = glob[index] == '\\' && index + 1 < glob.size();
      const char letter = glob[is_quoted ? ++index : index];
      if (is_quoted || letter == '"' || letter == '\\') shown += '\\';
      shown += letter;
      if (letter == '*' && !is_quoted) {
        pieces.emplace_back();
      } else {
        pieces.back() += letter;
      }
    }
    const bool has_only_stars = glob.find_first_of("?[") == std::string::npos;
    add("comm", has_only_stars ? "==" : "=~", {.kind = NodeKind::pattern, .text = glob, .pieces = std::move(pieces)},
        '"' + shown + '"');
  }

  void add_to(Selection& selection) && {
    if (any_.operands.empty()) return;
    SyntaxNode& root = any_.operands.size() == 1 ? any_.operands.front() : any_;
    selection.conditions.push_back({std::move(text_), std::make_shared<SyntaxNode>(std::move(root))});
  }

 private:
  void add(const std::string& word, const std::string& comparison, SyntaxNode value, std::string_view shown) {
    if (!text_.empty()) text_ += " || ";
    const SyntaxNode field{NodeKind::field, text_.size(), word};
    SyntaxNode test{NodeKind::operation, text_.size() + word.size() + 1, comparison};
    test.operands = {field, std::move(value)};
    any_.operands.push_back(std::move(test));
    text_ += fmt::format("{} {} {}", word, comparison, shown);
  }

  SyntaxNode any_{.kind = NodeKind::operation, .text = "||"};
  std::string text_;
};

}  // namespace

void add_filter(Pass& pass, const std::string& expression, const std::vector<std::string>& globs) {
  if (!expression.empty())
    pass.selection.conditions.push_back({expression, std::make_shared<SyntaxNode>(filter::parse(expression))});
  for (const std::string& list : globs) {
    if (!list.empty()) std::ranges::move(split(list, ","), std::back_inserter(pass.selection.events));
  }
}

void add_thread_filter(Pass& pass, const ThreadChoice& threads) {
  Alternatives tests;
  for (const std::uint64_t tid : threads.tids) tests.add_id("tid", tid);
  for (const std::uint64_t pid : threads.pids) tests.add_id("pid", pid);
  for (const std::string& comm : threads.comms) tests.add_name(comm);
  std::move(tests).add_to(pass.selection);
}

}  // namespace tracebraid
