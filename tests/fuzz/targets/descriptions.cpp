#include <algorithm>

#include "readers/ctf/packet.hpp"
#include "readers/ftrace/event_format.hpp"
#include "readers/ftrace/printk.hpp"
#include "readers/ltt/definitions.hpp"
#include "tests/fuzz/targets/support.hpp"
#include "tests/fuzz/targets/targets.hpp"

namespace tracebraid::fuzz {

void metadata(const std::string& input) {
  attempt([&] {
    auto parsed = ctf::parse_metadata(input);
    std::vector<EventType> types;
    const ctf::PacketDecoder decoder{parsed, types};
  });
}

void definitions(const std::string& input) {
  const auto lay_out = [](const ltt::Facility& facility) {
    for (const auto& event : facility.events) settled(ltt::payload_of(event, facility.dialect, {.padding = {4}}));
  };
  for (const auto dialect : {ltt::Dialect::version22, ltt::Dialect::facility})
    attempt([&] { std::ranges::for_each(ltt::parse_xml_definitions(input, dialect), lay_out); });
  attempt([&] { lay_out(ltt::parse_event_definitions(input, "default")); });
  attempt([&] { settled(ltt::parse_marker_format(input, {.padding = {}})); });
  attempt([&] { static_cast<void>(ftrace::EventFormat::parse(input).to_type(ByteOrder::little, 8)); });
  ftrace::parse_printk_formats(input);
  ftrace::format_printk(input, input, ByteOrder::big, 4);
}

}  // namespace tracebraid::fuzz
