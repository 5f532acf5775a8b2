#include "tools/shared/request/state.hpp"

#include "tools/command/request.hpp"

namespace tracebraid::tools {
namespace {

struct StateOptions : PassOptions, TableOptions {
  std::vector<std::string> at;
};

Exit run_state(const StateOptions& options) {
  const TraceSet traces = open_inputs(options);
  Results all = states_at(traces, options, options.at, std::bind_front(run_with_progress, std::cref(options)));
  const Exit status = report_gaps(all);
  show(std::move(all), options, {.top = 0, .summary = false});
  return status;
}

void declare(Arguments& arguments, StateOptions& options) {
  declare_inputs(arguments, options);
  arguments.add("--at", &options.at, "TIME", "The moment; may be repeated").required();
  declare_reading(arguments, options);
  declare_tables(arguments, options);
}

}  // namespace

Command state_command() {
  return make_command("state", "Show what each CPU and thread was doing", {"my-trace --at +1.5s --at 14:03:07.25"},
                      declare, run_state);
}

}  // namespace tracebraid::tools
