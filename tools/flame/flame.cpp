#include <fmt/format.h>

#include <algorithm>
#include <tracebraid/error.hpp>

#include "tools/command/output.hpp"
#include "tools/command/request.hpp"
#include "tools/flame/profiling.hpp"
#include "tools/flame/writers.hpp"

namespace tracebraid::tools {
namespace {

struct FlameOptions : PassOptions {
  bool off_cpu = false;
  std::string format;
  std::string output;
  std::string symfs_before, kallsyms_before;
};

/// Also refuses what cannot be done, before any trace is read.
std::string flame_format(const FlameOptions& options) {
  if (options.inputs.size() > 2)
    throw UsageError{"give one trace, or two to compare them; to read several as one, name the folder above them"};
  if (options.inputs.size() == 1 && !(options.symfs_before + options.kallsyms_before).empty())
    throw UsageError{"--symfs-before and --kallsyms-before are for the first of two traces"};
  if (options.format.empty() && options.output.empty())
    throw UsageError{"give -o FILE for a page, or --format folded for lines of text"};
  if (options.format != "folded" && is_terminal(options.output))
    throw UsageError{"this format is not for a terminal; give -o FILE"};
  return options.format.empty() ? "html" : options.format;
}

/// The options for one of the inputs alone.
FlameOptions options_for_side(FlameOptions options, std::size_t side) {
  if (side == 0 && !options.symfs_before.empty()) options.symfs = options.symfs_before;
  if (side == 0 && !options.kallsyms_before.empty()) options.kallsyms = options.kallsyms_before;
  options.inputs = {options.inputs[side]};
  return options;
}

void require_comparable(const std::vector<Profile>& profiles, const FlameOptions& options) {
  const Profile& before = profiles.front();
  const Profile& after = profiles.back();
  // Times and cycles compare whatever took them, but page faults and cache misses are both just events.
  if (before.unit == after.unit && (before.unit != "events" || before.event == after.event)) return;
  throw Error{fmt::format("{} has samples of {} and {} of {}, which cannot be compared; choose one kind with --event",
                          options.inputs.front(), before.event, options.inputs.back(), after.event)};
}

Exit run_flame(const FlameOptions& options) {
  const std::string format = flame_format(options);
  std::vector<Profile> profiles;
  std::vector<std::string> notes;
  Exit status = Exit::done;
  for (std::size_t side = 0; side < options.inputs.size(); ++side) {
    const FlameOptions own = options_for_side(options, side);
    auto [profile, results] = take_profile(open_inputs(own), own, options.off_cpu);
    if (report_gaps(results) != Exit::done) status = Exit::damaged;
    if (std::ranges::any_of(results.gaps, [](const Gap& gap) { return gap.kind != Gap::Kind::unrecorded; }))
      results.notes.emplace_back("Some events are lost or damaged, so the weights are lower bounds.");
    const std::string prefix = options.inputs.size() > 1 ? own.inputs.front() + ": " : "";
    for (const std::string& note : results.notes) say(notes.emplace_back(prefix + note));
    profiles.push_back(std::move(profile));
  }
  require_comparable(profiles, options);
  if (std::ranges::all_of(profiles, [](const Profile& profile) { return profile.stacks.empty(); })) {
    say(fmt::format("there is nothing to draw: no {} lies in this range, these threads and this filter",
                    options.off_cpu ? "time off a CPU" : "sample"));
    return status == Exit::done ? Exit::failed : status;
  }

  const auto write = [&](std::ostream& out) {
    if (format == "folded") return write_folded(out, profiles);
    if (format == "pprof") return write_pprof(out, profiles, notes);
    write_flame_page(out, profiles, fmt::to_string(fmt::join(options.inputs, " → ")), notes);
  };
  ignoring_closed_pipe([&] { write_file(options.output, write); });
  return status;
}

void declare(Arguments& arguments, FlameOptions& options) {
  declare_inputs(arguments, options);
  arguments.flag("--off-cpu", options.off_cpu,
                 "Weigh the stacks in which threads left a CPU, by the time until they ran");
  arguments
      .add("-f,--format", &options.format, "", "A page, which is the default with -o; folded stacks; or pprof's form")
      .one_of({"html", "folded", "pprof"});
  declare_output_file(arguments, options.output);
  declare_spans(arguments, options);
  declare_selecting(arguments, options);
  declare_reading(arguments, options);
  declare_explain(arguments, options);
  arguments.add("--symfs-before", &options.symfs_before, "DIR", "Another --symfs for the first of two traces")
      .input_path();
  arguments.add("--kallsyms-before", &options.kallsyms_before, "FILE", "Another --kallsyms for the first of two traces")
      .input_path();
}

}  // namespace

Command flame_command() {
  return make_command(
      "flame", "Draw a flame graph of the time on a CPU or off it, or of how two traces differ",
      {"perf.data -o flame.html", "perf.data --off-cpu --comm backend --format folded",
       "perf.data --from request_begin --to request_end -o requests.html", "before.data after.data -o difference.html"},
      declare, run_flame);
}

}  // namespace tracebraid::tools
