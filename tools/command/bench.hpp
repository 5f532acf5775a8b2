#pragma once

#include <cstdint>
#include <tracebraid/trace.hpp>

namespace tracebraid::tools {

/// Merely reads every block's bytes, which no reader can beat. Returns how many there were.
std::uint64_t read_blocks(const TraceSet& traces, unsigned threads);

}  // namespace tracebraid::tools
