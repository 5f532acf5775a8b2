#include <tracebraid/pass.hpp>

#include "tools/command/command.hpp"
#include "tools/command/request.hpp"

namespace tracebraid::tools {

// Each is defined in the file that runs it.
Command stats_command();
Command watch_command();
Command why_command();
Command flame_command();
Command state_command();
Command info_command();
Command hooks_command();
Command bench_command();
Command print_command();
Command list_command();
Command report_command();
Command view_command();
Command export_command();
Command batch_command();
Command combine_command();
Command diff_command();

std::vector<Command> all_commands() {
  return {
      stats_command(), why_command(),     flame_command(), watch_command(), state_command(),  info_command(),
      hooks_command(), bench_command(),   print_command(), list_command(),  report_command(), export_command(),
      batch_command(), combine_command(), diff_command(),  view_command(),
  };
}

Exit run_parsed(const Arguments& arguments, const std::function<Exit()>& run) {
  refuse_output_over(arguments.input_paths(), arguments.value("--output"));
  const std::string threads = arguments.value("--threads");
  const ThreadAllowance allowance{threads.empty() ? 0 : static_cast<unsigned>(std::stoul(threads))};
  try {
    return run();
  } catch (const Explained&) {
    return Exit::done;
  }
}

}  // namespace tracebraid::tools
