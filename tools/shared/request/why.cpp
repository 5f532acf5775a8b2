#include "tools/shared/request/why.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/shared/request/passes.hpp"

namespace tracebraid::tools {

Pass make_why_pass(const PassOptions& options, const TraceSet& traces, const std::string& call, bool lifetime) {
  require_time(traces);
  Pass pass = make_pass(options, traces, {"why"}, "why");
  for (const auto* names : {&options.pids, &options.tids, &options.comms}) {
    if (!names->empty()) pass.options["why.name"] = names->front();
  }
  if (!call.empty()) pass.options["why.call"] = call;
  if (lifetime) pass.options["why.lifetime"] = "true";
  return pass;
}

std::optional<std::string> why_no_answer(const Results& results) {
  if (!results.findings.empty()) return std::nullopt;
  std::vector<std::string> reasons = results.notes;
  const auto causes = std::ranges::find(results.tables, "causes", &Table::name);
  if (causes != results.tables.end() && !causes->needs.empty())
    reasons.push_back(fmt::format("To follow a delay, record {}.", causes->needs));
  return fmt::format("there is nothing to explain. {}", fmt::join(reasons, " "));
}

}  // namespace tracebraid::tools
