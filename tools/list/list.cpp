#include <algorithm>
#include <iostream>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>
#include <utility>

#include "tools/command/request.hpp"
#include "tools/command/row_inputs.hpp"
#include "tools/list/row_writer.hpp"
#include "tools/print/renderers.hpp"

namespace tracebraid::tools {
namespace {

struct ListOptions : PassOptions {
  std::string kind;
  std::string longer_than;
  std::string format = "text";
  std::string output;
};

std::optional<Time> least_duration(const std::string& text) {
  if (text.empty()) return std::nullopt;
  const auto duration = parse_duration(text);
  if (!duration || *duration < Time{})
    throw UsageError{"--longer-than: \"" + printable(text) + "\" is not a duration such as 500us or 1.5ms"};
  return duration;
}

Exit write_rows(RowInputs& inputs, const ListOptions& options, Listing listing, std::ostream& out) {
  const Destination destination{&out, &out == &std::cout ? "standard output" : options.output,
                                is_terminal(options.output)};
  std::vector<ListColumn> columns;
  const auto write_heading = [&] { destination.write_heading(list_heading(columns, options.format)); };
  listing.make_encoder = [&] { return list_encoder(columns, options.format); };
  listing.consume = [&](std::string_view lines) {
    write_heading();
    destination.write(lines);
  };

  Registry registry;
  const auto make_listing_pass = [&](const TraceSet& traces) {
    require_time(traces);
    columns = list_columns(traces, options.kind);
    Pass pass = make_pass(options, traces, {}, "list");
    registry = builtin_hooks();
    add_listing(registry, pass, listing);
    return pass;
  };
  const Exit status = inputs.run(registry, make_listing_pass, RowInputs::Rows::facts);
  write_heading();
  return status;
}

Exit run_list(const ListOptions& options) {
  if (options.kind != "spans" && options.has_span_options())
    throw UsageError{"--from, --to and --key choose the events of `list spans`; --begin and --end choose a time"};
  const Listing listing{options.kind, least_duration(options.longer_than)};
  RowInputs inputs{options, options.output, ""};
  Exit status = Exit::done;
  write_file(options.output, [&](std::ostream& out) { status = write_rows(inputs, options, listing, out); });
  return status;
}

void declare(Arguments& arguments, ListOptions& options) {
  arguments.add("KIND", &options.kind, "", "What to list").required().one_of(list_kinds());
  declare_inputs(arguments, options);
  arguments.add("--longer-than", &options.longer_than, "TIME", "Only what took longer than this, such as 1.5ms");
  arguments.add("-f,--format", &options.format, "", "How to write the rows").one_of({"text", "jsonl", "csv"});
  declare_output_file(arguments, options.output);
  declare_spans(arguments, options);
  declare_selecting(arguments, options);
  declare_reading(arguments, options);
  declare_explain(arguments, options);
}

}  // namespace

Command list_command() {
  return make_command("list", "List each wait, preemption, sleep, slice, call, interrupt, disk request or span",
                      {"waits my-trace --longer-than 1ms", "slices my-trace --filter 'cpu == 3' | less",
                       "syscalls my-trace --comm writer --format csv -o calls.csv",
                       "spans my-trace --from app:request_begin --to app:request_end --key id"},
                      declare, run_list);
}

}  // namespace tracebraid::tools
