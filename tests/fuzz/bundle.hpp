#pragma once

#include <string_view>

/// A fuzzer's input is one string, so a trace's files are joined into one: each is this mark, a name, a newline and
/// its bytes.
inline constexpr std::string_view file_mark = "\n@@@@";
