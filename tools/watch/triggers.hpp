#pragma once

#include "tools/batch/gate.hpp"
#include "tools/command/output.hpp"
#include "tools/shared/request/watching.hpp"

namespace tracebraid::tools {

/// Judges each interval by the thresholds, and finds out why one is exceeded.
class Triggers {
 public:
  /// Throws `UsageError` for a mistake in a threshold.
  explicit Triggers(const GateOptions& options);

  /// For the latest interval: which thresholds it exceeds, and why. Empty if it exceeds none.
  std::string judge(const Results& results, const Watching& watching, Remarks& remarks);
  /// Throws `UsageError` if a threshold never had a figure to judge.
  [[nodiscard]] Exit verdict() const;
  [[nodiscard]] std::uint64_t times_exceeded() const { return times_exceeded_; }

 private:
  Gate gate_;
  bool allows_loss_;
  /// For each threshold, why it has not been judged so far. Nothing once it has.
  std::vector<std::optional<std::string>> complaints_;
  std::uint64_t times_exceeded_ = 0;
  bool has_holes_ = false;
};

}  // namespace tracebraid::tools
