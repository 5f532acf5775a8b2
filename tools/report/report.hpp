#pragma once

#include "tools/command/options.hpp"
#include "tools/timeline/timeline.hpp"

namespace tracebraid::tools {

struct ReportOptions : PassOptions {
  std::string output;
};

/// The options that shape the page.
void declare_report(Arguments& arguments, ReportOptions& options);

/// One pass, and the page that shows it. `report` writes that to a file, and `view` serves it.
struct Report {
  Report(const ReportOptions& options, timeline::Timeline::Purpose purpose);

  /// The whole page, with this JSON for its timeline.
  [[nodiscard]] std::string page(std::string timeline_data) const;

  bool is_served;
  std::optional<timeline::Timeline> timeline;
  Results results;
  std::string data;
};

}  // namespace tracebraid::tools
