#include <boost/algorithm/string/replace.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/embedded.hpp"
#include "tools/command/page.hpp"
#include "tools/flame/call_tree.hpp"
#include "tools/flame/writers.hpp"

namespace tracebraid::tools {

void write_flame_page(std::ostream& out, std::span<const Profile> profiles, std::string_view title,
                      std::span<const std::string> notes) {
  constexpr std::size_t most_frames = 400'000;
  std::string data;
  JsonWriter json{data};
  json.begin_object().member("title", printable(title)).key("notes").begin_array();
  for (const std::string& note : notes) json.value(printable(note));
  json.end_array().key("profile");
  write_call_tree(json, profiles, most_frames);
  json.end_object();
  // Nothing in the text may end the element, or open a comment in it.
  write_page(out, embedded::joined("flame/", ".html"),
             {{"style", embedded::joined("flame/", ".css")},
              {"data", boost::replace_all_copy(data, "<", "\\u003c")},
              {"script", embedded::joined("flame/", ".js")}});
}

}  // namespace tracebraid::tools
