#pragma once

#include <memory>
#include <optional>
#include <span>
#include <tracebraid/results.hpp>
#include <tracebraid/stack_source.hpp>
#include <vector>

#pragma GCC visibility push(default)

namespace tracebraid {

/// The call stacks of events, in the same form for every tracer.
///
/// Each worker has its own, which is cheap to make. All agree on the ids, in every pass over the same
/// traces. Count by id during the pass, and ask for names after it:
///
///     auto& stacks = setup.keep<Stacks>(setup.traces());
///     setup.subscribe(stacks.sample_types()).call([&stacks, &weights](const Event& event) {
///       const Sample sample = stacks.sample(event);
///       weights[sample.stack] += sample.weight;
///     });
class Stacks {
 public:
  explicit Stacks(TraceSet traces);

  /// Nothing if no event of that type has a stack.
  [[nodiscard]] static std::optional<StackKind> kind_of(const EventType& type);
  /// The types whose events may have stacks: samples, and tracepoints that were recorded with them.
  [[nodiscard]] std::vector<const EventType*> types() const;
  /// Those of them that are `StackKind::is_sample`.
  [[nodiscard]] std::vector<const EventType*> sample_types() const;

  /// An event of any type, with the stack `StackId::none` if it has none. Where a tracer writes the stack as a record
  /// of its own after the event, as ftrace does, it is still the event that has it. A `sched_switch` has the stack of
  /// the thread that leaves. Throws `Error` past the limit on distinct stacks.
  Sample sample(const Event& event);
  StackId of(const Event& event) { return sample(event).stack; }
  /// Only its weight and its thread, which needs no unwinding. Any thread may call this.
  [[nodiscard]] static Sample describe(const Event& event);

  /// Outermost first, with inlined functions; empty for `StackId::none`. Any thread may call this.
  [[nodiscard]] std::vector<const Frame*> frames(StackId stack) const;

  /// Adds notes on the files that the names of these stacks lack, and on how many of them are cut short. The order of
  /// `used` does not matter, and a stack may repeat in it. A note that is there already is not added again.
  void add_notes(std::span<const StackCount> used, Results& results) const;

 private:
  TraceSet traces_;
  std::vector<std::unique_ptr<StackSource::Sampler>> samplers_;  ///< By trace, from first use.
};

}  // namespace tracebraid

#pragma GCC visibility pop
