#pragma once

#include <tracebraid/pass.hpp>

namespace tracebraid::tools {

/// Adds to a pass, after its own hooks, those that `page_data` needs besides.
void add_report_hooks(Registry& registry, Pass& pass);

}  // namespace tracebraid::tools
