#pragma once

#include <string_view>
#include <tracebraid/trace.hpp>

namespace tracebraid::tools {

/// Reads a time as users write it: seconds on the trace's clock, an offset from the first event (`+1.5s`) or the last
/// (`-200ms`), a time of day, or ISO 8601. Throws `UsageError`.
Time parse_time(std::string_view text, const TraceSet& traces, bool is_utc);

/// Whether `parse_time` reads the text as a date or a time of day, whose meaning can depend on the time zone.
bool is_civil_time(std::string_view text);
/// Whether two times are in the same order whatever the trace is.
bool count_from_same_point(std::string_view one, std::string_view other);
/// The local time zone, as a value for `TZ`.
std::string local_zone();

/// Reads "2400000000", "2.4e9" or "2.4 GHz", in hertz. Throws `UsageError`.
std::uint64_t parse_frequency(std::string_view text);

}  // namespace tracebraid::tools
