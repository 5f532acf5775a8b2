#include "readers/text/frames.hpp"

#include <tracebraid/text.hpp>

#include "readers/text/scan.hpp"

namespace tracebraid::text {
namespace {

std::string_view without_offset(std::string_view symbol) {
  const std::size_t plus = symbol.rfind("+0x");
  return plus != nowhere && symbol.find_first_not_of("0123456789abcdefx/", plus + 1) == nowhere ? symbol.substr(0, plus)
                                                                                                : symbol;
}

/// Removes the last part in parentheses, which may hold more of them, if a blank is before it.
std::string_view take_parenthesised(std::string_view& text) {
  int depth = 0;
  for (std::size_t at = text.ends_with(')') ? text.size() : 0; at-- > 1;) {
    depth += static_cast<int>(text[at] == ')') - static_cast<int>(text[at] == '(');
    if (depth != 0) continue;
    if (!is_blank(text[at - 1])) break;
    const std::string_view inside = text.substr(at + 1, text.size() - at - 2);
    text = text.substr(0, at);
    return inside;
  }
  return {};
}

}  // namespace

std::optional<FrameLine> parse_perf_frame(std::string_view line) {
  constexpr std::uint64_t least_kernel_address = 0xFFFF'0000'0000'0000;
  FrameLine frame;
  take_blanks(line);
  if (!take_hex(line, frame.address) || (!line.empty() && !is_blank(line.front()))) return std::nullopt;
  frame.module_path = take_parenthesised(line);
  frame.function = without_offset(trimmed(line));
  if (frame.function == symbols::unknown_module) frame.function = {};
  frame.is_inlined = frame.module_path == "inlined";
  if (frame.is_inlined) frame.module_path = {};
  if (frame.module_path.ends_with(" (deleted)"))
    frame.module_path = frame.module_path.substr(0, frame.module_path.rfind(" ("));
  const bool is_nowhere =
      frame.function.empty() && (frame.module_path.empty() || frame.module_path == symbols::unknown_module);
  frame.is_kernel = !is_nowhere && (frame.address >= least_kernel_address || frame.module_path.starts_with("[kernel"));
  if (is_nowhere) frame.address = 0;
  return frame;
}

std::optional<FrameLine> parse_ftrace_frame(std::string_view line) {
  take_blanks(line);
  if (!take(line, "=>")) return std::nullopt;
  FrameLine frame{.function = {}, .module_path = symbols::kernel_module, .is_kernel = true};
  for (take_blanks(line); !line.empty(); take_blanks(line)) {
    std::string_view word = take_word(line);
    if (word.starts_with('[') && !frame.function.empty() && word.ends_with(']')) {
      frame.module_path = word;
    } else if (take(word, '(') || take(word, '<') || take(word, "0x") ||
               (word.size() == 16 && word.starts_with("ffff"))) {
      take_hex(word, frame.address);
    } else if (frame.function.empty()) {
      frame.function = without_offset(word);
    }
  }
  return frame;
}

}  // namespace tracebraid::text
