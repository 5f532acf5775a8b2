#pragma once

#include <string>
#include <string_view>

/// Source files that the build copies into the command: the pages of `tools/`, and the cluster's driver.
namespace tracebraid::embedded {

extern const std::string_view chart_library;

/// The files below a folder of `tools/` whose names end so, one after the other in the order of their paths.
/// A page's scripts share one scope, and run nothing until it has loaded, so that order does not matter.
std::string joined(std::string_view folder, std::string_view ending);

}  // namespace tracebraid::embedded
