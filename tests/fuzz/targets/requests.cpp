#include <tracebraid/tracebraid.hpp>

#include "tests/fuzz/targets/support.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/histories/cases.hpp"
#include "tests/writers/random_trace.hpp"
#include "tools/batch/threshold.hpp"
#include "tools/shared/request/times.hpp"
#include "tools/view/questions.hpp"

namespace tracebraid::fuzz {
namespace {

/// What the requests are about: a small kernel trace, and a trace with nested fields.
struct Subject {
  Subject() {
    histories::random_recording(0, 150).write(scratch() / "kernel");
    writers::RandomTrace{writers::ctf, 3}.write(writers::ctf, scratch() / "nested");
    traces = open({scratch()}, {.any_clocks = true});
    Registry registry = builtin_hooks();
    Pass pass{.hooks = kernel_statistics(), .threads = 1};
    timeline.emplace(traces, timeline::Timeline::Purpose::serving, registry, pass);
    const Results results = run(traces, registry, pass);
    timeline->finish(results);
    const auto [before, after] = comparable(results, results);
    changes = tools::changes_between(before, after);
  }

  TraceSet traces;
  std::optional<timeline::Timeline> timeline;
  std::vector<tools::Change> changes;
};

std::pair<std::string, std::string> cut_at(char separator, const std::string& text) {
  const std::size_t place = text.find(separator);
  return {text.substr(0, place), place == std::string::npos ? "" : text.substr(place + 1)};
}

/// From lines of `HOOK.NAME=VALUE`.
void add_hooks_with_options(Pass& pass, const std::string& lines) {
  for (const std::string& line : split(lines, "\n")) {
    pass.hooks.push_back(cut_at('.', line).first);
    pass.options.insert(cut_at('=', line));
  }
}

void ask(const Subject& subject, const std::string& kind, const std::string& text) {
  if (kind == "time") tools::parse_time(text, subject.traces, text.size() % 2 == 0);
  if (kind == "frequency") tools::parse_frequency(text);
  if (kind == "threshold") static_cast<void>(tools::Threshold{text}.judge(subject.changes, true));
  if (kind == "view") tools::answer_question(*subject.timeline, text, {});

  Pass pass{.threads = 1};
  const auto [first_line, other_lines] = cut_at('\n', text);
  if (kind == "filter") {
    add_filter(pass, text);
  } else if (kind == "group") {
    add_grouping(pass, {first_line}, other_lines);
  } else if (kind == "options") {
    add_hooks_with_options(pass, text);
  } else {
    return;
  }
  run(subject.traces, all_hooks(), pass);
}

}  // namespace

void requests(const std::string& input) {
  static const Subject subject;
  const auto request = cut_at(' ', input);
  attempt([&] { ask(subject, request.first, request.second); });
}

}  // namespace tracebraid::fuzz
