#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "readers/perf/recording.hpp"
#include "readers/perf/runs.hpp"

namespace tracebraid::perf {

/// Reads every record of a perf.data once, since nothing else tells where a CPU's samples are. It gives the trace its
/// tracefiles and thread names, and completes the recording. Returns what each block is made of.
///
/// Compressed records form one stream that cannot be entered in the middle, so they are expanded to a temporary file.
std::vector<std::vector<Stretch>> scan(const File& file, Recording& recording, Trace& trace);

}  // namespace tracebraid::perf
