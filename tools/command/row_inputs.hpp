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

  /// Runs one pass over recordings, and many over a live source. Says what is lost or damaged, and all notes or only
  /// those of the traces.
  Exit run(const Registry& registry, const LivePass::MakePass& make_pass, bool says_all_notes);

 private:
  Exit follow(const Registry& registry, const LivePass::MakePass& make_pass, bool says_all_notes);

  std::string output_;
  TraceSet traces_;
  std::unique_ptr<LiveSource> source_;
};

}  // namespace tracebraid::tools
