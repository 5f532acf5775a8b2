#pragma once

#include <memory>

#include "readers/symbols/code.hpp"
#include "readers/symbols/file_search.hpp"

namespace tracebraid::symbols {

/// What a binary's addresses count from. perf tells where parts of a file lie, and LTTng where it all begins.
enum class Counting : std::uint8_t { in_file, from_first_segment };

// The search must outlive these.

/// A program or a library.
std::unique_ptr<Code> binary_code(FileIdentity identity, const FileSearch& search,
                                  Counting counting = Counting::in_file);

/// What a process generated while it ran, named by its `/tmp/perf-PID.map`.
std::unique_ptr<Code> generated_code(std::int64_t pid, const FileSearch& search);

}  // namespace tracebraid::symbols
