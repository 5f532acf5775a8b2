#pragma once

#include <string>
#include <tracebraid/results.hpp>

namespace tracebraid::tools {

/// What the report's script draws, as JSON that can stand inside a `script` element.
/// `arguments` name the traces in the commands that the page suggests.
std::string page_data(const Results& results, const std::string& title, const std::string& arguments);

}  // namespace tracebraid::tools
