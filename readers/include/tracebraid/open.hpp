#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tracebraid/trace.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

struct OpenOptions {
  /// A correction for the traces that `traces` names: by their host, their path, or a folder above them.
  struct Shift {
    std::string traces;
    ClockCorrection correction;
  };

  std::vector<Shift> shifts{};
  /// Skips the check that the traces' clocks can be compared, for work that does not merge them.
  bool any_clocks = false;
  /// Where to look for event definitions that do not lie in the trace.
  std::filesystem::path definitions{};
  /// The rate of a clock that counts ticks, where the trace does not give it.
  std::optional<std::uint64_t> clock_frequency_hz{};
  /// The recorded machine's, as `uname -m` spells it, for traces that do not say. It gives call numbers their names.
  std::string architecture{};
  /// The root below which the recorded machine's binaries and `tmp/perf-PID.map` lie.
  std::filesystem::path symfs{};
  /// A copy of the recorded machine's `/proc/kallsyms`.
  std::filesystem::path kallsyms{};

  /// A pipe can be read only once. Its bytes are kept in a temporary file, which copies of these options share.
  using PipeCopies = std::map<std::filesystem::path, std::shared_ptr<const std::filesystem::path>>;
  std::shared_ptr<PipeCopies> pipe_copies = std::make_shared<PipeCopies>();
};

/// Opens every trace at or below the paths, in any format that we read, as one set. A path can also be an archive, a
/// compressed file or a pipe, and "-" is standard input.
///
/// Throws `Error` if none can be read, or if their clocks cannot be compared. If only some cannot be read, they appear
/// in `TraceSet::damage()`.
TraceSet open(const std::vector<std::filesystem::path>& paths, const OpenOptions& options = {});

/// Whether an existing file is a trace, a file of one, or an archive that may hold one. It judges by first bytes and
/// names alone, so a damaged trace counts too.
bool belongs_to_trace(const std::filesystem::path& file);

/// The files that `open` would look at in a folder and all below it.
std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder);

}  // namespace tracebraid

#pragma GCC visibility pop
