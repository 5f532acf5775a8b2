#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/batch/threshold.hpp"
#include "tools/command/command.hpp"

namespace tracebraid::tools {

struct GateOptions {
  std::vector<std::string> thresholds;
  bool allow_loss = false;
};

/// `--threshold`, with the command's own help, and `--allow-loss`.
void declare_gate(Arguments& arguments, GateOptions& options, std::string help);

/// Turns thresholds into an exit status.
class Gate {
 public:
  struct Input {
    const Results* results;
    std::string name;
  };

  /// Throws `UsageError` for a mistake in a threshold.
  explicit Gate(const GateOptions& options);

  /// Throws `UsageError` if a threshold is about a change, for a command that has nothing to compare with.
  void require_absolute() const;
  /// `inputs` are the results before and after, or only those after. Its findings go before those of `output`.
  Exit judge(std::span<const Input> inputs, std::span<const Change> changes, Results& output) const;
  /// The same for the figures of one pass.
  Exit judge(Results& results, const std::string& name) const;

  [[nodiscard]] std::span<const Threshold> thresholds() const { return thresholds_; }

 private:
  std::vector<Threshold> thresholds_;
  bool allows_loss_;
};

}  // namespace tracebraid::tools
