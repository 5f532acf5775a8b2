#pragma once

#include "hooks/kernel/causes/path_walker.hpp"

namespace tracebraid::kernel {

/// Makes a `CriticalPath` from steps as they come. It adds them up exactly, and keeps a limited number.
class PathBuilder {
 public:
  explicit PathBuilder(const PathQuestion& question);

  void add(const FoundStep& step);
  std::size_t link_to(const Thread& thread, std::size_t waiter);
  /// If the path's thread has ended, the time after that is left out.
  CriticalPath finish(bool has_ended) &&;

 private:
  struct Total {
    FoundStep longest;
    Time time{};
  };
  /// One step, or several short ones in a row.
  struct Stretch {
    Time begin{}, end{};
    std::size_t total = 0;  ///< The place of its first step's kind in `totals_`.
    std::size_t link = 0;
    Time asleep_since = latest;
    std::uint64_t count = 1;
    absl::flat_hash_map<std::size_t, Time> shares{};  ///< By place in `totals_`, if there are several steps.
  };

  void keep(const FoundStep& step);
  void append(Stretch stretch);
  void make_room();
  [[nodiscard]] Step step_of(const Stretch& stretch) const;

  std::size_t most_steps_;
  std::optional<FoundStep> last_;  ///< The next one may be more of the same.
  std::vector<Stretch> stretches_;
  Time shortest_{};  ///< Neighbours that are both shorter than this are merged.
  std::vector<Total> totals_;
  absl::flat_hash_map<StepKind, std::size_t> total_places_;
  std::vector<CriticalPath::Link> links_;
  absl::flat_hash_map<std::pair<const Thread*, std::size_t>, std::size_t> link_places_;
};

}  // namespace tracebraid::kernel
