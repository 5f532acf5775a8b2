#include <CLI/CLI.hpp>
#include <installation.hpp>
#include <iostream>
#include <tracebraid/error.hpp>
#include <tracebraid/pass.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/options.hpp"

namespace tracebraid::tools {
namespace {

constexpr unsigned most_threads = 1024;

/// Declares one command's options, a group at a time.
class Command {
 public:
  Command(CLI::App& app, Options& options, const std::string& name, const std::string& summary,
          const std::string& examples)
      : app_{app.add_subcommand(name, summary)}, options_{&options} {
    app_->footer("Examples:\n" + examples);
  }

  CLI::App* operator->() const { return app_; }

  template <class T>
  CLI::Option* value(const std::string& name, T& target, const std::string& type, const std::string& help) {
    return app_->add_option(name, target, help)->type_name(type)->allow_extra_args(false);
  }

  Command& inputs(const std::string& name = "TRACE",
                  const std::string& help = "A trace, an archive of one, or any folder above traces") {
    app_->add_option(name, options_->inputs, help)->type_name("")->required();
    return *this;
  }

  Command& reading() {
    value("-j,--threads", options_->threads, "N", "How many threads to use (default: all cores)")
        ->check(CLI::Range(1U, most_threads).description(""));
    value("--definitions", options_->definitions, "DIR", "Event definitions that do not lie in an old LTT trace");
    value("--clock-offset", options_->clock_offsets, "WHICH=TIME",
          "Move the times of a host, or of the traces at a path");
    value("--clock-drift", options_->clock_drifts, "WHICH=PPM",
          "Speed their clock up by so many millionths, from their first event on");
    app_->add_flag("--sync", options_->sync, "Work out offsets and drifts from TCP packets seen on both hosts");
    value("--begin", options_->begin, "TIME", "Seconds on the trace's clock, +1.5s, -200ms, 14:03:07.5 or ISO 8601");
    value("--end", options_->end, "TIME", "The same; both ends are included");
    return *this;
  }

  Command& selecting() {
    value("--filter", options_->filter, "EXPR", "Only the events that satisfy an expression, in LTTng's syntax");
    value("-e,--event", options_->events, "GLOB", "Only the events with such a name");
    value("--limit", options_->limit, "N", "Stop after this many events")
        ->check(CLI::Validator{CLI::NonNegativeNumber}.description(""));
    return *this;
  }

  Command& plugins() {
    value("--plugin", options_->plugins, "FILE",
          "Add the hooks of a shared object, or of a .cpp file, which is compiled");
    return *this;
  }

  Command& hooks() {
    value("--hook", options_->hooks, "NAME", "Run this hook (default: a plugin's, or else the built-in statistics)")
        ->delimiter(',');
    value("--option", options_->hook_options, "HOOK.NAME=VALUE", "Set a hook's option");
    return plugins();
  }

  Command& tables(const std::string& output_help = "Write to a file; for CSV without --table, to a folder") {
    value("-f,--format", options_->format, "", "How to write the results")
        ->transform(CLI::IsMember({"text", "json", "csv"}, CLI::ignore_case));
    value("--table", options_->tables, "NAME", "Show only this table")->delimiter(',');
    value("--top", options_->top, "N", "Rows of each table in text; 0 shows all")
        ->check(CLI::Validator{CLI::NonNegativeNumber}.description(""));
    app_->add_flag("--histograms", options_->histograms, "Draw each row's distribution in text");
    value("-o,--output", options_->output, "PATH", output_help);
    return *this;
  }

 private:
  CLI::App* app_;
  Options* options_;
};

void declare_analysis(CLI::App& app, Options& options) {
  Command stats{app, options, "stats", "Run hooks over traces, and show their tables",
                "  tracebraid stats my-trace\n  tracebraid stats my-trace --hook sched --top 20 --histograms\n"
                "  tracebraid stats my-trace --begin +2s --end +3s --format json\n  tracebraid stats my-trace --plugin "
                "my_hook.cpp"};
  stats.inputs().hooks().selecting().reading().tables();

  Command state{app, options, "state", "Show what each CPU and thread was doing",
                "  tracebraid state my-trace --at +1.5s --at 14:03:07.25"};
  state.inputs().value("--at", options.at, "TIME", "The moment; may be repeated")->required();
  state.reading().tables();

  Command info{app, options, "info",
               "Describe traces: format, host, clock, time span, tracefiles, losses and event types",
               "  tracebraid info my-trace\n  tracebraid info my-trace --blocks\n  tracebraid info my-trace --dump "
               "channel0_1:12"};
  info.inputs()->add_flag("--blocks", options.blocks, "List each tracefile's blocks");
  info.value("--dump", options.dump, "TRACEFILE[:BLOCK]", "Show a block's events with their offsets and raw bytes");
  info.value("-e,--event", options.events, "GLOB", "Only the event types with such a name");
  info.reading().tables();

  Command{app, options, "hooks", "List the hooks, with their options and tables",
          "  tracebraid hooks --plugin my_hook.cpp"}
      .plugins()
      .tables();
  Command{app, options, "bench", "Measure the throughput of each stage, by thread count",
          "  tracebraid bench my-trace --threads 8"}
      .inputs()
      .hooks()
      .reading()
      .tables();
}

void declare_views(CLI::App& app, Options& options) {
  Command print{app, options, "print", "Print the merged events, as babeltrace2 does",
                "  tracebraid print my-trace --clock-seconds | less\n"
                "  tracebraid print my-trace --filter 'name == \"syscall_exit_*\" && ret < 0 && comm == \"prober\"'\n"
                "  tracebraid print my-trace --event sched_switch --format csv --fields prev_comm,next_comm"};
  print.inputs()
      .value("-f,--format", options.format, "", "How to write the events")
      ->transform(CLI::IsMember({"text", "jsonl", "csv"}, CLI::ignore_case));
  print.value("--fields", options.fields, "A,B", "The fields of CSV output")->delimiter(',');
  print.value("-o,--output", options.output, "FILE", "Write to a file");
  print->add_flag("--clock-seconds", options.clock_seconds, "Show times as seconds");
  print->add_flag("--clock-cycles", options.clock_cycles, "Show times as the clock's raw value");
  print->add_flag("--clock-date", options.clock_date, "Show the date too");
  print->add_flag("--clock-gmt", options.clock_gmt, "Show, and read, times of day in UTC");
  print->add_flag("--no-delta", options.no_delta, "Leave out the time since the previous event");
  print->add_flag("--stream-intersection", options.stream_intersection,
                  "Only the time in which all tracefiles of a trace were recording");
  print.selecting().reading();

  Command report{app, options, "report", "Write a report as one HTML file",
                 "  tracebraid report my-trace -o report.html"};
  report.inputs().value("-o,--output", options.output, "FILE", "The file to write")->required();
  report.hooks().selecting().reading();

  Command timeline{app, options, "export", "Write a timeline for Perfetto",
                   "  tracebraid export my-trace --begin +1.8s --end +2s -o cut.pftrace"};
  timeline.inputs().value("-o,--output", options.output, "FILE", "The file to write")->required();
  timeline.selecting().reading();
}

void declare_batches(CLI::App& app, Options& options) {
  Command batch{app, options, "batch", "Run a pass on each of many traces, and add the results up",
                "  tracebraid batch nightly/* -o results\n  tracebraid batch --list traces.txt -o results --scheduler "
                "tls://head:8786"};
  batch->add_option("TRACE", options.inputs, "The traces, each read on its own")->type_name("");
  batch.value("--list", options.list, "FILE", "A file that names one trace on each line");
  batch.value("--scheduler", options.scheduler, "ADDRESS", "Run on this Dask cluster");
  batch->add_flag("--worker", options.is_worker)->group("");
  batch.hooks().selecting().reading().tables("The folder for the results");
  batch->get_option("--output")->required();

  Command combine{app, options, "combine", "Add up saved results",
                  "  tracebraid combine monday.json tuesday.json --format json -o week.json"};
  combine.inputs("RESULT", "What stats --format json wrote").tables();

  Command diff{app, options, "diff", "Compare two traces or saved results",
               "  tracebraid diff yesterday.json today/ --threshold 'sched_latency[control-loop].p99_ns > +20%'"};
  diff.inputs("BEFORE_AFTER", "Two traces or saved results");
  diff.value("--threshold", options.thresholds, "RULE",
             "Exit with status 4 if TABLE[ROW].COLUMN > +20%, < -5%, > +2ms or > 10ms");
  diff.hooks().selecting().reading().tables();
}

constexpr std::array<std::pair<std::string_view, Exit (*)(const Options&)>, 11> runners{{{"stats", run_stats},
                                                                                         {"state", run_state},
                                                                                         {"info", run_info},
                                                                                         {"hooks", run_hooks},
                                                                                         {"bench", run_bench},
                                                                                         {"print", run_print},
                                                                                         {"report", run_report},
                                                                                         {"export", run_export},
                                                                                         {"batch", run_batch},
                                                                                         {"combine", run_combine},
                                                                                         {"diff", run_diff}}};

/// A misspelt command or option gets its near matches.
void refuse_unknown_words(CLI::App& app) {
  CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  const auto unknown = app.remaining(true);
  if (unknown.empty()) return;
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());
  for (const CLI::App* other : command.get_subcommands({})) known.push_back(other->get_name());
  const std::string word = unknown.front().substr(0, unknown.front().find('='));
  const std::string near = suggestion(word, known);
  throw UsageError{"unknown " + std::string{word.starts_with('-') ? "option " : "command "} + word +
                   (near.empty() ? "; --help lists them" : near)};
}

}  // namespace

Exit run_command_line(int argc, const char* const* argv) {
  Options options;
  CLI::App app{"Tracebraid reads multi-CPU event traces in parallel, and answers questions about them.", "tracebraid"};
  app.set_version_flag("--version", "tracebraid " + std::string{installation::version});
  app.footer(
      "Examples:\n  tracebraid stats my-trace\n  tracebraid print my-trace --event 'sched_*' | head\n  tracebraid "
      "stats --help\n\n"
      "Exit status: 0 done, 1 failed, 2 wrong usage, 3 the trace is damaged, 4 past a threshold.");
  app.get_formatter()->column_width(34);
  app.require_subcommand(0, 1);
  declare_analysis(app, options);
  declare_views(app, options);
  declare_batches(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) {
      refuse_unknown_words(app);
      throw UsageError{std::string{error.what()} + "; --help says more"};
    }
    app.exit(error);
    return Exit::done;
  }
  for (const auto& [name, runner] : runners) {
    if (!app.got_subcommand(std::string{name})) continue;
    const ThreadAllowance allowance{options.threads};
    return runner(options);
  }
  std::cerr << app.help();
  return Exit::usage;
}

}  // namespace tracebraid::tools
