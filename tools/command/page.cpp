#include "tools/command/page.hpp"

#include <ostream>

namespace tracebraid::tools {

void write_page(std::ostream& out, std::string_view html, const std::map<std::string_view, std::string_view>& parts) {
  for (auto mark = html.find("/*@"); mark != std::string_view::npos; mark = html.find("/*@")) {
    const auto end = html.find("*/", mark);
    out << html.substr(0, mark) << parts.at(html.substr(mark + 3, end - mark - 3));
    html.remove_prefix(end + 2);
  }
  out << html;
}

}  // namespace tracebraid::tools
