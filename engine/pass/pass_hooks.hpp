#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/hooks/hook_group.hpp"

namespace tracebraid {

/// All instances of a pass's hooks, from their making to their results.
class PassHooks {
 public:
  /// Builds the ordered hooks and one worker's mergeable ones, which is enough for a plan. The inputs' parts must
  /// outlive it.
  explicit PassHooks(PassInputs inputs);

  /// Builds the other workers' hooks, and starts all.
  void start(std::size_t workers);
  /// Adds all workers' totals to the first's.
  void add_up();
  /// Has each hook add its tables, findings and notes to what the pass has counted.
  void finish(Results& results);

  [[nodiscard]] const TraceSet& traces() const { return *inputs_.traces; }
  [[nodiscard]] const Pass& pass() const { return *inputs_.pass; }
  [[nodiscard]] bool is_live_interval() const { return inputs_.live != nullptr; }
  [[nodiscard]] HookGroup& ordered() const { return *ordered_; }
  /// None if the mergeable hooks run with the ordered ones. `why_in_order` then says why.
  [[nodiscard]] std::span<const std::unique_ptr<HookGroup>> workers() const { return workers_; }
  [[nodiscard]] const std::string& why_in_order() const { return why_in_order_; }
  /// One instance of every hook.
  [[nodiscard]] std::vector<HookGroup*> first_groups() const;
  [[nodiscard]] std::vector<const HookGroup::Filter*> filters() const;

 private:
  void add_hooks(HookGroup& group, bool mergeable) const;
  void add_worker();
  void check_options() const;
  [[nodiscard]] std::map<std::string, std::string> option_values() const;
  void add_notes(Results& results) const;
  void add_settings(Results& results) const;

  PassInputs inputs_;
  std::vector<const HookEntry*> entries_;
  std::unique_ptr<HookGroup> ordered_;
  std::vector<std::unique_ptr<HookGroup>> workers_;
  std::string why_in_order_;
};

}  // namespace tracebraid
