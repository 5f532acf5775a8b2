#pragma once

#include <tracebraid/open.hpp>

#include "tools/shared/request/options.hpp"

namespace tracebraid::tools {

/// Throws `UsageError` for a mistake in the options, without looking at any trace.
OpenOptions open_options_of(const TraceOptions& options);
/// Opens traces with the clock corrections that the options ask for.
TraceSet open_traces(const std::vector<std::string>& paths, const TraceOptions& options, bool any_clocks = false);
/// Whether the times are ticks of unknown length.
bool counts_ticks(const TraceSet& traces);
/// Throws `UsageError` if a trace's clock counts ticks, for commands that can only show time.
void require_time(const TraceSet& traces);

}  // namespace tracebraid::tools
