#include <iostream>
#include <tracebraid/tracebraid.hpp>

namespace tb = tracebraid;

// Shows the three events that precede the first switch after one second.
int main(int argc, char** argv) try {
  tb::Cursor cursor{tb::open({argv + 1, argv + argc})};
  cursor.seek(std::chrono::seconds{1}, tb::From::start);
  for (const tb::Event& event : cursor) {
    if (event.name() != "sched_switch") continue;
    std::cout << "switch to " << tb::printable(event.field("next_comm").as_text()) << '\n';
    break;
  }
  cursor.advance(-1);
  const tb::Position mark = cursor.position();
  cursor.advance(-3);
  while (cursor.position() < mark) {
    const tb::Event& event = *cursor.next();
    std::cout << tb::format_seconds(event.time()) << ' ' << tb::printable(event.name()) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
