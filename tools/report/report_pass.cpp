#include "tools/report/report_pass.hpp"

#include <algorithm>

#include "tools/report/details_hook.hpp"
#include "tools/report/interval_hooks.hpp"
#include "tools/report/interval_levels.hpp"

namespace tracebraid::tools {

void add_report_hooks(Registry& registry, Pass& pass) {
  add_interval_events(registry);
  add_interval_threads(registry);
  add_interval_levels(registry);
  add_details_hook(registry);
  const auto has = [&pass](std::string_view hook) { return std::ranges::count(pass.hooks, hook) != 0; };
  std::vector<std::string> over_time{"interval_events", "interval_levels"};
  if (has("cpu")) over_time.insert(over_time.end(), {"load", "interval_threads"});
  pass.hooks.insert(pass.hooks.end(), over_time.begin(), over_time.end());
  pass.hooks.emplace_back("finding_details");
  if (const auto intervals = pass.options.find("load.intervals"); intervals != pass.options.end()) {
    if (has("spans")) over_time.emplace_back("spans");
    for (const std::string& name : over_time) pass.options.emplace(name + ".intervals", intervals->second);
  }
}

}  // namespace tracebraid::tools
