#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tracebraid/internal/state_hook.hpp>
#include <tracebraid/pass.hpp>
#include <typeindex>
#include <vector>

#include "engine/live/live_step.hpp"

namespace tracebraid {

/// What all hooks of one pass are built from. Its parts must outlive them.
struct PassInputs {
  const TraceSet* traces;
  const Registry* registry;
  const Pass* pass;
  LiveStep* live = nullptr;  ///< Null unless it is one interval of a live source.
  std::map<std::type_index, std::shared_ptr<void>> shared_objects{};
};

/// A pass's ordered hooks, or one worker's instances of the mergeable ones.
class HookGroup {
 public:
  struct Instance {
    /// What `Setup::add_up` was given.
    struct Member {
      void* address;
      void (*add)(void* into, const void* from);
    };

    std::string name;
    const std::type_info* type = nullptr;
    bool is_mergeable = false;
    const HookEntry* entry = nullptr;  ///< Null unless the pass names it.
    std::unique_ptr<Hook> hook{};
    bool needs_merged_stream = false;  ///< It follows or requires state, or has ordered output.
    bool has_side_effects = false;     ///< It filters or has ordered output, so it may well have nothing to merge.
    bool may_stop = false;
    std::vector<Member> members{};
    std::vector<std::shared_ptr<void>> kept{};  ///< What `Setup::keep` has made.
  };
  struct Subscribed {
    const Instance* owner;
    Priority priority;
    bool unfiltered;
    bool only_picked;
    std::vector<const EventType*> types;
    detail::Callback callback;
    bool is_state = false;
    mutable bool was_called = false;
  };
  struct GapListener {
    const Instance* owner;
    std::function<void(const Gap&)> function;
  };
  struct Filter {
    const Instance* owner;
    std::vector<Verdict> verdicts;  ///< By type index.
  };
  struct Output {
    const Instance* owner;
    std::unique_ptr<detail::Output> chunks;
    std::function<void()> flush;
  };
  struct Giver {
    const Instance* owner;
    std::type_index type;
    std::function<std::shared_ptr<const void>()> give;
  };
  struct Option {
    std::string hook;
    HookDescription::Option description;
    std::string value;
  };

  /// What the hooks asked for while they were built.
  struct Requests {
    std::vector<Subscribed> subscriptions;
    std::vector<GapListener> gap_listeners;
    std::vector<Option> options;
    std::vector<Filter> filters;
    std::vector<Output> outputs;
    std::vector<Giver> givers;
    std::vector<std::string> notes;  ///< On names that a live source has not brought so far.
    std::shared_ptr<bool> stop;      ///< Null unless a hook may end the pass.
  };

  HookGroup(PassInputs& inputs, bool is_ordered) : inputs_{&inputs}, is_ordered_{is_ordered} {}
  HookGroup(const HookGroup&) = delete;
  HookGroup& operator=(const HookGroup&) = delete;
  ~HookGroup();

  /// Builds a hook that the pass names, unless another has already required it.
  void add(const HookEntry& entry);
  /// Lets the state hooks subscribe. Call it once all hooks are added.
  void connect();
  void start();
  /// `other` must hold the same mergeable hooks.
  void merge(const HookGroup& other);
  /// A note for each user's hook that got events from some subscriptions and none from another. Call it after `merge`.
  [[nodiscard]] std::vector<std::string> notes_on_late_begin() const;
  /// The results of each hook that the pass names, by name. Of the others only the notes remain.
  void finish(std::map<std::string, Results>& by_hook, const Results& common);

  /// Collects what the hooks leave to the next interval of a live source. Call it after `finish`.
  void hand_over(LiveStep& step) const;

  [[nodiscard]] Requests& requests() { return requests_; }
  [[nodiscard]] const Requests& requests() const { return requests_; }
  [[nodiscard]] std::span<const std::unique_ptr<Instance>> instances() const { return instances_; }
  /// Those that follow any event.
  [[nodiscard]] std::span<StateHook* const> state_hooks() const { return state_hooks_; }
  /// Whether any hook requires state. This is known before `connect`.
  [[nodiscard]] bool has_state() const;
  /// Whether a filter has to see the events in order.
  [[nodiscard]] bool filters_in_order() const;

 private:
  friend class detail::HookContext;

  Instance& build(Instance instance, const std::function<std::unique_ptr<Hook>(OrderedSetup&)>& make);
  Instance& require(const std::type_info& type, std::unique_ptr<Hook> (*make)(OrderedSetup&));

  PassInputs* inputs_;
  bool is_ordered_;
  std::vector<std::unique_ptr<Instance>> instances_;  ///< A required hook stands before those that require it.
  std::vector<const std::type_info*> under_construction_;
  std::vector<StateHook*> state_hooks_;
  Requests requests_;
};

/// What a `Setup` speaks to: one hook's place in its group.
class detail::HookContext {
 public:
  HookContext(HookGroup& group, HookGroup::Instance& instance) : group_{&group}, instance_{&instance} {}

  [[nodiscard]] HookGroup::Instance& instance() const { return *instance_; }
  [[nodiscard]] const std::string& name() const { return instance_->name; }
  [[nodiscard]] bool is_ordered() const { return group_->is_ordered_; }
  [[nodiscard]] PassInputs& inputs() const { return *group_->inputs_; }
  [[nodiscard]] HookGroup::Requests& requests() const { return group_->requests_; }
  Hook& require(const std::type_info& type, std::unique_ptr<Hook> (*make)(OrderedSetup&)) const {
    const HookGroup::Instance& required = group_->require(type, make);
    instance_->needs_merged_stream |= required.needs_merged_stream;
    return *required.hook;
  }

 private:
  HookGroup* group_;
  HookGroup::Instance* instance_;
};

inline TimeRange range_of(const Pass& pass) {
  return {std::max(pass.begin.value_or(earliest), pass.resume.value_or(earliest)), pass.end.value_or(latest)};
}

}  // namespace tracebraid
