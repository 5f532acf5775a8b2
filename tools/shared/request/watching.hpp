#pragma once

#include <tracebraid/combine.hpp>
#include <tracebraid/live.hpp>

#include "tools/shared/request/passes.hpp"

namespace tracebraid::tools {

/// The statistics of each interval of a source, and their totals.
class Watching {
 public:
  /// `every` and `keep` are durations. The one input of the options is the source.
  Watching(PassOptions options, Hooks hooks, const std::string& every, const std::string& keep, std::stop_token stop);

  /// Waits for the next interval. Nothing after the last.
  std::optional<Results> next();
  /// Of the intervals so far, with threads added up by name.
  [[nodiscard]] Results totals() const;

  [[nodiscard]] const PassOptions& options() const { return options_; }
  [[nodiscard]] const Registry& registry() const { return hooks_.registry; }
  [[nodiscard]] std::vector<std::string> hooks_for(const TraceSet& traces) const;
  [[nodiscard]] const LiveSource& source() const { return *source_; }
  [[nodiscard]] const LivePass& pass() const { return pass_; }

 private:
  PassOptions options_;
  LiveOptions timing_;
  Hooks hooks_;
  std::vector<std::string> chosen_;
  std::unique_ptr<LiveSource> source_;
  LivePass pass_;
  Combiner totals_;
  bool has_holes_ = false;
};

}  // namespace tracebraid::tools
