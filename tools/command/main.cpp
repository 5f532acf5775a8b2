#include <clocale>
#include <iostream>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>

#include "tools/command/options.hpp"
#include "tools/command/output.hpp"
#include "tools/command/signals.hpp"

int main(int argc, char** argv) {
  namespace tools = tracebraid::tools;
  std::ios::sync_with_stdio(false);
  // libarchive needs it to name members whose names are not ASCII.
  static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));
  tools::Exit status = tools::Exit::failed;
  try {
    tools::handle_signals();
    const tools::Exit result = tools::run_command_line(argc, argv);
    tools::ignoring_closed_pipe([] { tools::flush(std::cout, "standard output"); });
    status = result;
  } catch (const tools::ReaderLeft&) {
    status = tools::Exit::done;
  } catch (const tracebraid::UsageError& error) {
    tools::say_lines(error.what());
    status = tools::Exit::usage;
  } catch (const std::bad_alloc&) {
    tools::say("out of memory");
  } catch (const std::exception& error) {
    tools::say(error.what());
  }
  // Those of the traces that are never freed.
  tracebraid::remove_temporary_paths();
  return static_cast<int>(status);
}
