#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <set>
#include <string_view>
#include <tracebraid/error.hpp>
#include <tracebraid/output.hpp>

#include "tools/command/options.hpp"
#include "tools/shared/request/messages.hpp"

namespace tracebraid::tools {

/// Whoever read our output has had enough, as `head` does. That is no failure.
struct ReaderLeft : OutputError {
  ReaderLeft() : OutputError{"the output was closed"} {}
};

/// For output that comes when the work is done, so that the exit status does not depend on who reads it.
void ignoring_closed_pipe(const std::function<void()>& write);

/// Throws `ReaderLeft` or another `OutputError` if anything could not be written.
void flush(std::ostream& out, const std::string& name);

/// Writes a file so that it is either complete or as it was. An empty path is standard output.
/// Devices, pipes and open descriptors such as /dev/stdout are written to, and never replaced.
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);
/// Whether `write_file` would write to a terminal.
bool is_terminal(const std::filesystem::path& path);
/// Throws `UsageError` if writing there would replace one of `inputs`, or a file of any trace.
void refuse_output_over(const std::vector<std::string>& inputs, const std::filesystem::path& path);
/// Throws `UsageError` if writing there would change a trace.
void refuse_output_in(const TraceSet& traces, const std::filesystem::path& path);

/// Keeps the overview of a kernel trace to two screens. `--table` and `--top` show what it leaves out.
TextStyle shorten(Results& results);
/// Writes results as the options ask. `style` is the text's unless they say otherwise.
void show(Results results, const TableOptions& options, TextStyle style);
/// Says what is damaged and, if `losses_too`, what the tracer lost. Returns the exit status that follows.
Exit report_gaps(const Results& results, bool losses_too = false);

/// Says each note and gap of a live source once, though many intervals may repeat it.
class Remarks {
 public:
  void say_once(const std::string& message) { say_once(message, message); }
  /// As `report_gaps` does, with the losses.
  Exit add_gaps(const Results& results);

 private:
  void say_once(std::string key, std::string_view message);

  std::set<std::string> said_;
};

/// A bar on standard error, if that is a terminal and the work takes long enough.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void operator()(double fraction);

 private:
  std::chrono::steady_clock::time_point next_;
  bool is_drawn_ = false;
};

}  // namespace tracebraid::tools
