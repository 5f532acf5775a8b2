#include <algorithm>
#include <map>
#include <tracebraid/kernel/causes.hpp>
#include <tracebraid/profile.hpp>
#include <tracebraid/stacks.hpp>

// Stacks are looked up once the path is known, so only its own switches are unwound, and only its own stacks named.

namespace tracebraid::kernel {
namespace {

/// The scheduler's and the general ways to wait. They tell nothing about what a sleep is for.
bool is_scheduler_frame(const Frame* frame) {
  return std::ranges::any_of(
      std::array{"schedule", "sched_switch", "context_switch", "bit_wait", "wait_on_bit", "wait_for_common",
                 "wait_for_completion"},
      [frame](const char* part) { return frame->function.find(part) != std::string_view::npos; });
}

/// The libraries through which a program makes its system calls.
bool is_runtime_frame(const Frame* frame) {
  return std::ranges::any_of(std::array{"libc.so", "libc-", "libpthread", "libstdc++", "libc++", "ld-"},
                             [frame](const char* prefix) { return frame->module->name.starts_with(prefix); });
}

/// "do_nanosleep, called from flush_log": where in the kernel a thread sleeps, and where in its own code.
std::string place_of_sleep(std::span<const Frame* const> frames) {
  std::string in_kernel, in_program;
  for (const Frame* frame : frames) {
    if (!frame->is_named) continue;
    if (frame->module->is_kernel && !is_scheduler_frame(frame)) in_kernel = frame->function;
    if (!frame->module->is_kernel && !is_runtime_frame(frame)) in_program = frame->function;
  }
  return in_kernel + (in_kernel.empty() || in_program.empty() ? "" : ", called from ") + in_program;
}

/// What a step's time was spent on, as a thread's index, an activity and a detail.
auto kind_of_step(const Step& step) { return std::tuple{step.thread->index, step.activity, step.detail}; }

class PathStacks {
 public:
  PathStacks(const State& state, CriticalPath& path) : path_{&path}, samples_(path.steps.size()) {
    for (const Machine* machine : state.machines()) {
      for (const EventType& type : machine->trace->types) consider(type);
    }
    for (const Step& step : path.steps) want_switch_of(step);
    for (const CriticalPath::Total& total : path.totals) want_switch_of(total.longest);
  }

  /// One for the path's own time, and one for each earlier moment at which a thread of it fell asleep. They run side by
  /// side, and each writes only what belongs to its own time.
  std::vector<State::Replay> replays() {
    const TimeRange own{path_->steps.front().begin, path_->steps.back().end};
    std::vector<TimeRange> ranges{own};
    for (const auto& [moment, stack] : switches_) {
      if (moment.first < own.begin && moment.first != ranges.back().begin)
        ranges.push_back({moment.first, moment.first});
    }
    std::vector<State::Replay> all;
    for (const TimeRange& range : ranges) {
      auto listen = std::bind_front(&PathStacks::listen, this, range, &readers_.emplace_back(), range == own);
      all.push_back({.range = range, .listen = std::move(listen), .needs_order = false});
    }
    return all;
  }

  void finish(Results& results) {
    std::map<decltype(kind_of_step(Step{})), Weights> by_kind;
    for (std::size_t index = 0; index < samples_.size(); ++index) {
      Step& step = path_->steps[index];
      const Weights weights = step.asleep_since ? of_sleep(step) : of_run(samples_[index]);
      // Of stacks that weigh the same, the first by its text wins.
      const auto heaviest = std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; });
      if (heaviest != weights.end()) step.stack = heaviest->first.first;
      add_up(by_kind[step.activity == StepActivity::running ? kind_of_run(step) : kind_of_step(step)], weights);
    }
    for (std::size_t index = 0; index < path_->totals.size(); ++index) {
      const Step& longest = path_->totals[index].longest;
      const Weights& weights = by_kind[kind_of_step(longest)];
      // All its steps were merged with others, but the longest is still known.
      share_out(weights.empty() && longest.asleep_since ? of_sleep(longest) : weights, index);
    }
    readers_.front()->add_notes(used_, results);
  }

 private:
  using Weights = std::map<std::pair<std::string, std::string>, std::uint64_t>;  ///< By stack and function.
  using Samples = std::map<StackId, std::pair<std::uint64_t, std::uint64_t>>;    ///< A weight and a count of each.

  /// A merged step has a detail of its own.
  static auto kind_of_run(const Step& step) -> decltype(kind_of_step(step)) {
    return {step.thread->index, step.activity, ""};
  }

  /// Takes the first kind of sample on each machine, since two kinds cannot be added.
  void consider(const EventType& type) {
    const auto kind = Stacks::kind_of(type);
    if (!kind || kind->is_off_cpu) return;
    path_->has_stacks |= kind->has_chains || kind->is_sample;
    if (kind->is_sample && (sample_types_.empty() || sample_types_.back()->trace != type.trace))
      sample_types_.push_back(&type);
  }

  void want_switch_of(const Step& step) {
    if (step.asleep_since) switches_[{*step.asleep_since, step.thread->index}] = StackId::none;
  }

  void listen(TimeRange range, std::optional<Stacks>* reader, bool takes_samples, OrderedSetup& setup,
              const State& state) {
    Stacks& stacks = reader->emplace(setup.traces());
    state.on_switch(setup, [this, range, &stacks](const Event& event, const Switch& change) {
      if (change.previous == nullptr || !range.contains(event.time())) return;
      const auto wanted = switches_.find({event.time(), change.previous->index});
      if (wanted != switches_.end()) wanted->second = stacks.of(event);
    });
    if (takes_samples)
      setup.subscribe(sample_types_).call([this, &stacks](const Event& event) { add_sample(event, stacks); });
  }

  void add_sample(const Event& event, Stacks& stacks) {
    const std::vector<Step>& steps = path_->steps;
    auto step = std::ranges::upper_bound(steps, event.time(), {}, &Step::end);
    if (step == steps.end() || step->begin > event.time()) return;
    // A timer's sample is taken in an interrupt, and has the stack of what that interrupted.
    const Thread* const thread = step->thread;
    while (step != steps.begin() && step->activity == StepActivity::interrupted) --step;
    if (step->activity != StepActivity::running || step->thread != thread) return;
    if (event.tracefile().trace != thread->machine->trace || stacks.describe(event).tid != thread->tid) return;
    const Sample sample = stacks.sample(event);
    add_up(samples_[step - steps.begin()][sample.stack], {sample.weight, 1});
  }

  Weights::key_type texts_of(StackId stack, std::uint64_t count, bool is_sleep) {
    used_.push_back({stack, count});
    const std::vector<const Frame*> frames = readers_.front()->frames(stack);
    std::string folded;
    for (const Frame* frame : frames) append_folded(folded, frame->function);
    if (is_sleep) return {folded, place_of_sleep(frames)};
    return {folded, std::string{!frames.empty() && frames.back()->is_named ? frames.back()->function : ""}};
  }

  Weights of_sleep(const Step& step) {
    const StackId stack = switches_.at({*step.asleep_since, step.thread->index});
    if (stack == StackId::none) return {};
    return {{texts_of(stack, 1, true), (step.end - step.begin).count()}};
  }

  Weights of_run(const Samples& samples) {
    Weights weights;
    for (const auto& [stack, sums] : samples) weights[texts_of(stack, sums.second, false)] += sums.first;
    return weights;
  }

  /// A sleep's weights are its times. Samples only tell how the time of a run divides.
  void share_out(const Weights& weights, std::size_t place) {
    const CriticalPath::Total& total = path_->totals[place];
    double all = 0;
    for (const auto& [texts, weight] : weights) all += static_cast<double>(weight);
    const bool is_run = total.longest.activity == StepActivity::running;
    for (const auto& [texts, weight] : weights) {
      const Time time = is_run
                            ? std::chrono::round<Time>(total.time * (static_cast<double>(weight) / std::max(all, 1.0)))
                            : Time{weight};
      path_->stack_times.push_back({place, texts.first, texts.second, time});
    }
  }

  CriticalPath* path_;
  std::vector<const EventType*> sample_types_;
  std::deque<std::optional<Stacks>> readers_;                   ///< One for each replay.
  std::map<std::pair<Time, std::uint32_t>, StackId> switches_;  ///< By time and thread: those that begin its sleeps.
  std::vector<Samples> samples_;                                ///< By step.
  std::vector<StackCount> used_;
};

}  // namespace

void add_stacks(const State& state, CriticalPath& path, Results& results) {
  if (path.steps.empty()) return;
  PathStacks stacks{state, path};
  if (!path.has_stacks) return;
  state.replay(stacks.replays());
  stacks.finish(results);
}

}  // namespace tracebraid::kernel
