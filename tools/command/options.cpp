#include "tools/command/options.hpp"

namespace tracebraid::tools {
namespace {

constexpr unsigned most_threads = 1024;

}  // namespace

void declare_inputs(Arguments& arguments, TraceOptions& options) {
  arguments
      .add("TRACE", &options.inputs, "", "A trace, an archive of one, any folder above traces, or - for standard input")
      .required()
      .input_path();
}

void declare_opening(Arguments& arguments, TraceOptions& options) {
  arguments.add("--definitions", &options.definitions, "DIR", "Event definitions that do not lie in an old LTT trace")
      .input_path();
  arguments.add("--architecture", &options.architecture, "NAME",
                "The recorded machine's, such as aarch64, if the trace does not say; it names system calls");
  arguments.add("--symfs", &options.symfs, "DIR", "The root below which the recorded binaries and tmp/perf-PID.map lie")
      .input_path();
  arguments.add("--kallsyms", &options.kallsyms, "FILE", "A copy of the recorded machine's /proc/kallsyms")
      .input_path();
  arguments.add("--clock-frequency", &options.clock_frequency, "HZ",
                "The rate of a clock that counts ticks, such as 2400000000 or 2.4GHz");
  arguments.add("--clock-offset", &options.clock_offsets, "WHICH=TIME",
                "Move the times of a host, or of the traces at a path");
  arguments.add("--clock-drift", &options.clock_drifts, "WHICH=PPM",
                "Speed their clock up by so many millionths, from their first event on");
  arguments.flag("--sync", options.sync, "Work out offsets and drifts from TCP packets seen on both hosts");
}

void declare_range(Arguments& arguments, PassOptions& options) {
  arguments.add("--begin", &options.begin, "TIME",
                "Seconds on the trace's clock, +1.5s, -200ms, 14:03:07.5 or ISO 8601");
  arguments.add("--end", &options.end, "TIME", "The same; both ends are included");
  arguments.add("--around", &options.around, "TIME", "A short range with this moment in its middle: 20 ms, or --for");
  arguments.add("--for", &options.length, "TIME", "The range's length: from --begin, up to --end, or about --around");
}

void declare_threads(Arguments& arguments, TraceOptions& options) {
  arguments.add("-j,--threads", &options.threads, "N", "How many threads to use (default: all cores)")
      .between(1, most_threads);
}

void declare_reading(Arguments& arguments, PassOptions& options) {
  declare_range(arguments, options);
  declare_threads(arguments, options);
  declare_opening(arguments, options);
}

void declare_explain(Arguments& arguments, PassOptions& options) {
  arguments.flag("--explain", options.explain, "Only say how the pass would run, and why any of it is serial");
}

void declare_subjects(Arguments& arguments, PassOptions& options) {
  arguments.add("--tid", &options.tids, "N", "Only this thread; may be repeated").comma_separated();
  arguments.add("--pid", &options.pids, "N", "Only the threads of this process; may be repeated").comma_separated();
  arguments.add("--comm", &options.comms, "GLOB", "Only the threads with such a name; may be repeated");
}

void declare_selecting(Arguments& arguments, PassOptions& options) {
  declare_subjects(arguments, options);
  arguments.add("--filter", &options.filter, "EXPR", "Only the events that satisfy an expression, in LTTng's syntax");
  arguments.add("-e,--event", &options.events, "GLOB", "Only the events with such a name");
  arguments.add("--limit", &options.limit, "N", "Stop after this many events");
}

void declare_plugins(Arguments& arguments, std::vector<std::string>& plugins) {
  arguments.add("--plugin", &plugins, "FILE", "Add the hooks of a shared object, or of a .cpp file, which is compiled")
      .input_path();
}

void declare_spans(Arguments& arguments, PassOptions& options) {
  arguments.add("--from", &options.from, "EVENT", "Measure spans that begin at this event; alone, its period");
  arguments.add("--to", &options.to, "EVENT", "The event that ends a span, on the same thread");
  arguments.add("--key", &options.key, "FIELD", "Pair the two by this field, on any thread of a process");
  arguments.add("--name-by", &options.name_by, "FIELD", "Name each span by this field of its first event");
}

void declare_hooks(Arguments& arguments, PassOptions& options) {
  declare_spans(arguments, options);
  arguments
      .add("--hook", &options.hooks, "NAME", "Run this hook (default: a plugin's, or else the built-in statistics)")
      .comma_separated();
  arguments.add("--option", &options.hook_options, "HOOK.NAME=VALUE", "Set a hook's option");
  declare_plugins(arguments, options.plugins);
  arguments.add("--group-by", &options.group_by, "EXPR,...",
                "Count events by a field, name, cpu, tid, pid, comm, an expression, or an interval such as time/100ms");
  arguments.add("--value", &options.value, "EXPR", "Give its minimum, maximum, total and distribution in each group");
}

Argument& declare_tables(Arguments& arguments, TableOptions& options) {
  arguments.add("-f,--format", &options.format, "", "How to write the results").one_of({"text", "json", "csv"});
  arguments.add("--table", &options.tables, "NAME", "Show only this table").comma_separated();
  arguments.add("--top", &options.top, "N", "Rows of each table in text; 0 shows all");
  arguments.flag("--histograms", options.histograms, "Draw each row's distribution in text");
  return arguments.add("-o,--output", &options.output, "PATH", "Write to a file; for CSV without --table, to a folder");
}

Argument& declare_output_file(Arguments& arguments, std::string& output) {
  return arguments.add("-o,--output", &output, "FILE", "The file to write");
}

std::vector<std::string> opening_words(TraceOptions options) {
  Arguments arguments;
  declare_opening(arguments, options);
  return arguments.words();
}

std::vector<std::string> selecting_words(PassOptions options) {
  Arguments arguments;
  declare_selecting(arguments, options);
  return arguments.words();
}

std::vector<std::string> pass_words(PassOptions options) {
  Arguments arguments;
  declare_hooks(arguments, options);
  declare_selecting(arguments, options);
  declare_range(arguments, options);
  declare_opening(arguments, options);
  return arguments.words(true);
}

}  // namespace tracebraid::tools
