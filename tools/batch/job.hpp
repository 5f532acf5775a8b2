#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/batch/store.hpp"
#include "tools/command/options.hpp"
#include "tools/command/request.hpp"

namespace tracebraid::tools {

/// What a batch does with each trace.
class Job {
 public:
  /// Throws `UsageError` for every mistake in the options that shows without a trace. A worker is given the `digest`.
  Job(const PassOptions& options, std::string digest);

  /// Changes with anything but the trace that could change a result.
  [[nodiscard]] const std::string& digest() const { return digest_; }
  /// Whether the slot has a result of this job, for the trace as it is now.
  [[nodiscard]] bool is_done(const ResultSlot& slot) const;
  /// Some mistakes, such as a misspelt field, show only with a trace. Throws the first if the job starts on none of
  /// these.
  void try_out(const std::vector<const ResultSlot*>& slots) const;
  /// Reads the slot's trace, and saves the result or the failure. Returns nothing for a failure.
  [[nodiscard]] std::optional<Results> run_on(const ResultSlot& slot, unsigned threads) const;

 private:
  void check_options() const;
  [[nodiscard]] std::string make_digest() const;

  PassOptions options_;
  Hooks hooks_;
  std::vector<std::string> hook_names_;
  std::string digest_;
};

}  // namespace tracebraid::tools
