#pragma once

#include <filesystem>
#include <functional>
#include <tracebraid/pass.hpp>

namespace tracebraid::fuzz {

/// Returns false if the action refused its input, which is as good as reading it.
bool attempt(const std::function<void()>& action);

/// A folder that lasts as long as the process.
const std::filesystem::path& scratch();

/// The built-in hooks, and one that reads every field and the stack of every event.
const Registry& all_hooks();
/// A pass of the default hooks and that one. What a reader has accepted must never fail in it.
Pass reading_pass(const TraceSet& traces);

}  // namespace tracebraid::fuzz
