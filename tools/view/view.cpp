#include <iostream>
#include <thread>
#include <tracebraid/error.hpp>

#include "tools/command/output.hpp"
#include "tools/command/process.hpp"
#include "tools/report/report.hpp"
#include "tools/view/questions.hpp"

namespace tracebraid::tools {
namespace {

struct ViewOptions : ReportOptions {
  unsigned port = 0;
  bool no_browser = false;
};

/// On a thread of its own, since a browser that was not yet running may not return until it is closed.
void open_browser(std::string address) {
  std::string browser = environment("BROWSER");
  if (browser.empty() && environment("DISPLAY").empty() && environment("WAYLAND_DISPLAY").empty()) return;
  std::thread{[browser = std::move(browser), address = std::move(address)] {
    try {
      run_program({browser.empty() ? "xdg-open" : browser, address}, "/dev/null");
    } catch (const Error& error) {
      say(std::string{error.what()} + "; open the address yourself");
    }
  }}.detach();
}

Exit run_view(const ViewOptions& options) {
  PrivateServer server{static_cast<std::uint16_t>(options.port)};
  const Report report{options, timeline::Timeline::Purpose::serving};
  const std::string page = report.page(served_timeline(*report.timeline));
  report_gaps(report.results);
  std::cout << server.address() << '\n';
  flush(std::cout, "standard output");
  say("serving until Ctrl-C; the address is a secret, since whoever has it can read the trace");
  if (!options.no_browser) open_browser(server.one_time_address());
  server.run([&](std::string_view target, const std::stop_token& stop) {
    return target.empty() ? Answer{200, page, "text/html"} : answer_question(*report.timeline, target, stop);
  });
  return Exit::done;
}

void declare(Arguments& arguments, ViewOptions& options) {
  declare_inputs(arguments, options);
  arguments.flag("--no-browser", options.no_browser, "Only print the address");
  arguments.add("--port", &options.port, "N", "Listen on this port, as for a tunnel; by default, on any that is free")
      .between(0, UINT16_MAX);
  declare_report(arguments, options);
}

}  // namespace

Command view_command() {
  return make_command("view", "Serve the report to your browser, with an exact timeline at any zoom",
                      {"my-trace", "my-trace --no-browser --port 8080"}, declare, run_view);
}

}  // namespace tracebraid::tools
