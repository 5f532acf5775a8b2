#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tools/shared/request/environment.hpp"

namespace tracebraid::tools {

/// Runs a program, never through a shell, with its output on our standard error. Returns whether it succeeded.
/// Throws `Error` if it cannot be started. If `log` is given, its output goes to that file instead.
bool run_program(const std::vector<std::string>& arguments, const std::filesystem::path& log = {});
/// The same, but it does not wait. `settings` are "NAME=VALUE", for its environment. Its standard input is empty, since
/// ours may be a trace.
pid_t start_program(std::vector<std::string> arguments, const std::filesystem::path& log,
                    std::vector<std::string> settings);

/// A word as a POSIX shell would have to be given it.
std::string shell_quoted(const std::string& word);

}  // namespace tracebraid::tools
