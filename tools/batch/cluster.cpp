#include "tools/batch/cluster.hpp"

#include <fmt/format.h>

#include <fstream>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>

#include "tools/command/embedded.hpp"
#include "tools/command/output.hpp"
#include "tools/command/process.hpp"

namespace tracebraid::tools {

void run_on_cluster(const std::string& scheduler, const std::vector<std::string>& arguments,
                    std::span<const ResultSlot* const> stale, std::span<const ResultSlot* const> fresh,
                    const std::filesystem::path& combined) {
  // Paths are bytes, not text, so the job is a list of words that each end in a zero byte, each after its kind.
  const TemporaryPath job = TemporaryPath::beside(combined);
  std::ofstream out{job.path(), std::ios::binary};
  const auto add = [&out](std::string_view kind, const std::string& word) { out << kind << '\0' << word << '\0'; };
  add("command", own_executable());
  add("combined", combined);
  for (const std::string& argument : arguments) add("argument", argument);
  for (const ResultSlot* slot : stale) {
    add("trace", slot->trace());
    add("result", slot->result());
  }
  for (const ResultSlot* slot : fresh) add("ready", slot->result());
  flush(out, job.path());

  // Debian's Dask belongs to Debian's interpreter, which need not be the first on the path.
  // -I keeps the current folder out of the search for modules.
  const std::string chosen = environment("TRACEBRAID_PYTHON");
  if (!run_program({chosen.empty() ? "/usr/bin/python3" : chosen, "-I", "-c", embedded::joined("cluster/", "driver.py"),
                    scheduler, job.path()})) {
    throw Error{
        "the batch did not finish on the cluster; the results so far are kept, and running it again goes on from "
        "there"};
  }
}

}  // namespace tracebraid::tools
