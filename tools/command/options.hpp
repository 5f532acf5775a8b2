#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/command/command.hpp"
#include "tools/shared/request/options.hpp"

/// The groups of options that several commands share. A command's own struct derives from those that it takes.
namespace tracebraid::tools {

/// How to write results.
struct TableOptions {
  std::string format = "text";
  std::string output;
  std::vector<std::string> tables;
  std::optional<std::uint64_t> top;
  bool histograms = false;

  /// Whether the findings reach the user's eyes with the tables.
  [[nodiscard]] bool shows_findings() const { return format == "text" && tables.empty() && output.empty(); }
};

/// The positional TRACE arguments.
void declare_inputs(Arguments& arguments, TraceOptions& options);
/// What gives the traces their times and names: `--clock-offset` and the like.
void declare_opening(Arguments& arguments, TraceOptions& options);
/// `--begin`, `--end`, `--around` and `--for`.
void declare_range(Arguments& arguments, PassOptions& options);
void declare_threads(Arguments& arguments, TraceOptions& options);
/// All three: what every command that reads traces takes.
void declare_reading(Arguments& arguments, PassOptions& options);
void declare_explain(Arguments& arguments, PassOptions& options);
/// `--tid`, `--pid` and `--comm`.
void declare_subjects(Arguments& arguments, PassOptions& options);
/// Those, and `--filter`, `--event` and `--limit`.
void declare_selecting(Arguments& arguments, PassOptions& options);
void declare_plugins(Arguments& arguments, std::vector<std::string>& plugins);
/// `--from`, `--to`, `--key` and `--name-by`.
void declare_spans(Arguments& arguments, PassOptions& options);
/// Those, and `--hook`, `--option`, `--plugin`, `--group-by` and `--value`.
void declare_hooks(Arguments& arguments, PassOptions& options);
/// Returns `--output`, for a command that gives it another meaning.
Argument& declare_tables(Arguments& arguments, TableOptions& options);
Argument& declare_output_file(Arguments& arguments, std::string& output);

/// The words with which another command opens the same traces in the same way, without the traces themselves.
std::vector<std::string> opening_words(TraceOptions options);
/// The words that choose the same events, without the range.
std::vector<std::string> selecting_words(PassOptions options);
/// All the words that shape a pass's results, for a command that runs in any folder.
std::vector<std::string> pass_words(PassOptions options);

}  // namespace tracebraid::tools
