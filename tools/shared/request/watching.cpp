#include "tools/shared/request/watching.hpp"

#include <fmt/core.h>

#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/open_live.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::tools {
namespace {

Time length_given_as(std::string_view option, const std::string& text) {
  const auto length = parse_duration(text);
  if (!length || *length <= Time{})
    throw UsageError{fmt::format("--{}: \"{}\" is not a duration such as 100ms or 10s", option, printable(text))};
  return *length;
}

}  // namespace

Watching::Watching(PassOptions options, Hooks hooks, const std::string& every, const std::string& keep,
                   std::stop_token stop)
    : options_{std::move(options)},
      timing_{.every = length_given_as("every", every), .keep = length_given_as("keep", keep), .stop = std::move(stop)},
      hooks_{std::move(hooks)},
      chosen_{chosen_hooks(options_, hooks_)},
      source_{open_live(options_.inputs.front(), open_options_of(options_))},
      pass_{*source_, hooks_.registry,
            [this](const TraceSet& traces) {
              require_time(traces);
              return make_pass(options_, traces, hooks_for(traces));
            },
            timing_} {}

std::vector<std::string> Watching::hooks_for(const TraceSet& traces) const {
  return chosen_.empty() ? default_hooks(traces) : chosen_;
}

std::optional<Results> Watching::next() {
  auto results = pass_.next();
  if (!results) return std::nullopt;
  has_holes_ |= results->covered.front().has_holes;
  totals_.add_interval(*results);
  return results;
}

Results Watching::totals() const {
  Results results = totals_.finish();
  if (has_holes_) results.notes.emplace_back("Events are missing from some intervals, so the totals are lower bounds.");
  return results;
}

}  // namespace tracebraid::tools
