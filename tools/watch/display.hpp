#pragma once

#include <deque>
#include <string>

#include "tools/command/output.hpp"

namespace tracebraid::tools {

/// Shows each interval on standard output: as a screen that updates, as a line, or as a saved result on one line.
class Display {
 public:
  /// `format` is "text", "lines" or "jsonl". Text is a screen on a terminal, and lines elsewhere.
  explicit Display(const std::string& format);

  /// `alarm` says which thresholds the interval exceeds, if any. Throws as `flush` does.
  void show(Results results, TimeRange range, const std::string& alarm, Remarks& remarks);
  /// Before the totals. A screen has kept only the latest alarms in view.
  void finish();

 private:
  void draw_screen(Results results, const std::string& heading) const;

  bool is_json_;
  bool is_screen_;
  std::deque<std::string> alarms_;  ///< The latest few.
  bool has_drawn_ = false;
};

}  // namespace tracebraid::tools
