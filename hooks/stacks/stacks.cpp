#include <algorithm>
#include <iterator>
#include <tracebraid/stacks.hpp>

namespace tracebraid {
namespace {

// The high half of an id is the index of its trace, and the low half is the id that the trace's source gave.
constexpr unsigned own_id_bits = 32;

std::size_t trace_of_stack(StackId stack) { return static_cast<std::uint64_t>(stack) >> own_id_bits; }
StackId own_id(StackId stack) { return StackId{static_cast<std::uint32_t>(stack)}; }

}  // namespace

Stacks::Stacks(TraceSet traces) : traces_{std::move(traces)}, samplers_(traces_.traces().size()) {}

std::optional<StackKind> Stacks::kind_of(const EventType& type) {
  return type.trace->stacks ? type.trace->stacks->kind_of(type) : std::nullopt;
}

std::vector<const EventType*> Stacks::types() const {
  std::vector<const EventType*> types;
  std::ranges::copy_if(traces_.types(), std::back_inserter(types),
                       [](const EventType* type) { return kind_of(*type).has_value(); });
  return types;
}

std::vector<const EventType*> Stacks::sample_types() const {
  std::vector<const EventType*> samples;
  std::ranges::copy_if(traces_.types(), std::back_inserter(samples), [](const EventType* type) {
    const auto& source = type->trace->stacks;
    return source && source->has_samples() && source->kind_of(*type).value_or(StackKind{}).is_sample;
  });
  return samples;
}

Sample Stacks::describe(const Event& event) {
  const auto& source = event.tracefile().trace->stacks;
  return source ? source->describe(event) : Sample{};
}

Sample Stacks::sample(const Event& event) {
  const Trace& trace = *event.tracefile().trace;
  auto& sampler = samplers_[trace.index];
  if (!sampler && trace.stacks) sampler = trace.stacks->sampler(traces_, trace);
  Sample sample = sampler ? sampler->sample(event) : Sample{};
  if (sample.stack != StackId::none)
    sample.stack = StackId{std::uint64_t{trace.index} << own_id_bits | static_cast<std::uint64_t>(sample.stack)};
  return sample;
}

std::vector<const Frame*> Stacks::frames(StackId stack) const {
  if (stack == StackId::none) return {};
  return traces_.traces()[trace_of_stack(stack)].stacks->frames(own_id(stack));
}

void Stacks::add_notes(std::span<const StackCount> used, Results& results) const {
  std::vector<std::vector<StackCount>> by_trace(traces_.traces().size());
  for (const auto& [stack, count] : used) {
    if (stack != StackId::none) by_trace[trace_of_stack(stack)].push_back({own_id(stack), count});
  }
  for (const Trace& trace : traces_.traces()) {
    if (by_trace[trace.index].empty()) continue;
    for (std::string& note : trace.stacks->notes(by_trace[trace.index])) {
      if (std::ranges::count(results.notes, note) == 0) results.notes.push_back(std::move(note));
    }
  }
}

}  // namespace tracebraid
