#include <tracebraid/combine.hpp>
#include <tracebraid/error.hpp>

#include "tools/command/output.hpp"

namespace tracebraid::tools {

Exit run_combine(const Options& options) {
  Combiner combiner;
  for (const std::string& file : options.inputs) {
    Results results = read_json(file);
    try {
      combiner.add(std::move(results));
    } catch (const Error& error) {
      throw Error{file + " cannot be added to the results before it: " + error.what()};
    }
  }
  Results total = combiner.finish();
  const Exit status = report_gaps(total);
  show(std::move(total), options, {.top = 10});
  return status;
}

}  // namespace tracebraid::tools
