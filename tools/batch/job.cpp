#include "tools/batch/job.hpp"

#include <fmt/format.h>

#include <installation.hpp>
#include <set>
#include <tracebraid/builtin.hpp>
#include <tracebraid/digest.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>

#include "tools/command/request.hpp"
#include "tools/shared/request/times.hpp"

namespace tracebraid::tools {
namespace {

/// For the exception that is being handled.
Fault fault_of_exception() {
  try {
    throw;
  } catch (const UsageError&) {
    return Fault::request;
  } catch (const HookError&) {
    return Fault::other;
  } catch (const Error&) {
    return Fault::trace;
  } catch (const std::filesystem::filesystem_error&) {
    return Fault::trace;
  } catch (const std::exception&) {
    return Fault::other;
  }
}

}  // namespace

Job::Job(const PassOptions& options, std::string digest)
    : options_{options},
      hooks_{load_hooks(options.plugins)},
      hook_names_{chosen_hooks(options, hooks_)},
      digest_{std::move(digest)} {
  // The same for every trace, whatever it holds, so that the results add up.
  if (hook_names_.empty()) hook_names_ = kernel_statistics();
  check_options();
  if (digest_.empty()) digest_ = make_digest();
}

void Job::check_options() const {
  open_options_of(options_);
  if (!options_.definitions.empty() && !std::filesystem::is_directory(options_.definitions))
    throw UsageError{"--definitions: " + options_.definitions + " is not a folder"};
  const TraceSet no_traces;
  PassOptions options = options_;
  if (!options.end.empty() && !count_from_same_point(options.begin, options.end)) {
    parse_time(options.end, no_traces, options.clock_gmt);
    if (options.around.empty() && options.length.empty()) options.end.clear();
  }
  run(no_traces, hooks_.registry, make_pass(options, no_traces, hook_names_));
}

std::string Job::make_digest() const {
  std::string text = fmt::format("{}\n{}\n{}\n", installation::version, fmt::join(hook_names_, " "),
                                 fmt::join(pass_words(options_), "\n"));
  std::set<std::string> plugins;
  for (const auto& library : hooks_.libraries) plugins.insert(digest_of(read_file(library)));
  text += fmt::to_string(fmt::join(plugins, " "));
  if (!options_.definitions.empty()) text += fingerprint_of(resolved(options_.definitions));
  if (is_civil_time(options_.begin) || is_civil_time(options_.end) || is_civil_time(options_.around))
    text += local_zone();
  return digest_of(text);
}

bool Job::is_done(const ResultSlot& slot) const {
  try {
    const auto outcome = slot.outcome();
    return outcome && outcome->fingerprint == slot.fingerprint(digest_);
  } catch (const std::runtime_error&) {
    return false;  // Reading the trace will report what is wrong with it.
  }
}

void Job::try_out(const std::vector<const ResultSlot*>& slots) const {
  std::exception_ptr mistake;
  for (const ResultSlot* slot : slots) {
    try {
      const TraceSet traces = open_traces({slot->trace()}, options_);
      Pass pass = make_pass(options_, traces, hook_names_);
      // The hooks are set up, and see no event.
      pass.begin = pass.end = earliest;
      run(traces, hooks_.registry, pass);
      return;
    } catch (const std::exception&) {
      if (!mistake && fault_of_exception() != Fault::trace) mistake = std::current_exception();
    }
  }
  if (mistake) std::rethrow_exception(mistake);
}

std::optional<Results> Job::run_on(const ResultSlot& slot, unsigned threads) const {
  std::string fingerprint;
  std::optional<Results> results;
  try {
    fingerprint = slot.fingerprint(digest_);
    const TraceSet traces = open_traces({slot.trace()}, options_);
    Pass pass = make_pass(options_, traces, hook_names_);
    pass.threads = threads;
    results = run(traces, hooks_.registry, pass);
  } catch (const std::exception& error) {
    slot.save_error(fault_of_exception(), error.what());
    return std::nullopt;
  }
  results->traces = {slot.trace()};
  slot.save(*results, fingerprint);
  return results;
}

}  // namespace tracebraid::tools
