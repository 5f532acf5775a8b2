#pragma once

#include <memory>

#include "readers/perf/processes.hpp"
#include "readers/perf/samples.hpp"

namespace tracebraid::perf {

/// Gives a trace, which has been described, its `stacks` and `symbols`.
void add_stacks(std::shared_ptr<const SampleDecoder> decoder, MappingLog log, const OpenOptions& options, Trace& trace);

}  // namespace tracebraid::perf
