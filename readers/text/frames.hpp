#pragma once

#include <optional>
#include <string_view>

#include "readers/symbols/given_frames.hpp"

namespace tracebraid::text {

using FrameLine = symbols::GivenFrames::Given;

/// "ffffffff8112510d update_curr+0x1ad ([kernel.kallsyms])", of which only the address must be there.
std::optional<FrameLine> parse_perf_frame(std::string_view line);

/// " => ext4_sync_file+0x1d/0x90 [ext4]", as the kernel writes it, or "=> ext4_sync_file (ffffffffc0341a2d)", as
/// trace-cmd does.
std::optional<FrameLine> parse_ftrace_frame(std::string_view line);

}  // namespace tracebraid::text
