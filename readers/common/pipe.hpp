#pragma once

#include <filesystem>
#include <memory>

#include "readers/common/pipe_input.hpp"

namespace tracebraid {

/// Whether the path can only be read from start to end: "-" for standard input, a pipe, or a file of tracefs, which
/// does not know its size.
bool is_pipe(const std::filesystem::path& path);

/// Copies all that a pipe gives to a temporary file, which lasts as long as the result. Throws `Error`.
///
/// A pipe may never end. So after a few mebibytes it asks `may_be_trace` about the start of its contents. On a no, it
/// returns just that start.
std::shared_ptr<const std::filesystem::path> copy_pipe(const std::filesystem::path& path,
                                                       bool (*may_be_trace)(const std::filesystem::path& start));
/// The same for one that is open already.
std::shared_ptr<const std::filesystem::path> copy_pipe(PipeInput& input,
                                                       bool (*may_be_trace)(const std::filesystem::path& start));

}  // namespace tracebraid
