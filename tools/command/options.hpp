#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tracebraid::tools {

enum class Exit : std::uint8_t { done = 0, failed = 1, usage = 2, damaged = 3, past_threshold = 4 };

/// All that the command line can say. Each command uses its part.
struct Options {
  std::vector<std::string> inputs;
  unsigned threads = 0;

  std::string definitions;
  std::vector<std::string> clock_offsets;
  std::vector<std::string> clock_drifts;
  bool sync = false;

  std::string begin, end;
  std::string filter;
  std::vector<std::string> events;
  std::optional<std::uint64_t> limit;

  std::vector<std::string> hooks;
  std::vector<std::string> hook_options;
  std::vector<std::string> plugins;

  std::string format = "text";
  std::string output;
  std::vector<std::string> tables;
  std::optional<std::size_t> top;
  bool histograms = false;

  bool blocks = false;
  std::string dump;
  std::vector<std::string> at;

  bool clock_seconds = false;
  bool clock_cycles = false;
  bool clock_date = false;
  bool clock_gmt = false;
  bool no_delta = false;
  bool stream_intersection = false;
  std::vector<std::string> fields;

  std::string list;
  std::string scheduler;
  bool is_worker = false;
  std::vector<std::string> thresholds;
};

Exit run_stats(const Options& options);
Exit run_info(const Options& options);
Exit run_hooks(const Options& options);
Exit run_bench(const Options& options);
Exit run_print(const Options& options);
Exit run_state(const Options& options);
Exit run_report(const Options& options);
Exit run_export(const Options& options);
Exit run_batch(const Options& options);
Exit run_combine(const Options& options);
Exit run_diff(const Options& options);

/// Parses the arguments and runs the command that they name.
Exit run_command_line(int argc, const char* const* argv);

}  // namespace tracebraid::tools
