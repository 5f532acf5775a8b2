#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tracebraid/kernel/blame.hpp>
#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/explanation.hpp>
#include <tracebraid/text.hpp>

namespace tracebraid::kernel {
namespace {

/// Causes that differ only in their detail, added up.
struct MainCause {
  Cause largest;
  Time total;
};

std::optional<MainCause> main_cause_of(const CriticalPath& path) {
  std::map<std::tuple<const Thread*, StepActivity, const Thread*>, MainCause> sums;
  std::optional<MainCause> main;
  for (const Cause& cause : path.causes()) {
    const Step& step = *cause.longest;
    MainCause& sum = sums.try_emplace({step.thread, step.activity, step.blame}, MainCause{cause, {}}).first->second;
    sum.total += cause.total;
    if (!main || sum.total > main->total) main = sum;
  }
  return main;
}

/// The detail that holds for all or most of the time, in parentheses.
std::string detail_in_words(const MainCause& cause) {
  const std::string& detail = cause.largest.longest->detail;
  if (detail.empty() || 2 * cause.largest.total < cause.total) return "";
  return fmt::format(" ({}{})", cause.largest.total < cause.total ? "mostly " : "", detail);
}

/// Adds up the stacks of the totals that `belongs` accepts, by one of their texts. Returns the heaviest text.
std::pair<std::string, Time> heaviest_by(const CriticalPath& path, std::string StackTime::* text, auto belongs) {
  std::map<std::string, Time> times{{"", {}}};
  for (const StackTime& one : path.stack_times) {
    if (belongs(path.totals[one.total].longest)) times[one.*text] += one.time;
  }
  return *std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
}

bool differ_only_in_detail(const Step& one, const Step& other) {
  return one.thread == other.thread && one.activity == other.activity && one.blame == other.blame;
}

/// ", in do_nanosleep" or ", 62% of it in encode".
std::string function_in_words(const CriticalPath& path, const MainCause& cause) {
  const auto [function, time] =
      heaviest_by(path, &StackTime::function, std::bind_front(differ_only_in_detail, *cause.largest.longest));
  if (function.empty()) return "";
  const double percent = 100 * (std::chrono::duration<double>{time} / cause.total);
  return percent >= 99.5 ? ", in " + function : fmt::format(", {:.0f}% of it in {}", std::max(percent, 1.0), function);
}

std::string how_it_was_kept(const std::string& subject, const MainCause& cause) {
  const Step& step = *cause.largest.longest;
  const std::string time = format_duration(cause.total);
  const std::string cpu = step.detail.empty() || cause.largest.total < cause.total ? "a CPU" : step.detail;
  if (step.blame == nullptr) return fmt::format("{} waited {} for {}", subject, time, cpu);
  if (step.blame->tid == 0) return fmt::format("{} waited {} for {}, which was idle meanwhile", subject, time, cpu);
  const std::string holder = label_of(*step.blame);
  std::string text = subject == "which" ? fmt::format("which {} kept off {} for {}", holder, cpu, time)
                                        : fmt::format("{} kept {} off {} for {}", holder, subject, cpu, time);
  const bool is_real_time = step.priority && *step.priority <= least_urgent_real_time_priority;
  if (is_real_time && step.blame_priority > least_urgent_real_time_priority)
    text += fmt::format(", although {} is a real-time thread and {} is not", label_of(*step.thread), holder);
  return text;
}

/// What the last thread of a chain did. `subject` is its name, or "which".
std::string what_it_did(const std::string& subject, const MainCause& cause) {
  const std::string time = format_duration(cause.total);
  const std::string detail = detail_in_words(cause);
  switch (cause.largest.longest->activity) {
    case StepActivity::running:
      return fmt::format("{} ran for {}", subject, time);
    case StepActivity::runnable:
      return how_it_was_kept(subject, cause);
    case StepActivity::disk:
      return fmt::format("{} waited {} for I/O{}", subject, time, detail);
    case StepActivity::timer:
      return fmt::format("{} slept {} on a timer{}", subject, time, detail);
    case StepActivity::network:
      return fmt::format("{} waited {} for the network{}", subject, time, detail);
    case StepActivity::interrupt:
      return fmt::format("{} waited {} for an interrupt{}", subject, time, detail);
    case StepActivity::interrupted:
      return fmt::format("{} lost {} to interrupts{}", subject, time, detail);
    default:
      return fmt::format("{} spent {} in a way that the recording does not show{}", subject, time, detail);
  }
}

std::optional<std::int64_t> tid_of(const Thread* thread) {
  return thread != nullptr ? std::optional{thread->tid} : std::nullopt;
}

}  // namespace

std::string_view to_string(StepActivity activity) {
  return std::array{"running", "runnable", "disk", "timer", "network", "interrupt", "unknown", "interrupted"}
      [static_cast<std::size_t>(activity)];
}

std::string CriticalPath::explanation() const {
  const auto cause = main_cause_of(*this);
  if (!cause) return "no time passed";
  const Step& step = *cause->largest.longest;
  std::vector<const Thread*> chain;
  for (std::size_t link = step.link; link != 0; link = links[link].waiter) chain.push_back(links[link].thread);
  std::ranges::reverse(chain);

  constexpr std::size_t most_named = 4;
  std::string text;
  std::string subject = label_of(*links.front().thread);
  if (chain.size() > most_named) {
    text = fmt::format("{} waited, through {} other threads, for {}, ", std::exchange(subject, "which"),
                       chain.size() - 1, label_of(*chain.back()));
    chain.clear();
  }
  for (const Thread* thread : chain)
    text += fmt::format("{} waited for {}, ", std::exchange(subject, "which"), label_of(*thread));
  text += what_it_did(subject, *cause) + function_in_words(*this, *cause);
  // What explains less than half must not read as the cause.
  return 2 * cause->total >= steps.back().end - steps.front().begin
             ? text
             : "no one cause explains half of that; in the largest, " + text;
}

std::string heaviest_stack(const CriticalPath& path, const Cause& cause) {
  const auto belongs = [&cause](const Step& step) {
    return differ_only_in_detail(step, *cause.longest) && step.detail == cause.longest->detail;
  };
  return heaviest_by(path, &StackTime::stack, belongs).first;
}

std::string describe_holder(const State& state, const CriticalPath& path) {
  const auto cause = main_cause_of(path);
  if (!cause) return "";
  const Step& step = *cause->largest.longest;
  if (step.blame == nullptr || step.blame->tid == 0 || !step.cpu) return "";
  const Wait wait{step.thread, *step.cpu, step.begin, step.end};
  const Activity activity = find_blame(state, {&wait, 1}).front().activity;
  if (activity.name == nullptr && activity.mode != Mode::user) return "";
  const Time length = step.end - step.begin;
  return fmt::format("{} was mostly in {}{}.", label_of(*step.blame),
                     activity.name != nullptr ? activity.name->text : "user mode",
                     length < cause->total ? " during one stretch of " + format_duration(length) : "");
}

Table& add_path_table(Results& results, std::string_view name, std::span<const CriticalPath> paths,
                      bool may_be_several) {
  auto writer = results.table(
      name, host_column(), local<std::int64_t>("case_tid"), local<Time>("case_begin_ns").in(Unit::timestamp),
      local<Time>("begin_ns").in(Unit::timestamp), local<Time>("end_ns").in(Unit::timestamp), tid_column(),
      local<std::string>("comm"), local<std::string_view>("activity"), local<std::string>("detail"),
      local<std::optional<std::int64_t>>("blame_tid"), local<std::string>("blame_comm"));
  writer.prominence(Prominence::data).order_by({"case_begin_ns", "case_tid", "begin_ns"});
  std::vector<std::string> stacks;
  for (const CriticalPath& path : paths) {
    for (const Step& step : path.steps) {
      stacks.push_back(step.stack);
      writer.add(step.thread->machine->host, path.links.front().thread->tid, path.steps.front().begin, step.begin,
                 step.end, step.thread->tid, step.thread->comm, to_string(step.activity), step.detail,
                 tid_of(step.blame), step.blame != nullptr ? step.blame->comm : "");
    }
  }
  if (std::ranges::any_of(paths, &CriticalPath::has_stacks))
    append_column(results, local<std::string>("stack"), stacks);
  Table& table = results.tables.back();
  if (may_be_several) return table;
  table.remove_column("case_tid");
  table.remove_column("case_begin_ns");
  table.order = {"begin_ns"};
  return table;
}

}  // namespace tracebraid::kernel
