#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/merge/block_merger.hpp"
#include "engine/pass/block_scans.hpp"
#include "engine/pass/dispatcher.hpp"

namespace tracebraid {

/// A pass's hooks, built, and what follows from their requests: which events matter, and which stage handles them.
///
/// A mergeable hook that needs no state gets blocks, as they are decoded. One that does gets merged windows, on any
/// worker. Ordered hooks get all windows, one at a time.
class Plan {
 public:
  /// The arguments must outlive the plan.
  Plan(const TraceSet& traces, const Registry& registry, const Pass& pass, unsigned workers, LiveStep* live = nullptr);

  [[nodiscard]] const TraceSet& traces() const { return *inputs_.traces; }
  [[nodiscard]] const Pass& pass() const { return *inputs_.pass; }
  [[nodiscard]] std::span<const Tracefile* const> tracefiles() const;
  /// The blocks that must be read, by rank: those of the pass's range, and earlier ones if a hook tracks state.
  [[nodiscard]] std::vector<BlockRange> needed_blocks() const;
  [[nodiscard]] bool listens_for_gaps() const;
  /// The time from which on gaps are delivered. For a live source that is where the pass takes up the stream.
  [[nodiscard]] Time gaps_begin() const;
  [[nodiscard]] bool has_scans() const { return !scans_.empty(); }

  /// The stage after decoding: filters a block's events, gives them to those of a worker's hooks that need no state,
  /// lets the state hooks scan them, and drops the events that later stages have no use for. Returns what it counted.
  Summary filter_block(Block& block, std::span<const Gap> gaps, unsigned worker) const;

  /// How many copies of the state there are to replay windows on: at most one for each worker.
  [[nodiscard]] std::size_t replica_count() const { return replicas_.size(); }
  [[nodiscard]] Dispatcher& replica(std::size_t index) const { return *replicas_[index]; }
  /// The last stage that runs in parallel. It renders the window, unless only the ordered stage can select.
  void render_early(MergedWindow& merged) const;
  /// The ordered stage. Returns false once the pass has been stopped.
  bool dispatch(MergedWindow& merged);

  /// Merges and finishes the hooks. `summary` is what `filter_block` counted.
  Results finish(const Summary& summary);

 private:
  enum class TypeVerdict : std::uint8_t { rejected, accepted, tested };

  struct Worker {
    std::unique_ptr<HookGroup> hooks;
    std::vector<Router> block_routers;  ///< One for each hook, so that each gets long runs of events.
  };

  void add_hooks(HookGroup& group, bool mergeable) const;
  void build(unsigned workers);
  void add_block_routers(Worker& worker) const;
  void decide_what_to_keep();
  void decide_what_matters();
  void check_options() const;
  [[nodiscard]] std::vector<HookGroup::Option> options() const;
  [[nodiscard]] std::vector<HookGroup*> first_groups() const;
  [[nodiscard]] bool passes(const Event& event) const;
  Summary mark(Block& block) const;
  void render(MergedWindow& merged) const;
  void end_stream(Time time);
  void collect(std::map<std::string, Results> by_hook, Results& results) const;

  PassInputs inputs_;
  TimeRange range_;
  std::unique_ptr<HookGroup> ordered_;
  std::vector<Worker> workers_;  ///< Empty if the mergeable hooks run with the ordered ones.
  std::unique_ptr<Dispatcher> ordered_dispatcher_;
  std::vector<std::unique_ptr<Dispatcher>> replicas_;
  std::vector<const HookGroup::Filter*> filters_;
  BlockScans scans_;

  bool selects_in_order_ = false;  ///< Only the ordered stage can tell which events count.
  bool selects_by_state_ = false;  ///< Only the replicas can.
  bool reads_from_start_ = false;
  std::vector<std::uint8_t> kept_;     ///< By route.
  std::vector<TypeVerdict> verdicts_;  ///< By type.
  /// By type: a filter may select its events, or some hook takes them all the same. Empty if that holds for all.
  std::vector<std::uint8_t> matters_;
  bool hides_some_ = false;  ///< Of the events that matter, a filter may reject some as they are decoded.
  bool keeps_all_ = true;
  bool keeps_none_ = true;
  bool keeps_hidden_ = false;

  Summary selected_;
  std::vector<Gap> delivered_gaps_;
};

}  // namespace tracebraid
