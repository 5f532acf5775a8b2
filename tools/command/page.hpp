#pragma once

#include <iosfwd>
#include <map>
#include <string_view>

namespace tracebraid::tools {

/// Each `/*@name*/` in the HTML gives way to its part. What is put in is not searched again.
void write_page(std::ostream& out, std::string_view html, const std::map<std::string_view, std::string_view>& parts);

}  // namespace tracebraid::tools
