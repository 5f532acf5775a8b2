#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tracebraid/kernel/causes.hpp>
#include <tracebraid/spans.hpp>
#include <utility>
#include <vector>

namespace tracebraid::kernel {

/// What lies behind the findings and the worst cases of a pass, for a hook that finishes later and shows it, as the
/// report does. All of a pass's hooks that have one of these share what it holds.
class FindingDetails {
 public:
  /// What a finding is about.
  struct Subject {
    std::string host;
    std::optional<std::int64_t> tid;
    TimeRange range;
  };
  struct Kept {
    std::vector<std::pair<std::string, Subject>> findings;
    std::vector<std::pair<PathQuestion, CriticalPath>> paths;
  };

  static Subject subject_of(const Span& span) {
    return {span.machine != nullptr ? span.machine->host : span.trace->host, span.tid, {span.begin, span.end}};
  }

  explicit FindingDetails(const Setup& setup)
      : kept_{setup.shared<std::optional<Kept>>([] { return std::make_shared<std::optional<Kept>>(); })} {}

  /// Nothing is kept unless some hook's constructor calls this. The answer is complete when that hook's `finish` runs,
  /// if it is mergeable and the last of the pass.
  [[nodiscard]] const Kept& keep() const { return *kept_ ? **kept_ : kept_->emplace(); }

  // These are for `finish`.

  /// Adds a finding to the results.
  void add_finding(Results& results, std::string finding, Subject subject) const {
    if (*kept_) (*kept_)->findings.emplace_back(finding, std::move(subject));
    results.findings.push_back(std::move(finding));
  }
  void add_finding(Results& results, std::string finding, const Thread& thread, TimeRange range) const {
    add_finding(results, std::move(finding), {thread.machine->host, thread.tid, range});
  }
  /// The same as `kernel::critical_paths`.
  [[nodiscard]] std::vector<CriticalPath> critical_paths(const State& state,
                                                         std::span<const PathQuestion> questions) const {
    std::vector<CriticalPath> paths = kernel::critical_paths(state, questions);
    for (std::size_t index = 0; *kept_ && index < paths.size(); ++index)
      (*kept_)->paths.emplace_back(questions[index], paths[index]);
    return paths;
  }

 private:
  std::shared_ptr<std::optional<Kept>> kept_;
};

}  // namespace tracebraid::kernel
