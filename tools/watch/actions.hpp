#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <tracebraid/live.hpp>
#include <vector>

#include "tools/command/output.hpp"

namespace tracebraid::tools {

/// What is done when a threshold is exceeded: `--save` and `--exec`. Neither can end the watch.
class Actions {
 public:
  /// Either may be empty. Throws `Error` if the folder cannot be made, so that this shows before the night.
  Actions(std::filesystem::path folder, std::string command);

  /// Returns where it saved the kept time, if it did.
  std::filesystem::path act(const std::string& finding, Time time, const LiveSource& source, Remarks& remarks);
  /// Gives the commands a moment to end.
  void finish();

 private:
  std::filesystem::path save(Time time, const LiveSource& source, Remarks& remarks);
  void forget_ended_commands();

  std::filesystem::path folder_;
  std::string command_;
  std::uint64_t saved_traces_ = 0;
  std::uint64_t saved_bytes_ = 0;
  std::vector<pid_t> running_;
};

}  // namespace tracebraid::tools
