#pragma once

#include <optional>
#include <string>
#include <tracebraid/pass.hpp>

#include "tools/shared/request/options.hpp"

namespace tracebraid::tools {

Pass make_why_pass(const PassOptions& options, const TraceSet& traces, const std::string& call, bool lifetime);
/// If that pass explained nothing: why not, and what to record or ask instead.
std::optional<std::string> why_no_answer(const Results& results);

}  // namespace tracebraid::tools
