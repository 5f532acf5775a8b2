#pragma once

#include <array>
#include <string_view>

/// The words of the JSON form of results, each array in the order of its enumeration. docs/results.md describes it.
namespace tracebraid::saved {

inline constexpr std::string_view format = "tracebraid-results";
inline constexpr int version = 1;

/// JSON holds only UTF-8. A member with other bytes has a sibling with this suffix, which holds them in hexadecimal.
inline constexpr std::string_view exact_suffix = "#hex";

/// The settings that hold a pass's `Selection`.
inline constexpr std::string_view selected_events = "filter.events";
inline constexpr std::string_view selecting_conditions = "filter.expression";

inline constexpr std::array<std::string_view, 6> combines{"key", "sum", "minimum", "maximum", "distribution", "local"};
inline constexpr std::array<std::string_view, 8> units{"",        "ns",     "timestamp", "bytes",
                                                       "address", "device", "ticks",     "tickstamp"};
inline constexpr std::array<std::string_view, 3> prominences{"summary", "detail", "data"};
inline constexpr std::array<std::string_view, 3> gap_kinds{"lost", "damaged", "unrecorded"};

}  // namespace tracebraid::saved
