#include <fmt/format.h>

#include <map>
#include <tracebraid/error.hpp>
#include <tracebraid/kernel/blame.hpp>
#include <tracebraid/kernel/explanation.hpp>
#include <tracebraid/kernel/inversions.hpp>
#include <tracebraid/pass.hpp>
#include <tracebraid/spans.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

/// The delay to explain.
struct Subject {
  PathQuestion question;
  std::string name{};  ///< What took that long. Empty for all of a thread's time.

  [[nodiscard]] Time length() const { return question.range.end - question.range.begin; }
};

/// A child bears its creator's name until it takes its own, which may be after the pass has ended. This looks a short
/// way ahead for that name, so that the path shows the thread as the tables of the whole trace do.
void use_later_names(const State& state, CriticalPath& path) {
  constexpr Time look_ahead = std::chrono::milliseconds{250};
  const Machine& machine = *path.links.front().thread->machine;
  const Time end = state.covered(machine).end;
  if (end >= machine.span.end) return;

  std::vector<const Thread**> mentions;
  for (CriticalPath::Link& link : path.links) mentions.push_back(&link.thread);
  for (Step& step : path.steps) mentions.insert(mentions.end(), {&step.thread, &step.blame});
  for (CriticalPath::Total& total : path.totals)
    mentions.insert(mentions.end(), {&total.longest.thread, &total.longest.blame});
  std::erase_if(mentions, [&state](const Thread** mention) {
    const Thread* const thread = *mention;
    if (thread == nullptr || thread->born == earliest) return true;
    const Thread* const creator = state.thread_at(*thread->machine, thread->creator_tid, thread->born);
    return creator == nullptr || creator->comm != thread->comm;
  });
  if (mentions.empty()) return;

  std::map<std::uint32_t, Thread*> copies;
  for (const Thread** mention : mentions) {
    Thread*& copy = copies[(*mention)->index];
    if (copy == nullptr) copy = &path.own_threads->emplace_back(**mention);
    *mention = copy;
  }
  const auto listen = [&copies](OrderedSetup& setup, const State& later) {
    later.on_slice(setup, [&copies](const Slice& slice) {
      if (const auto copy = copies.find(slice.thread->index); copy != copies.end())
        copy->second->comm = slice.thread->comm;
    });
  };
  state.replay({{{end, end + look_ahead}, listen, nullptr, {}, false}});
}

class Why {
 public:
  struct Totals {
    Longest<Wait> waits;  ///< Preemptions too.
    Longest<Syscall> calls;
    PerName<std::uint64_t> call_counts;
    PerThread<std::uint64_t> ran;
    InversionSuspects suspects;
    InOrder<std::optional<Span>> slowest_span;
  };

  explicit Why(const Setup& setup)
      : state_{&setup.require<State>(Follow::threads)},
        has_range_{setup.pass().begin || setup.pass().end},
        asked_for_{setup.option<std::string>(
            "name", "", "The name or tid that was asked for, to suggest others if no thread has it")},
        call_name_{setup.option<std::string>("call", "", "Explain the slowest call of this name: this is --call")},
        wants_lifetime_{setup.option<bool>("lifetime", false, "Explain a thread's whole life: this is --lifetime")},
        events_{SpanEvents::from_options(setup)},
        inversions_{setup} {
    if (wants_lifetime_ && setup.pass().selection.empty())
      throw UsageError{"--lifetime needs a thread; name one with --tid or --comm"};
    if (std::ranges::count(std::array{wants_lifetime_, !call_name_.empty(), !events_.from.empty()}, true) > 1)
      throw UsageError{"--lifetime, --call and --from each choose what to explain; give only one"};
  }

  void subscribe(Setup& setup, Totals& totals) const {
    setup.keep<SpanPairing>(setup, events_, [&totals](const Span& span) { add_span(span, *totals.slowest_span); });
    inversions_.subscribe(setup, totals.suspects);
    prepare_critical_paths(*state_);
    prepare_blame(*state_);
    state_->on_wait(setup, [&totals](const Wait& wait) { totals.waits.add(wait); });
    state_->on_preemption(setup, [&totals](const Wait& wait) { totals.waits.add(wait); });
    state_->on_slice(setup, [&totals, begin = setup.range().begin](const Slice& slice) {
      if (slice.end >= begin && slice.thread->tid != 0) ++totals.ran[slice.thread];
    });
    // Listening for calls here sends every event through the merge, so it is done only where a call can be the answer.
    const bool has_filter = !setup.pass().selection.empty();
    const bool may_choose_call = !call_name_.empty() || (has_filter && !wants_lifetime_ && events_.from.empty());
    if (may_choose_call) state_->on_syscall(setup, [this, &totals](const Syscall& call) { add_call(call, totals); });
  }

  void finish(const Totals& totals, Results& results) const {
    const bool is_recorded = state_->may_have(Fact::context_switch) && state_->may_have(Fact::wakeup);
    const auto subject = is_recorded ? choose(totals) : std::nullopt;
    auto paths = subject ? critical_paths(*state_, {&subject->question, 1}) : std::vector<CriticalPath>{};
    for (CriticalPath& path : paths) {
      add_stacks(*state_, path, results);
      use_later_names(*state_, path);
    }
    write_causes(results, paths);
    add_path_table(results, "path", paths, false).title = "The critical path";
    all_need(results, is_recorded,
             "sched_switch and sched_waking, and best also system calls, interrupts and block_rq events");
    drop_lone_host(*state_, results);

    if (subject) {
      results.findings.push_back(finding(*subject, paths.front()));
    } else if (is_recorded) {
      results.notes.push_back(what_is_missing(totals));
    }
  }

 private:
  static void add_span(const Span& span, std::optional<Span>& slowest) {
    const bool is_slowest = !slowest || span.end - span.begin > slowest->end - slowest->begin;
    if (is_slowest && span.machine != nullptr && span.tid != 0) slowest = span;
  }

  void add_call(const Syscall& call, Totals& totals) const {
    if (!call_name_.empty()) ++totals.call_counts[call.name];
    if (call_name_.empty() ? !call.slept : call.name->text == call_name_) totals.calls.add(call);
  }

  /// Those that the filter selects, and that lived in the range. Throws `UsageError` if there is none.
  [[nodiscard]] std::vector<const Thread*> selected_threads(const Totals& totals) const {
    std::map<std::uint32_t, const Thread*> by_index;
    for (const auto& [thread, slices] : totals.ran.entries()) by_index[thread->index] = thread;
    std::vector<std::string> others;
    const bool is_number = asked_for_.find_first_not_of("0123456789") == std::string::npos;
    for (const Machine* machine : state_->machines()) {
      for (const Thread* thread : state_->threads(*machine)) {
        if (state_->status(*thread) != Status::dead && state_->is_selected(std::nullopt, thread))
          by_index[thread->index] = thread;
        others.push_back(is_number ? std::to_string(thread->tid) : thread->comm);
      }
    }
    if (by_index.empty())
      throw UsageError{fmt::format("no such thread lives in this range{}", suggestion(asked_for_, others))};
    std::vector<const Thread*> threads;
    for (const auto& [index, thread] : by_index) threads.push_back(thread);
    // A child bears its parent's name until it gets its own, and is not meant by that.
    const auto is_renamed = [this](const Thread* thread) { return !state_->is_selected(std::nullopt, thread); };
    if (!std::ranges::all_of(threads, is_renamed)) std::erase_if(threads, is_renamed);
    return threads;
  }

  /// Whether the filter would select the thread under any tid and name, as `--pid` does.
  [[nodiscard]] bool is_selected_by_process(Thread thread) const {
    thread.tid = -1;
    thread.comm.clear();
    return state_->is_selected(std::nullopt, &thread);
  }

  [[noreturn]] void ask_for_one_of(std::span<const Thread* const> threads) const {
    constexpr std::size_t most_listed = 20;
    std::vector<std::string> names;
    for (const Thread* thread : threads.first(std::min(threads.size(), most_listed)))
      names.push_back(label_of(*thread) + on_host(*state_, *thread->machine));
    throw UsageError{fmt::format("{} threads match: {}{}; choose one with --tid", threads.size(),
                                 fmt::join(names, ", "), threads.size() > most_listed ? ", and more" : "")};
  }

  [[nodiscard]] Subject whole_range_of(const Thread& thread) const {
    TimeRange range = state_->covered(*thread.machine);
    if (wants_lifetime_ || !has_range_) range.begin = std::max(range.begin, thread.born);
    return {{&thread, range}};
  }

  [[nodiscard]] std::optional<Subject> slowest_span(const Totals& totals) const {
    const std::optional<Span>& slowest = *totals.slowest_span;
    if (!slowest) return std::nullopt;
    const Thread* const thread = state_->thread_at(*slowest->machine, slowest->tid.value_or(0), slowest->begin);
    if (thread == nullptr) return std::nullopt;
    return Subject{{thread, {slowest->begin, slowest->end}}, slowest->label()};
  }

  static std::optional<Subject> slowest_call(const Totals& totals) {
    if (totals.calls.cases().empty()) return std::nullopt;
    const Syscall& call = totals.calls.cases().front();
    return Subject{{call.thread, {call.begin, call.end}}, "The slowest " + call.name->text};
  }

  [[nodiscard]] std::optional<Subject> longest_wait(const Totals& totals) const {
    Longest<Wait> all = totals.waits;
    for (const Machine* machine : state_->machines()) {
      for (const Wait& wait : state_->unfinished_waits(*machine)) all.add(wait);
    }
    if (all.cases().empty()) return std::nullopt;
    const Wait& wait = all.cases().front();
    const bool has_ended = !totals.waits.cases().empty() && totals.waits.cases().front().begin == wait.begin &&
                           totals.waits.cases().front().thread == wait.thread;
    const std::string name = wait.is_preemption ? "The longest preemption" : "The longest wait for a CPU";
    return Subject{{wait.thread, {wait.begin, wait.end}}, has_ended ? name : name + ", which goes on at the end,"};
  }

  /// Of all threads, it is what `stats` leads with. Of chosen ones, it is the longest of any kind.
  [[nodiscard]] std::optional<Subject> worst_stall(const Totals& totals) const {
    std::optional<Subject> inversion;
    for (const Inversion& one : inversions_.worst(totals.suspects, 1)) {
      if (one.is_notable() || state_->has_selection()) {
        inversion = {{one.thread, one.sleep},
                     one.is_on_futex ? "A priority inversion" : "A priority inversion, perhaps not on a lock,"};
      }
    }
    if (inversion && !state_->has_selection()) return inversion;
    return std::ranges::max({longest_wait(totals), inversion, slowest_call(totals)}, {},
                            [](const auto& stall) { return stall ? stall->length() : Time::min(); });
  }

  [[nodiscard]] std::optional<Subject> choose(const Totals& totals) const {
    const auto threads = state_->has_selection() ? selected_threads(totals) : std::vector<const Thread*>{};
    if (!call_name_.empty()) return slowest_call(totals);
    if (!events_.from.empty()) return slowest_span(totals);
    if (threads.size() == 1 && (has_range_ || wants_lifetime_)) return whole_range_of(*threads.front());
    if (wants_lifetime_) ask_for_one_of(threads);
    if (auto span = slowest_span(totals)) return span;
    if (threads.size() > 1 && !is_selected_by_process(*threads.front())) ask_for_one_of(threads);
    if (auto stall = worst_stall(totals)) return stall;
    return threads.size() == 1 ? std::optional{whole_range_of(*threads.front())} : std::nullopt;
  }

  [[nodiscard]] std::string finding(const Subject& subject, const CriticalPath& path) const {
    const Thread& thread = *path.links.front().thread;
    // A path ends where its thread does.
    const std::string length =
        format_duration(path.steps.empty() ? Time{} : path.steps.back().end - path.steps.front().begin);
    const std::string opening = subject.name.empty() ? fmt::format("In these {} of {}", length, label_of(thread))
                                                     : fmt::format("{} took {}", subject.name, length);
    const std::string holder = describe_holder(*state_, path);
    return fmt::format("{}{}: {}.{}", opening, on_host(*state_, *thread.machine), path.explanation(),
                       holder.empty() ? "" : " " + holder);
  }

  [[nodiscard]] std::string what_is_missing(const Totals& totals) const {
    if (!events_.from.empty()) return "No span of a known thread ends in this range.";
    if (call_name_.empty())
      return "No span or wait ends in this range. Name a thread and a range, with --tid or --comm and --begin or "
             "--end.";
    if (!state_->may_have(Fact::syscall_exit)) return fmt::format("For --call, record {}.", syscall_events);
    std::vector<std::string> names;
    for (const auto& [name, count] : totals.call_counts.entries()) names.push_back(name->text);
    return fmt::format("No call named \"{}\" ends in this range{}", call_name_, suggestion(call_name_, names));
  }

  static void write_causes(Results& results, std::span<const CriticalPath> paths) {
    auto table = results.table("causes", host_column(), tid_column(), comm_column(), key<std::string_view>("activity"),
                               key<std::string>("detail"), local<std::optional<std::int64_t>>("blame_tid"),
                               key<std::string>("blame_comm"), sum<Time>("total_ns"));
    table.title("Causes").order_by({"-total_ns", "tid"});
    std::vector<std::string> stacks;
    for (const CriticalPath& path : paths) {
      for (const auto& [step, total] : path.causes()) {
        if (path.has_stacks) stacks.push_back(heaviest_stack(path, {step, total}));
        const Thread* const blame = step->blame;
        table.add(step->thread->machine->host, step->thread->tid, step->thread->comm, to_string(step->activity),
                  step->detail, blame != nullptr ? std::optional{blame->tid} : std::nullopt,
                  blame != nullptr ? blame->comm : "", total);
      }
    }
    if (!stacks.empty()) append_column(results, local<std::string>("stack"), stacks);
  }

  const State* state_;
  bool has_range_;
  std::string asked_for_;
  std::string call_name_;
  bool wants_lifetime_;
  SpanEvents events_;
  InversionSearch inversions_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_why(Registry& registry) {
  registry.add_mergeable<kernel::Why>(
      "why", "The critical path of the filter's thread in the range, or else of the slowest span or the worst stall");
}
