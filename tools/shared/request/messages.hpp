#pragma once

#include <string_view>

namespace tracebraid::tools {

/// One line on standard error.
void say(std::string_view message);
/// The same for a message whose line breaks are our own.
void say_lines(std::string_view message);

}  // namespace tracebraid::tools
