#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/batch/changes.hpp"

namespace tracebraid::tools {

/// What a threshold finds, as sentences.
struct Verdict {
  std::vector<std::string> excesses;  ///< One for each figure that exceeds it.
  std::vector<std::string> unknowns;  ///< One for each figure that cannot be judged.
  std::vector<std::string> notes;
  const Change* worst = nullptr;  ///< The figure that exceeds it by most.
  std::string worst_excess;
};

/// A rule such as `sched_latency[control-loop].p99_ns > +20%`.
class Threshold {
 public:
  /// Throws `UsageError`.
  explicit Threshold(std::string text);

  /// Throws `UsageError` if the rule matches no figure.
  [[nodiscard]] Verdict judge(std::span<const Change> changes, bool tells_earlier_figure) const;

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::string& table() const { return table_; }
  /// Whether it is about a change, and so depends on the earlier results too.
  [[nodiscard]] bool is_relative() const { return is_relative_; }
  [[nodiscard]] bool is_about_losses() const { return table_ == "summary" && column_ == "lost_events"; }
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  [[nodiscard]] std::string column_among(std::span<const Change> changes) const;
  [[nodiscard]] bool matches_row(const Change& change) const;
  [[nodiscard]] double limit_for(const Change& change) const;
  [[nodiscard]] bool is_exceeded_by(const Change& change) const;
  void note_if_worst(const Change& change, Verdict& verdict) const;

  std::string text_;
  std::string table_, column_;
  std::vector<std::string> selectors_;
  bool is_upper_ = true;
  bool is_inclusive_ = false;
  bool is_relative_ = false;  ///< The amount is a change, not a value.
  std::string amount_;
};

}  // namespace tracebraid::tools
