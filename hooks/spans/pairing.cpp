#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tracebraid/losses.hpp>
#include <tracebraid/text.hpp>

#include "hooks/spans/mark.hpp"

namespace tracebraid {
namespace {

using spans::Mark;

/// Far more than any program has in flight. Beyond it, ends are not being recorded, and the older half is given up.
constexpr std::size_t most_open_spans = 200'000;

std::optional<std::int64_t> if_known(std::int64_t id) { return id == Mark::unknown ? std::nullopt : std::optional{id}; }

/// The spans of one trace that have begun.
struct OpenSpans {
  struct Open {
    Mark::Fixed first;
    std::string name, key, comm;
    Time nested{};
  };
  /// What a span's two marks have in common. Spans that are alike in this nest.
  using Identity = std::tuple<Mark::Source, std::int64_t, std::string>;

  absl::flat_hash_map<Identity, std::vector<Open>> stacks;
  std::size_t count = 0;
  Losses losses;
  /// The same for the kernel's trace, on which a mark depends that does not name its thread.
  Losses kernel_losses;
  absl::flat_hash_map<std::uint64_t, std::string> function_names;
};

/// What one interval of a live source leaves to the next, by the path of each trace.
using OpenSpansByPath = std::map<std::filesystem::path, OpenSpans>;

}  // namespace

struct SpanPairing::Impl {
  TraceSet traces;
  Time begin;
  std::function<void(const Span&)> on_span;
  std::vector<OpenSpans> by_trace{};
  std::vector<const Trace*> kernels{};  ///< By trace.
  bool has_events = false;
  bool makes_periods = false;
  bool goes_on = false;  ///< In a later interval of a live source.
  std::uint64_t unfinished = 0;
  std::uint64_t touching_losses = 0;
  std::uint64_t without_thread = 0;
  Span span{};

  void add(const Mark& mark) {
    const Mark::Fixed& fixed = mark.fixed;
    if (fixed.kind == Mark::Kind::gap) return lose(fixed);
    OpenSpans& open = by_trace[fixed.trace];
    if (traces.traces()[fixed.trace].coverage.sampled) return;
    const bool needs_kernel = !fixed.has_own_tid && !fixed.pairs_by_key;
    if (open.losses.may_hide(fixed.time) || (needs_kernel && open.kernel_losses.may_hide(fixed.time))) {
      touching_losses += static_cast<std::uint64_t>(fixed.kind != Mark::Kind::end);
    } else if (fixed.owner == Mark::unknown && !fixed.pairs_by_key) {
      ++without_thread;
    } else {
      OpenSpans::Identity identity{fixed.source, fixed.owner,
                                   fixed.pairs_by_key ? std::string{mark.scope}.append("|").append(mark.key) : ""};
      if (fixed.kind != Mark::Kind::begin) end(open, identity, fixed);
      if (fixed.kind == Mark::Kind::end) return;
      open.stacks[std::move(identity)].push_back(
          {fixed, std::string{mark.name}, std::string{mark.key}, std::string{mark.comm}});
      if (++open.count > most_open_spans) give_up_older_half(open);
    }
  }

  void end(OpenSpans& open, const OpenSpans::Identity& identity, const Mark::Fixed& last) {
    const auto found = open.stacks.find(identity);
    if (found == open.stacks.end()) return;
    auto& stack = found->second;
    // A function that is left by an exception or a long jump has no exit. Such are few, so the search is bounded.
    constexpr std::ptrdiff_t most_skipped = 256;
    const auto limit = stack.rbegin() + std::min(std::ssize(stack), most_skipped);
    if (last.pairs_by_key) {
      // Two threads can be at work under one key, as in one callback.
      auto first = std::find_if(stack.rbegin(), limit,
                                [&last](const OpenSpans::Open& one) { return one.first.tid == last.tid; });
      if (first == limit) first = stack.rbegin();
      report(open, *first, last);
      --open.count;
      stack.erase(std::next(first).base());
      // A thread comes back, and a key seldom does.
      if (stack.empty()) open.stacks.erase(found);
      return;
    }
    const auto first = std::find_if(stack.rbegin(), limit, [&last](const OpenSpans::Open& one) {
      return last.function == 0 || one.first.function == last.function;
    });
    if (first == limit) return;
    // What was nested in a function without an exit was nested in this one too.
    for (auto inner = stack.rbegin(); inner != first; ++inner) first->nested += inner->nested;
    report(open, *first, last);
    if (const auto outer = std::next(first); outer != stack.rend())
      outer->nested += std::max(Time{}, last.time - first->first.time);
    const auto skipped = static_cast<std::size_t>(first - stack.rbegin());
    unfinished += skipped;
    open.count -= skipped + 1;
    stack.resize(stack.size() - skipped - 1);
    // A program may have a track for each request.
    if (stack.empty() && last.source == Mark::Source::track) open.stacks.erase(found);
  }

  void report(OpenSpans& open, const OpenSpans::Open& one, const Mark::Fixed& last) {
    const Mark::Fixed& first = one.first;
    const Trace& trace = traces.traces()[first.trace];
    if (!first.is_selected || last.time < begin || last.time < first.time) return;
    // On a CPU that is not recorded, it may have ended, and another begun.
    if (trace.coverage.some_cpus && first.cpu != last.cpu) return;
    span.name = first.source == Mark::Source::function && one.name.empty() ? function_name(open, trace, first.function)
                                                                           : one.name;
    span.key = one.key;
    span.begin = first.time;
    span.end = last.time;
    span.nested = std::min(one.nested, span.end - span.begin);
    span.trace = &trace;
    span.machine = first.machine;
    span.tid = if_known(first.tid);
    span.pid = if_known(first.pid);
    span.comm = one.comm;
    span.cpu = first.cpu == Mark::unknown ? std::nullopt : std::optional{static_cast<unsigned>(first.cpu)};
    on_span(span);
  }

  static const std::string& function_name(OpenSpans& open, const Trace& trace, std::uint64_t address) {
    const auto [entry, is_new] = open.function_names.try_emplace(address);
    if (!is_new) return entry->second;
    const auto symbol = trace.symbols ? trace.symbols->find(address) : std::nullopt;
    return entry->second = symbol ? std::string{symbol->name} : fmt::format("{:#x}", address);
  }

  void lose(const Mark::Fixed& gap) {
    const auto drop = [this](OpenSpans& open, const auto& touches) { touching_losses += remove_if(open, touches); };
    OpenSpans& own = by_trace[gap.trace];
    own.losses.add(gap.time, gap.gap_end);
    drop(own, [](const Mark::Fixed& /*first*/) { return true; });
    for (std::size_t trace = 0; trace < by_trace.size(); ++trace) {
      if (kernels[trace] != &traces.traces()[gap.trace]) continue;
      by_trace[trace].kernel_losses.add(gap.time, gap.gap_end);
      drop(by_trace[trace], [](const Mark::Fixed& first) { return !first.has_own_tid && !first.pairs_by_key; });
    }
  }

  void give_up_older_half(OpenSpans& open) {
    std::vector<Time> begins;
    for (const auto& [identity, stack] : open.stacks) {
      for (const OpenSpans::Open& one : stack) begins.push_back(one.first.time);
    }
    const auto middle = begins.begin() + (std::ssize(begins) / 2);
    std::ranges::nth_element(begins, middle);
    unfinished += remove_if(open, [&middle](const Mark::Fixed& first) { return first.time <= *middle; });
  }

  [[nodiscard]] OpenSpansByPath hand_over(Time kept_since) {
    OpenSpansByPath all;
    for (std::size_t index = 0; index < by_trace.size(); ++index) {
      OpenSpans& open = all[traces.traces()[index].path] = by_trace[index];
      absl::erase_if(open.stacks, [](const auto& entry) { return entry.second.empty(); });
      open.losses.join_before(kept_since);
      open.kernel_losses.join_before(kept_since);
      open.function_names.clear();
    }
    return all;
  }

  void take_over(const OpenSpansByPath& all, const kernel::State& state) {
    for (const Trace& trace : traces.traces()) {
      const auto found = all.find(trace.path);
      if (found == all.end()) continue;
      by_trace[trace.index] = found->second;
      for (auto& [identity, stack] : by_trace[trace.index].stacks) {
        for (OpenSpans::Open& one : stack) {
          one.first.trace = trace.index;
          if (one.first.machine != nullptr) one.first.machine = state.machine_of(trace);
        }
      }
    }
  }

  static std::size_t remove_if(OpenSpans& open, const auto& test) {
    if (open.count == 0) return 0;
    std::size_t removed = 0;
    for (auto& [identity, stack] : open.stacks)
      removed += std::erase_if(stack, [&test](const OpenSpans::Open& one) { return test(one.first); });
    absl::erase_if(open.stacks, [](const auto& entry) { return entry.second.empty(); });
    open.count -= removed;
    return removed;
  }
};

SpanEvents SpanEvents::from_options(const Setup& setup) {
  return {setup.option<std::string>("from", "", "The event that begins a span: this is --from"),
          setup.option<std::string>("to", "", "The event that ends it: this is --to"),
          setup.option<std::string>("key", "", "The field that pairs the two: this is --key"),
          setup.option<std::string>("name-by", "", "The field that names a span: this is --name-by")};
}

SpanPairing::SpanPairing(Setup& setup, const SpanEvents& events, std::function<void(const Span&)> on_span)
    : impl_{std::make_unique<Impl>(Impl{setup.traces(), setup.range().begin, std::move(on_span)})} {
  impl_->makes_periods = !events.from.empty() && events.to.empty();
  impl_->has_events = spans::write_marks(setup, events, std::bind_front(&Impl::add, impl_.get()));
  if (!impl_->has_events) return;
  impl_->by_trace.resize(setup.traces().traces().size());
  const auto& state = setup.require<kernel::State>(kernel::Follow::threads);
  for (const Trace& trace : setup.traces().traces()) {
    const kernel::Machine* const machine = state.machine_of(trace);
    impl_->kernels.push_back(machine != nullptr && machine->trace != &trace ? machine->trace : nullptr);
  }
  const LiveInterval* const live = setup.live_interval();
  if (live == nullptr) return;
  impl_->goes_on = live->goes_on;
  const auto give = [this, kept_since = live->kept_since] { return impl_->hand_over(kept_since); };
  if (const auto earlier = setup.hand_over<OpenSpansByPath>(give)) impl_->take_over(*earlier, state);
}

SpanPairing::~SpanPairing() = default;

bool SpanPairing::finds_own(const TraceSet& traces) { return spans::has_own_marks(traces); }

bool SpanPairing::has_events() const { return impl_->has_events; }

std::vector<std::string> SpanPairing::notes() const {
  const auto counted = [](std::uint64_t count, std::string_view thing) {
    return fmt::format("{} {}{}", format_count(count), thing, count == 1 ? "" : "s");
  };
  std::uint64_t unfinished = impl_->unfinished;
  for (const OpenSpans& open : impl_->by_trace) unfinished += impl_->goes_on ? 0 : open.count;
  std::vector<std::string> notes;
  // Each thread's last period never ends.
  if (unfinished != 0 && !impl_->makes_periods)
    notes.push_back(fmt::format("The figures leave out {} that did not end.", counted(unfinished, "span")));
  if (impl_->touching_losses != 0)
    notes.push_back(fmt::format("The figures leave out {} near lost events.", counted(impl_->touching_losses, "span")));
  if (impl_->without_thread != 0) {
    notes.push_back(
        fmt::format("{} of spans could not be paired, for lack of a thread. Record the vtid context or the kernel's "
                    "switches, or give --key.",
                    counted(impl_->without_thread, "event")));
  }
  return notes;
}

}  // namespace tracebraid
