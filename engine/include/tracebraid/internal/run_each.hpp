#pragma once

#include <span>
#include <tracebraid/pass.hpp>
#include <utility>

#pragma GCC visibility push(default)

namespace tracebraid::detail {

/// Runs independent passes side by side, on `threads` in all. Throws what the first of them that fails does.
/// Replays are made of this, so it may be called from a hook's `finish`.
void run_each(const TraceSet& traces, std::span<const std::pair<Registry, Pass>> passes, unsigned threads);

}  // namespace tracebraid::detail

#pragma GCC visibility pop
