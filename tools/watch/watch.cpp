#include <fmt/core.h>

#include <iostream>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/request.hpp"
#include "tools/command/signals.hpp"
#include "tools/watch/actions.hpp"
#include "tools/watch/display.hpp"
#include "tools/watch/triggers.hpp"

namespace tracebraid::tools {
namespace {

struct WatchOptions : PassOptions, GateOptions {
  std::string source;
  std::string every = "1s";
  std::string keep = "10s";
  std::string format = "text";
  std::string command;
  std::string save;
};

void write_totals(Results totals, const WatchOptions& options, const Triggers& triggers) {
  if (const std::uint64_t count = triggers.times_exceeded(); !options.thresholds.empty()) {
    totals.findings.push_back(count == 0 ? "No threshold was exceeded."
                                         : fmt::format("A threshold was exceeded in {} interval{}.",
                                                       format_count(count), count == 1 ? "" : "s"));
  }
  const TextStyle style = shorten(totals);
  write_text(std::cerr, totals, style);
}

Exit run_watch(const WatchOptions& options) {
  if (options.thresholds.empty() && !(options.command + options.save).empty())
    throw UsageError{"--exec and --save act when a --threshold is exceeded; give one"};
  if (options.sync) throw UsageError{"the clock of a live source cannot be moved"};
  Triggers triggers{options};
  Actions actions{options.save, options.command};
  PassOptions request = options;
  request.inputs = {options.source};
  const std::stop_source stop;
  Watching watching{std::move(request), load_hooks(options.plugins), options.every, options.keep, stop.get_token()};
  stop_on_interrupt(stop);

  Display display{options.format};
  Remarks remarks;
  Exit status = Exit::done;
  ignoring_closed_pipe([&] {
    while (auto results = watching.next()) {
      const TimeRange range = watching.pass().range();
      std::string alarm = triggers.judge(*results, watching, remarks);
      const std::filesystem::path saved = actions.act(alarm, range.begin, watching.source(), remarks);
      if (!saved.empty()) alarm += fmt::format(" Saved as {}.", saved.string());
      status = std::max(status, remarks.add_gaps(*results));
      display.show(std::move(*results), range, alarm, remarks);
    }
    display.finish();
  });
  write_totals(watching.totals(), options, triggers);
  actions.finish();
  return std::max(status, triggers.verdict());
}

void declare(Arguments& arguments, WatchOptions& options) {
  arguments
      .add("SOURCE", &options.source, "",
           "- or a pipe, with perf record -o - or a tracer's text; net://RELAY/host/HOST/SESSION; or a recording")
      .required();
  arguments.add("--every", &options.every, "TIME", "The length of an interval, on the trace's clock (default: 1s)");
  arguments.add("--keep", &options.keep, "TIME", "How much of the past to keep, for causes and --save (default: 10s)");
  arguments.add("-f,--format", &options.format, "", "text is a screen on a terminal, and lines elsewhere")
      .one_of({"text", "lines", "jsonl"});
  declare_gate(arguments, options, "Say why, in each interval that exceeds it: TABLE[ROW].COLUMN > 10ms");
  arguments.add("--exec", &options.command, "COMMAND",
                "Then run this in a shell, with the sentence in TRACEBRAID_FINDING");
  arguments.add("--save", &options.save, "DIR", "Then save the kept time there, as a trace");
  declare_hooks(arguments, options);
  declare_selecting(arguments, options);
  declare_threads(arguments, options);
  declare_opening(arguments, options);
}

}  // namespace

Command watch_command() {
  return make_command("watch", "Follow a live source: the statistics of each interval, and why a threshold is exceeded",
                      {"/sys/kernel/tracing/trace_pipe", "net://localhost/host/my-host/my-session --every 5s",
                       "- --threshold 'sched_latency[control-loop].max_ns > 1ms' --save caught"},
                      declare, run_watch);
}

}  // namespace tracebraid::tools
