#pragma once

#include <filesystem>
#include <string>

namespace tracebraid::tools {

std::filesystem::path own_executable();
/// The value of an environment variable; empty if it is not set.
std::string environment(const char* name);

/// Our folder in the one that an XDG variable names, or else below the home folder. Empty if neither is known.
std::filesystem::path user_folder(const char* variable, const char* below_home);

}  // namespace tracebraid::tools
