#pragma once

#include <tracebraid/live.hpp>

#include "tools/command/options.hpp"

namespace tracebraid::tools {

/// The inputs of a command that writes a line for each event or fact: recordings, or a live source, whose lines are
/// written as its events come.
class RowInputs {
 public:
  /// `needs_whole` names an option of the command that needs all events first, if one is given. A pipe is then stored
  /// whole, and a relay refused. The options must outlive it.
  RowInputs(const PassOptions& options, std::string output, std::string needs_whole);

  enum class Rows : std::uint8_t { events, facts };

  /// Runs one pass over recordings, and many over a live source, and says what is lost or damaged. For events it adds
  /// only the traces' notes, since those of hooks are about facts.
  Exit run(const Registry& registry, const LivePass::MakePass& make_pass, Rows rows);

 private:
  Exit follow(const Registry& registry, const LivePass::MakePass& make_pass, Rows rows);

  const PassOptions* options_;
  std::string output_;
  TraceSet traces_;
  std::unique_ptr<LiveSource> source_;
};

}  // namespace tracebraid::tools
