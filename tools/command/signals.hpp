#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

/// How the command ends when it cannot return from `main`. In each case, temporary files are removed first.
namespace tracebraid::tools {

/// Makes Ctrl-C and its like end the process at once, and turns a closed pipe, a limit on file size and an exception
/// that nothing catches into failures with a message. Call it before any thread starts.
void handle_signals();

/// From now on, the first Ctrl-C or its like only asks this to stop. The second ends the process.
void stop_on_interrupt(const std::stop_source& stop);

/// If the process crashes while code of this loaded shared object is on the stack, `message` is shown.
void explain_crashes_in(const std::filesystem::path& library, const std::string& message);

}  // namespace tracebraid::tools
