#pragma once

#include <string>
#include <tracebraid/kernel/causes.hpp>

namespace tracebraid::tools {

/// A critical path as the page draws it, in JSON. It must have a step.
///
/// `rows` has the threads: those on the path, those that wait for them, and those that keep them off a CPU. Each of
/// `bars` is [begin, end, row, kind, detail, other thread, own thread], the last only in the row that the lesser
/// threads share. Times count from the path's beginning, and the last four are places in `texts`. A kind is a step's
/// activity, or "waiting", "holding" or "idle".
std::string path_picture(const kernel::CriticalPath& path);

}  // namespace tracebraid::tools
