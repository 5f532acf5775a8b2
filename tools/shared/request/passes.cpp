#include "tools/shared/request/passes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <tracebraid/builtin.hpp>
#include <tracebraid/text.hpp>

#include "tools/shared/request/times.hpp"

namespace tracebraid::tools {
namespace {

std::vector<std::uint64_t> ids_in(std::string_view option, const std::vector<std::string>& texts) {
  std::vector<std::uint64_t> ids;
  for (const std::string& text : texts) {
    const std::string_view digits = trimmed(text);
    std::int64_t id = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), id);
    if (error != std::errc{} || end != digits.end() || id < 0)
      throw UsageError{fmt::format("--{}: \"{}\" is not a number; --comm chooses threads by name", option, text)};
    ids.push_back(id);
  }
  return ids;
}

/// All hooks that pair spans get the same events, so that they speak of the same spans.
void set_span_options(Pass& pass, const PassOptions& options, const std::string& span_hook) {
  if (!options.has_span_options()) return;
  if (std::ranges::count(pass.hooks, span_hook) == 0) pass.hooks.insert(pass.hooks.begin(), span_hook);
  for (const std::string& hook : pass.hooks) {
    if (hook != span_hook && hook != "spans" && hook != "span-causes" && hook != "why") continue;
    for (const auto& [name, value] : {std::pair{".from", options.from},
                                      {".to", options.to},
                                      {".key", options.key},
                                      {".name-by", options.name_by}}) {
      if (!value.empty()) pass.options[hook + name] = value;
    }
  }
}

Time length_of_range(const PassOptions& options, const TraceSet& traces) {
  if (counts_ticks(traces))
    throw UsageError{"--around and --for need a clock of known rate; give it with --clock-frequency HZ"};
  if (options.length.empty()) return std::chrono::milliseconds{20};
  const auto length = parse_duration(options.length);
  if (!length || *length <= Time{})
    throw UsageError{fmt::format("--for: \"{}\" is not a duration such as 50ms", options.length)};
  return std::min(*length, latest);
}

void set_range(Pass& pass, const PassOptions& options, const TraceSet& traces) {
  if (!options.begin.empty()) pass.begin = parse_time(options.begin, traces, options.clock_gmt);
  if (!options.end.empty()) pass.end = parse_time(options.end, traces, options.clock_gmt);
  if (!options.around.empty() && (pass.begin || pass.end))
    throw UsageError{"--around gives the whole range, so leave out --begin and --end; --for gives its length"};
  if (!options.length.empty() && pass.begin && pass.end)
    throw UsageError{"--begin and --end already give the range's length; leave out one of them, or --for"};
  if (pass.begin && pass.end && *pass.begin > *pass.end) {
    throw UsageError{
        fmt::format("--begin, {} s, is after --end, {} s", format_seconds(*pass.begin), format_seconds(*pass.end))};
  }
  if (options.around.empty() && options.length.empty()) return;

  const Time length = length_of_range(options, traces);
  const auto earlier = [](Time time, Time by) { return std::max(time, earliest + by) - by; };
  if (!options.around.empty()) {
    pass.begin = earlier(parse_time(options.around, traces, options.clock_gmt), length / 2);
  } else if (!pass.begin) {
    pass.begin = pass.end ? earlier(*pass.end, length) : traces.begin_time();
  }
  if (!pass.end) pass.end = std::min(*pass.begin, latest - length) + length;
}

}  // namespace

std::vector<std::string> chosen_hooks(const PassOptions& options, const Hooks& hooks) {
  for (const std::string& name : options.hooks) static_cast<void>(hooks.registry.at(name));
  std::vector<std::string> names = options.hooks.empty() ? hooks.of_named_plugins : options.hooks;
  if (options.has_grouping() && std::ranges::count(names, "groups") == 0) names.emplace_back("groups");
  return names;
}

Pass make_pass(const PassOptions& options, const TraceSet& traces, std::vector<std::string> hooks,
               const std::string& span_hook) {
  Pass pass{.hooks = std::move(hooks), .limit = options.limit, .threads = options.threads};
  for (const std::string& text : options.hook_options) {
    const auto [name, value] = split_setting(text, text.find('='), "--option HOOK.NAME=VALUE");
    pass.options[name] = value;
  }
  if (!span_hook.empty()) set_span_options(pass, options, span_hook);
  set_range(pass, options, traces);
  add_filter(pass, options.filter, options.events);
  add_thread_filter(pass, {ids_in("tid", options.tids), ids_in("pid", options.pids), options.comms});
  if (std::ranges::count(pass.hooks, "groups") != 0) add_grouping(pass, options.group_by, options.value);
  return pass;
}

}  // namespace tracebraid::tools
