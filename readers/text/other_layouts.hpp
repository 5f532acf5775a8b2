#pragma once

#include <string_view>

/// Tells text that holds a trace in a layout which we do not read. `start` is the start of a file. Each function
/// returns the cause and the remedy, or nothing.
namespace tracebraid::text {

/// For a file in which no event was found.
std::string_view refusal_without_events(std::string_view start);
/// For a file in which some lines pass for events, if that is by chance.
std::string_view refusal_despite_events(std::string_view start);

/// Whether any word of the line is a time as perf script writes it.
bool has_perf_time(std::string_view line);

}  // namespace tracebraid::text
