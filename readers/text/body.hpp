#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "readers/text/lines.hpp"

namespace tracebraid::text {

/// What follows the time on an event's line.
struct Body {
  enum class Kind : std::uint8_t {
    event,
    sample,          ///< Of perf: `payload` is the address and the symbol, unless a call chain follows.
    tracers_wakeup,  ///< What the `wakeup` tracers print for one.
    tracers_switch,
    unnamed,  ///< The line does not say what event it is.
  };

  Kind kind = Kind::event;
  std::string_view name;  ///< That of the binary twin.
  std::string_view payload;
  std::string_view period{};
};

/// A name that the line does not spell out is built in `scratch`.
Body split_body(std::string_view text, Dialect dialect, std::string& scratch);

/// Whether the text is a line for Android's trace viewers, as "B|477|draw" is.
inline bool is_marker(std::string_view text) {
  return text.size() > 2 ? text[1] == '|' && text[0] >= 'A' && text[0] <= 'Z' : text == "E" || text == "E|";
}

}  // namespace tracebraid::text
