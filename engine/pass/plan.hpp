#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/merge/block_merger.hpp"
#include "engine/pass/pass_hooks.hpp"

namespace tracebraid {

/// How a pass runs, as follows from what its hooks ask for. The stages act on it, and `explain` prints it.
///
/// A mergeable hook that needs no state gets blocks, as they are decoded. One that does gets merged windows, on any
/// worker that has a replica of the state. Ordered hooks get all windows, one at a time.
struct Plan {
  enum class Stage : std::uint8_t { blocks, replicas, ordered };
  enum class TypeVerdict : std::uint8_t { rejected, accepted, tested };

  unsigned threads = 1;
  std::size_t workers = 0;           ///< Instances of the mergeable hooks. None if those run with the ordered ones.
  std::size_t replicas = 0;          ///< How many of the workers get windows.
  Stage selects_in = Stage::blocks;  ///< The first that can tell which events count.

  TimeRange range;
  bool reads_from_start = false;  ///< Some hook needs what lies before the range.
  std::vector<const Tracefile*> tracefiles;
  std::vector<BlockRange> blocks;  ///< Those that must be read, by rank.
  bool follows_gaps = false;
  Time gaps_begin = earliest;  ///< For a live source, gaps count from where the pass takes up the stream.
  bool has_scans = false;

  std::vector<TypeVerdict> verdicts;  ///< By type: what the filters that need no order make of it.
  /// By type: a filter may select its events, or some hook takes them all the same. Empty if that holds for all.
  std::vector<std::uint8_t> matters;
  bool hides_some = false;           ///< Of the events that matter, a filter may reject some as they are decoded.
  std::vector<std::uint8_t> merged;  ///< By route: its events go through the merge, whether or not a scan picks them.
  bool merges_all = true;            ///< That holds for all selected events.
  bool merges_none = true;
  /// Each merged event is one that the ordered hooks want; that the replicas want.
  bool ordered_hooks_want_all = true;
  bool replicas_want_all = true;

  /// Where a worker's hook gets its events.
  [[nodiscard]] Stage stage_of(const HookGroup::Instance& hook) const {
    return hook.needs_merged_stream || selects_in == Stage::replicas ? Stage::replicas : Stage::blocks;
  }
};

/// Why the mergeable hooks must run with the ordered ones, as the end of a sentence. Empty if they need not.
std::string why_all_run_in_order(const Pass& pass, const HookGroup& ordered, const HookGroup& worker);

/// With one worker nothing advances, so a pass that `is_measured` gets a second, to measure that on.
Plan make_plan(const PassHooks& hooks, bool is_measured);

}  // namespace tracebraid
