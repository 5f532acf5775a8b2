#pragma once

#include <filesystem>
#include <set>

#include "tools/command/options.hpp"

namespace tracebraid::tools {

/// The traces that a batch's arguments and its list name, each by its one absolute path.
std::set<std::filesystem::path> traces_of(const Options& options);

}  // namespace tracebraid::tools
