#pragma once

#include <functional>
#include <string>
#include <tracebraid/pass.hpp>
#include <vector>

#include "tools/shared/request/options.hpp"

namespace tracebraid::tools {

using PassRunner = std::function<Results(const TraceSet&, const Registry&, Pass)>;

/// The tables `cpus` and `threads` at each of the moments, of which there must be one. `run_pass` runs the long pass.
Results states_at(const TraceSet& traces, const PassOptions& options, const std::vector<std::string>& moments,
                  const PassRunner& run_pass);

}  // namespace tracebraid::tools
