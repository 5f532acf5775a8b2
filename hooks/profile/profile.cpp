#include <fmt/format.h>

#include <algorithm>
#include <tracebraid/pass.hpp>

#include "hooks/add_hooks.hpp"
#include "hooks/profile/function_table.hpp"
#include "hooks/profile/off_cpu.hpp"

namespace tracebraid {
namespace hooks {
namespace {

constexpr std::string_view profile_summary = "Each function's own and total weight in the samples, or off a CPU";

class Profiler {
 public:
  /// The events of one name. Weights of two kinds are never added.
  struct Kind {
    std::string event;
    std::string unit;

    bool operator==(const Kind&) const = default;
  };
  struct Totals {
    std::vector<StackWeights> by_kind;
    InOrder<OffCpuWeights> switches;
  };

  Profiler(const Setup& setup, Profile* kept, const ThreadTimes* within)
      : kept_{kept},
        within_{within},
        stacks_{setup.traces()},
        is_off_cpu_{setup.option<bool>("off-cpu", false, "Weigh the stacks in which threads left a CPU")} {
    // A tracepoint's stacks are no profile, unless the user has chosen events by name.
    types_ = setup.pass().selection.events.empty() ? stacks_.sample_types() : stacks_.types();
    std::erase_if(types_, [this](const EventType* type) { return Stacks::kind_of(*type)->is_off_cpu != is_off_cpu_; });
    kind_of_type_.resize(setup.traces().types().size());
    for (const EventType* type : types_) {
      const Kind kind{is_off_cpu_ ? std::string{Profile::off_cpu_event} : type->name, Stacks::kind_of(*type)->unit};
      const auto known = std::ranges::find(kinds_, kind);
      kind_of_type_[type->index] = known - kinds_.begin();
      if (known == kinds_.end()) kinds_.push_back(kind);
    }
  }

  void subscribe(Setup& setup, Totals& totals) const {
    if (is_off_cpu_) totals.switches.emplace(setup, setup.require<kernel::State>(kernel::Follow::threads), within_);
    if (uses_switches(totals)) return;
    totals.by_kind.resize(kinds_.size());
    setup.subscribe(types_).call([this, &totals, &stacks = setup.keep<Stacks>(setup.traces())](const Event& event) {
      if (within_ != nullptr && !is_within(event)) return;
      const Sample sample = stacks.sample(event);
      totals.by_kind[kind_of_type_[event.type_index()]].add(sample.stack, sample.comm, sample.weight);
    });
  }

  void finish(Totals& totals, Results& results) const {
    Profile profile = uses_switches(totals) ? from_switches(totals, results) : from_samples(totals, results);
    const std::string_view needs = is_off_cpu_
                                       ? "sched_switch with call stacks: perf record -a -g -e sched:sched_switch"
                                       : "samples with call stacks: perf record -g";
    write_functions(profile, uses_switches(totals) || !kinds_.empty() ? "" : needs, results);
    if (kept_ != nullptr) *kept_ = std::move(profile);
  }

 private:
  [[nodiscard]] bool uses_switches(const Totals& totals) const { return is_off_cpu_ && totals.switches->has_stacks(); }

  [[nodiscard]] bool is_within(const Event& event) const {
    const auto tid = Stacks::describe(event).tid;
    return tid && !within_->touching(event.tracefile().trace->host, *tid, {event.time(), event.time()}).empty();
  }

  Profile from_switches(Totals& totals, Results& results) const {
    return named({std::string{Profile::off_cpu_event}, "ns"}, totals.switches->finish(results), results);
  }

  /// Of several kinds it takes the first that has samples, as the recording lists them.
  Profile from_samples(const Totals& totals, Results& results) const {
    if (kinds_.empty()) return {};
    std::vector<std::string_view> others;
    const Kind* chosen = nullptr;
    for (const Kind& kind : kinds_) {
      if (totals.by_kind[&kind - kinds_.data()].empty()) continue;
      if (chosen != nullptr) others.push_back(kind.event);
      if (chosen == nullptr) chosen = &kind;
    }
    if (chosen == nullptr) chosen = &kinds_.front();
    if (!others.empty()) {
      results.notes.push_back(fmt::format("The profile is that of {}. For that of {}, choose it with --event.",
                                          chosen->event, fmt::join(others, " or ")));
    }
    return named(*chosen, totals.by_kind[chosen - kinds_.data()], results);
  }

  Profile named(const Kind& kind, const StackWeights& weights, Results& results) const {
    Profile profile = weights.named(stacks_, results);
    profile.event = kind.event;
    profile.unit = kind.unit;
    return profile;
  }

  Profile* kept_;
  const ThreadTimes* within_;
  Stacks stacks_;
  bool is_off_cpu_;
  std::vector<const EventType*> types_;
  std::vector<Kind> kinds_;
  std::vector<std::size_t> kind_of_type_;
};

void add_profiler(Registry& registry, Profile* kept, const ThreadTimes* within) {
  registry.add_mergeable<Profiler>("profile", std::string{profile_summary}, kept, within);
}

}  // namespace

void add_profile(Registry& registry) { add_profiler(registry, nullptr, nullptr); }

}  // namespace hooks

void keep_profile(Registry& registry, Profile& kept, const ThreadTimes* within) {
  if (registry.at("profile").yields_name) hooks::add_profiler(registry, &kept, within);
}

}  // namespace tracebraid
