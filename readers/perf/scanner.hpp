#pragma once

#include <filesystem>
#include <vector>

#include "readers/perf/cpu_streams.hpp"
#include "readers/perf/processes.hpp"
#include "readers/perf/threads.hpp"

namespace tracebraid::perf {

struct Scanned {
  SampleIndex index;
  ThreadTable threads;
  MappingLog mappings;
};

/// Reads the header of every record once, since nothing else tells where a CPU's samples are. It gives the trace its
/// tracefiles and threads, and completes the recording. `more_files` hold nothing but records.
///
/// Compressed records form one stream that cannot be entered in the middle, so they are expanded to a temporary file.
Scanned scan(const File& file, const std::vector<std::filesystem::path>& more_files, Recording& recording,
             Trace& trace);

}  // namespace tracebraid::perf
