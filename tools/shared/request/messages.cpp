#include "tools/shared/request/messages.hpp"

#include <iostream>
#include <tracebraid/text.hpp>

namespace tracebraid::tools {

void say(std::string_view message) { std::cerr << "tracebraid: " + printable(message) + "\n"; }

void say_lines(std::string_view message) {
  say(message.substr(0, message.find('\n')));
  while (message.find('\n') != std::string_view::npos) {
    message.remove_prefix(message.find('\n') + 1);
    std::cerr << printable(message.substr(0, message.find('\n'))) + "\n";
  }
}

}  // namespace tracebraid::tools
