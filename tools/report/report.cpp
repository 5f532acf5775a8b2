#include "tools/report/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <sstream>
#include <tracebraid/builtin.hpp>

#include "tools/command/embedded.hpp"
#include "tools/command/output.hpp"
#include "tools/command/page.hpp"
#include "tools/command/process.hpp"
#include "tools/command/request.hpp"
#include "tools/report/page_data.hpp"
#include "tools/report/report_pass.hpp"
#include "tools/timeline/embed.hpp"

namespace tracebraid::tools {
namespace {

std::string command_words(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_quoted(word);
  return line;
}

std::string title_of(const ReportOptions& options) {
  std::vector<std::string> names;
  for (const std::string& input : options.inputs)
    names.push_back((std::filesystem::absolute(input) / "").lexically_normal().parent_path().filename());
  return fmt::to_string(fmt::join(names, ", "));
}

/// `hooks` are those whose tables the page lists.
PageAbout about_page(ReportOptions options, const TraceSet& traces, const std::vector<std::string>& hooks) {
  std::vector<std::string> inputs;
  for (const std::string& input : options.inputs)
    inputs.push_back(input.starts_with('-') && input != "-" ? "./" + input : input);
  const auto after_inputs = [&inputs](const std::vector<std::string>& words) {
    return words.empty() ? command_words(inputs) : command_words(inputs) + " " + command_words(words);
  };
  PageAbout about;
  about.title = title_of(options);
  about.origin = traces.begin_time();
  about.traces = after_inputs(opening_words(options));

  Arguments spans;
  declare_spans(spans, options);
  about.spans = command_words(spans.words());
  Arguments narrowing;
  declare_selecting(narrowing, options);
  declare_range(narrowing, options);
  about.narrowing = command_words(narrowing.words());
  // To stats, naming a hook or a plugin means that the default hooks do not run.
  if (!options.hooks.empty() || !options.plugins.empty()) options.hooks = hooks;
  std::erase_if(options.hook_options, [](const std::string& option) { return option.starts_with("load."); });
  about.request = after_inputs(pass_words(options));
  options.limit.reset();
  about.selection = command_words(selecting_words(options));
  return about;
}

Exit run_report(const ReportOptions& options) {
  // Small enough to attach to a bug report.
  constexpr std::size_t most_page_bytes = 1'950'000;
  constexpr std::size_t least_for_timeline = 30'000;
  const Report report{options, timeline::Timeline::Purpose::embedding};
  const std::size_t room = most_page_bytes - std::min(report.page("").size(), most_page_bytes - least_for_timeline);
  const std::string page = report.page(embedded_timeline(*report.timeline, report.results, room));
  ignoring_closed_pipe([&] { write_file(options.output, [&page](std::ostream& out) { out << page; }); });
  return report_gaps(report.results);
}

void declare(Arguments& arguments, ReportOptions& options) {
  declare_inputs(arguments, options);
  declare_output_file(arguments, options.output).required();
  declare_report(arguments, options);
}

}  // namespace

void declare_report(Arguments& arguments, ReportOptions& options) {
  declare_hooks(arguments, options);
  declare_selecting(arguments, options);
  declare_reading(arguments, options);
  declare_explain(arguments, options);
}

Report::Report(const ReportOptions& options, timeline::Timeline::Purpose purpose)
    : is_served{purpose == timeline::Timeline::Purpose::serving} {
  Hooks hooks = load_hooks(options.plugins);
  auto names = chosen_hooks(options, hooks);
  const TraceSet traces = open_inputs(options);
  require_time(traces);
  const auto defaults = default_hooks(traces);
  names.insert(names.begin(), defaults.begin(), defaults.end());
  const PageAbout about = about_page(options, traces, names);

  Pass pass = make_pass(options, traces, names);
  add_report_hooks(hooks.registry, pass);
  timeline.emplace(traces, purpose, hooks.registry, pass);
  Profile profile;
  keep_profile(hooks.registry, profile);
  results = run_with_progress(options, traces, hooks.registry, pass);
  timeline->finish(results);
  data = page_data(results, profile, about);
}

std::string Report::page(std::string timeline_data) const {
  std::ostringstream out;
  // Nothing in the text may end the element, or open a comment in it.
  if (timeline_data.find('<') != std::string::npos) boost::replace_all(timeline_data, "<", "\\u003c");
  write_page(out, embedded::joined("report/", "page.html"),
             {{"connect", is_served ? "'self'" : "'none'"},
              {"style", embedded::joined("report/", ".css") + embedded::joined("flame/graph/", ".css")},
              {"data", data},
              {"timeline", timeline_data},
              {"library", embedded::chart_library},
              {"script", embedded::joined("report/", ".js") + embedded::joined("flame/graph/", ".js")}});
  return std::move(out).str();
}

Command report_command() {
  return make_command("report", "Write a report as one HTML file", {"my-trace -o report.html"}, declare, run_report);
}

}  // namespace tracebraid::tools
