#pragma once

#include <string>
#include <string_view>
#include <tracebraid/selection.hpp>
#include <vector>

namespace tracebraid::filter {

/// Throws `UsageError`, showing the place. `role` starts the message, and says what the expression is for.
SyntaxNode parse(std::string_view expression, std::string_view role = "filter");
[[noreturn]] void fail(std::string_view expression, std::size_t offset, const std::string& cause,
                       std::string_view role);

/// Whether `text` is the pieces in order, with anything between them.
bool matches(const std::vector<std::string>& pieces, std::string_view text);

}  // namespace tracebraid::filter
