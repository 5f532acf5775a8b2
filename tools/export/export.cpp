#include <tracebraid/builtin.hpp>

#include "tools/command/output.hpp"
#include "tools/command/request.hpp"
#include "tools/export/timeline.hpp"

namespace tracebraid::tools {
namespace {

struct ExportOptions : PassOptions {
  std::string output;
};

Exit run_export(const ExportOptions& options) {
  const TraceSet traces = open_inputs(options);
  require_time(traces);
  const Pass pass = make_pass(options, traces, {"timeline"}, "timeline");
  const perfetto::ThreadList threads{traces, pass};
  Results results;
  write_file(options.output, [&](std::ostream& out) {
    Registry registry = builtin_hooks();
    perfetto::add_timeline(registry, threads, [&](std::string_view bytes) { flush(out << bytes, options.output); });
    results = run_with_progress(options, traces, registry, pass);
  });
  return report_gaps(results);
}

void declare(Arguments& arguments, ExportOptions& options) {
  declare_inputs(arguments, options);
  declare_output_file(arguments, options.output).required();
  declare_spans(arguments, options);
  declare_selecting(arguments, options);
  declare_reading(arguments, options);
  declare_explain(arguments, options);
}

}  // namespace

Command export_command() {
  return make_command("export", "Write a timeline for Perfetto", {"my-trace --begin +1.8s --end +2s -o cut.pftrace"},
                      declare, run_export);
}

}  // namespace tracebraid::tools
