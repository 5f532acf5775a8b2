#pragma once

#include <memory>

#include "readers/symbols/code.hpp"
#include "readers/symbols/file_search.hpp"

namespace tracebraid::symbols {

// The search must outlive these.

/// A program or a library. Its addresses are offsets in its file.
std::unique_ptr<Code> binary_code(FileIdentity identity, const FileSearch& search);

/// What a process generated while it ran, named by its `/tmp/perf-PID.map`.
std::unique_ptr<Code> generated_code(std::int64_t pid, const FileSearch& search);

}  // namespace tracebraid::symbols
