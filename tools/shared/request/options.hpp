#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tracebraid/error.hpp>
#include <vector>

/// What a user asks for, in the words of the command line. Python's keywords fill in the same.
namespace tracebraid::tools {

/// Which traces to open, and on what clock.
struct TraceOptions {
  std::vector<std::string> inputs;
  unsigned threads = 0;
  std::string definitions;
  std::string architecture;
  std::string symfs, kallsyms;
  std::string clock_frequency;
  std::vector<std::string> clock_offsets;
  std::vector<std::string> clock_drifts;
  bool sync = false;
};

/// What to run over them.
struct PassOptions : TraceOptions {
  std::string begin, end, around, length;
  bool clock_gmt = false;  ///< Times of day are in UTC.

  std::string filter;
  std::vector<std::string> events;
  std::vector<std::string> tids, pids, comms;
  std::optional<std::uint64_t> limit;

  std::vector<std::string> hooks;
  std::vector<std::string> hook_options;
  std::vector<std::string> plugins;

  std::string from, to, key, name_by;  ///< The events of spans.
  std::vector<std::string> group_by;
  std::string value;

  bool explain = false;  ///< Say how the pass would run, instead of running it.

  [[nodiscard]] bool has_range() const { return !(begin + end + around + length).empty(); }
  [[nodiscard]] bool has_span_options() const { return !(from + to + key + name_by).empty(); }
  [[nodiscard]] bool has_grouping() const { return !group_by.empty() || !value.empty(); }
};

/// Splits NAME=VALUE at the sign that the caller has found. Throws `UsageError`, showing the `form`, if there is none.
inline std::pair<std::string, std::string> split_setting(const std::string& text, std::size_t at,
                                                         std::string_view form) {
  if (at == std::string::npos || at == 0)
    throw UsageError{"expected " + std::string{form} + ", but found \"" + text + '"'};
  return {text.substr(0, at), text.substr(at + 1)};
}

}  // namespace tracebraid::tools
