#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <tracebraid/builtin.hpp>
#include <tracebraid/cursor.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "tools/command/output.hpp"
#include "tools/command/request.hpp"
#include "tools/command/row_inputs.hpp"
#include "tools/print/renderers.hpp"

namespace tracebraid::tools {
namespace {

/// When a tracefile was being written: as its format tells, or else from its first event to its last.
std::optional<TimeRange> active_time(const TraceSet& traces, const Tracefile& tracefile) {
  TimeRange range = tracefile.recorded;
  if (tracefile.is_state_dump || (tracefile.blocks.empty() && range == TimeRange{})) return std::nullopt;
  Cursor cursor{traces, tracefile};
  if (range.begin == earliest && cursor.position() != Position{}) range.begin = cursor.position().time;
  if (range.end == latest && cursor.advance(-1, From::end) != 0) range.end = cursor.position().time;
  return range;
}

/// Keeps, of each trace, the time in which all its tracefiles were being written.
struct Intersection {
  static void subscribe(Setup& setup) {
    std::vector<TimeRange> ranges(setup.traces().traces().size());
    for (const Tracefile* tracefile : setup.traces().tracefiles()) {
      TimeRange& range = ranges[tracefile->trace->index];
      const TimeRange active = active_time(setup.traces(), *tracefile).value_or(range);
      range = {std::max(range.begin, active.begin), std::min(range.end, active.end)};
      if (range.begin > range.end)
        throw Error{tracefile->trace->path.string() + ": at no time were all its tracefiles being written"};
    }
    setup.filter([&ranges](const EventType& type) {
      return Verdict{true,
                     [range = ranges[type.trace->index]](const Event& event) { return range.contains(event.time()); },
                     false};
    });
  }
};

std::unique_ptr<Renderer> renderer_for(const TraceSet& traces, const Selection& selection, const PrintOptions& options,
                                       const Destination& destination) {
  if (options.format == "csv") {
    // A live source may yet bring the events that have the fields.
    const auto chosen = traces.is_live() ? std::vector<const EventType*>{} : selected_types(traces, selection);
    return csv_renderer(traces, chosen, options, destination);
  }
  if (!options.fields.empty()) throw UsageError{"--fields chooses the columns of --format csv"};
  return options.format == "jsonl" ? jsonl_renderer(traces, options, destination)
                                   : text_renderer(traces, options, destination);
}

}  // namespace

void Destination::write(std::string_view lines) const {
  while (is_terminal && !lines.empty()) {
    const std::size_t size = lines.find('\n');
    *out << printable(lines.substr(0, size)) << '\n';
    lines.remove_prefix(std::min(size, lines.size() - 1) + 1);
  }
  *out << lines;
  flush(*out, name);
}

void Destination::write_heading(std::string_view heading) const {
  if (!std::exchange(written->has_heading, true)) write(heading);
}

namespace {

std::string option_that_needs_whole(const PrintOptions& options) {
  if (options.stream_intersection) return "--stream-intersection";
  if (options.symbols) return "--symbols";
  return std::ranges::any_of(options.fields, [](const std::string& one) { return trimmed(one) == "*"; }) ? "--fields *"
                                                                                                         : "";
}

Exit run_print(const PrintOptions& options) {
  RowInputs inputs{options, options.output, option_that_needs_whole(options)};
  Registry registry = builtin_hooks();
  registry.add_mergeable<Intersection>("stream-intersection", "");
  Exit status = Exit::done;
  write_file(options.output, [&](std::ostream& out) {
    const bool is_standard = &out == &std::cout;
    const Destination destination{&out, is_standard ? "standard output" : options.output,
                                  is_standard && ::isatty(STDOUT_FILENO) != 0};
    add_printer(registry, options, [&](const Setup& setup) {
      return renderer_for(setup.traces(), setup.pass().selection, options, destination);
    });
    const auto make_printing_pass = [&](const TraceSet& traces) {
      if (options.symbols &&
          std::ranges::none_of(traces.traces(), [](const Trace& one) { return one.symbols != nullptr; }))
        throw UsageError{
            "--symbols: the trace holds no table of the kernel's symbols, as a trace.dat does; give one with "
            "--kallsyms"};
      Pass pass = make_pass(options, traces, {"print"});
      if (options.stream_intersection) pass.hooks.emplace_back("stream-intersection");
      return pass;
    };
    status = inputs.run(registry, make_printing_pass, RowInputs::Rows::events);
  });
  return status;
}

void declare(Arguments& arguments, PrintOptions& options) {
  declare_inputs(arguments, options);
  arguments.add("-f,--format", &options.format, "", "How to write the events").one_of({"text", "jsonl", "csv"});
  arguments.add("--fields", &options.fields, "A,B", "The fields of CSV output; * stands for all").comma_separated();
  arguments.flag("--with-thread", options.with_thread, "Add each event's current thread");
  arguments.flag("--symbols", options.symbols, "Name the addresses of the kernel and of programs");
  declare_output_file(arguments, options.output);
  arguments.flag("--clock-seconds", options.clock_seconds, "Show times as seconds");
  arguments.flag("--clock-cycles", options.clock_cycles, "Show times as the clock's raw value");
  arguments.flag("--clock-date", options.clock_date, "Show the date too");
  arguments.flag("--clock-gmt", options.clock_gmt, "Show, and read, times of day in UTC");
  arguments.flag("--no-delta", options.no_delta, "Leave out the time since the previous event");
  arguments.flag("--stream-intersection", options.stream_intersection,
                 "Only the time in which all tracefiles of a trace were recording");
  declare_selecting(arguments, options);
  declare_reading(arguments, options);
  declare_explain(arguments, options);
}

}  // namespace

Command print_command() {
  return make_command("print", "Print the merged events, as babeltrace2 does",
                      {"my-trace --clock-seconds | less",
                       R"(my-trace --filter 'name == "syscall_exit_*" && ret < 0 && comm == "prober"')",
                       "my-trace --event sched_switch --format csv --fields prev_comm,next_comm"},
                      declare, run_print);
}

}  // namespace tracebraid::tools
