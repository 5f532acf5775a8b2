#pragma once

#include <string>
#include <tracebraid/json.hpp>
#include <tracebraid/profile.hpp>
#include <tracebraid/results.hpp>

namespace tracebraid::tools {

/// What the page says about itself. The arguments are quoted for a shell, for the commands that the page offers.
struct PageAbout {
  std::string title;
  std::string traces;     ///< The arguments that open the same traces on the same clock.
  std::string selection;  ///< Those that choose the same events at any time.
  std::string spans;      ///< Those that define the spans.
  std::string narrowing;  ///< All that make the report partial; empty if it is whole.
  std::string request;    ///< The arguments with which `stats` makes the same tables.
  Time origin{};          ///< The trace's first event.
};

/// What the report's script draws, as JSON that can stand inside a `script` element.
std::string page_data(const Results& results, const Profile& profile, const PageAbout& about);

// The parts of that, each in a file of its own. They add members to the open object.
// JavaScript's numbers cannot hold nanoseconds since 1970, so every moment counts from `origin`.

/// `overview`: the intervals, with their load, frequencies, counters, threads, events and gaps.
void write_overview(JsonWriter& json, const Results& results, Time origin);
/// `cases`: the worst cases, with their paths, or with who held the CPU during the waits among them.
void write_cases(JsonWriter& json, const Results& results, Time origin);
/// `distributions` and `tables`, cut to about so many bytes.
void write_tables(JsonWriter& json, const Results& results, Time origin, std::size_t room_bytes);

/// 0 unless the cell holds a signed integer.
std::int64_t integer_in(const Cell& cell);
/// A cell's text, made printable. Empty if the table has no such column, as with the host of a single machine.
std::string text_in(const Table& table, std::size_t row, std::string_view column);
/// "name (tid)", from the columns `comm` and `tid` with a prefix. Empty if there is no tid.
std::string thread_in(const Table& table, std::size_t row, const std::string& prefix = "");

}  // namespace tracebraid::tools
