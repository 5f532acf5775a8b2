#pragma once

#include <string>
#include <tracebraid/pass.hpp>
#include <tracebraid/registry.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

Registry builtin_hooks();

/// The built-in statistics that suit these traces, the most telling first.
std::vector<std::string> default_hooks(const TraceSet& traces);

/// Those that suit a kernel trace.
std::vector<std::string> kernel_statistics();

/// Narrows a pass to the events that match one of `globs`, if any are given, and an expression in the syntax of
/// LTTng's filters, if that is not empty. Throws `UsageError` for a mistake in its syntax. The pass throws one for a
/// name that the traces lack.
void add_filter(Pass& pass, const std::string& expression, const std::vector<std::string>& globs = {});

struct ThreadChoice {
  std::vector<std::uint64_t> tids{}, pids{};
  std::vector<std::string> comms{};  ///< Shell patterns.
};
/// Narrows a pass to the threads that any of these names, if there are any.
void add_thread_filter(Pass& pass, const ThreadChoice& threads);

/// Adds the table `groups`, which counts the pass's events by `keys` and adds `value` up in each group. Both are
/// expressions as in a filter, and either may be empty. A key can also be an interval, as in `time/100ms`.
/// The pass then throws `UsageError` for a mistake in them.
void add_grouping(Pass& pass, const std::vector<std::string>& keys, const std::string& value = {});

/// The types of which a selection can let some events through.
std::vector<const EventType*> selected_types(const TraceSet& traces, const Selection& selection);

}  // namespace tracebraid

#pragma GCC visibility pop
