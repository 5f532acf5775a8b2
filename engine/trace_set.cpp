#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>
#include <ranges>
#include <tracebraid/text.hpp>
#include <tracebraid/trace.hpp>

#include "engine/decode/block.hpp"
#include "engine/support/parallel.hpp"

namespace tracebraid {
namespace {

TimeRange joined(TimeRange one, TimeRange other) {
  return {std::min(one.begin, other.begin), std::max(one.end, other.end)};
}

/// Makes block times fit for scheduling and binary search, whatever the headers said.
void normalise(Tracefile& tracefile, const std::optional<ClockCorrection>& correction) {
  const auto correct = [&correction](Time& time) {
    time = std::clamp(time, earliest, latest);
    if (correction && time != earliest && time != latest) time = (*correction)(time);
  };
  // A start must bound all that follows it, or one damaged stamp would hold up the rest of the tracefile.
  Time start = latest;
  for (BlockInfo& block : std::views::reverse(tracefile.blocks)) {
    correct(block.start);
    block.start = start = std::min(start, block.start);
  }
  Time end = earliest;
  for (BlockInfo& block : tracefile.blocks) {
    correct(block.end);
    block.end = end = std::max(end, block.end);
  }
  for (Gap& loss : tracefile.losses) {
    correct(loss.begin);
    correct(loss.end);
    loss.cpu = tracefile.cpu;
    loss.tracefile = &tracefile;
    loss.file = tracefile.trace->shown(loss.file);
  }
  correct(tracefile.recorded.begin);
  correct(tracefile.recorded.end);
  tracefile.slack = std::clamp(tracefile.slack, Time{}, latest / 2);
}

/// Widens a span by the blocks at the ends of tracefiles. It decodes only those that could widen it.
class SpanSearch {
 public:
  SpanSearch(const TraceSet& traces, TimeRange known) : span{known}, traces_{&traces} {}

  void search_start(const Tracefile& tracefile) {
    for (std::size_t number = 0; could_begin(tracefile, number, span); ++number) widen(tracefile, number);
  }
  void search_end(const Tracefile& tracefile) {
    for (auto count = tracefile.blocks.size(); count > 0 && latest_possible(tracefile, count - 1) > span.end; --count)
      widen(tracefile, count - 1);
  }
  static bool could_begin(const Tracefile& tracefile, std::size_t number, TimeRange span) {
    return number < tracefile.blocks.size() && tracefile.blocks[number].start - tracefile.slack < span.begin;
  }

  TimeRange span;

 private:
  void widen(const Tracefile& tracefile, std::size_t number) {
    if (block_.tracefile != &tracefile || block_.number != number)
      block_.load(*traces_, tracefile, static_cast<std::uint32_t>(number));
    if (!block_.records.empty()) span = joined(span, block_.span);
  }

  const TraceSet* traces_;
  Block block_;
};

/// Runs one of the two searches on each tracefile, in parallel.
void search_each(const TraceSet& traces, std::span<const Tracefile* const> tracefiles,
                 void (SpanSearch::*search)(const Tracefile&), TimeRange& span) {
  // Each job pays for fresh buffers, so many small tracefiles share one.
  constexpr std::size_t most_jobs = 32;
  std::vector<TimeRange> spans(std::min(tracefiles.size(), most_jobs));
  parallel_for_index(spans.size(), [&](std::size_t job) {
    SpanSearch part{traces, span};
    for (std::size_t index = job; index < tracefiles.size(); index += spans.size()) (part.*search)(*tracefiles[index]);
    spans[job] = part.span;
  });
  for (const TimeRange& part : spans) span = joined(span, part);
}

std::optional<TimeRange> measure_span(const TraceSet& traces, const Trace& trace) {
  std::vector<const Tracefile*> tracefiles;
  for (const Tracefile& tracefile : trace.tracefiles) {
    if (!tracefile.blocks.empty()) tracefiles.push_back(&tracefile);
  }
  if (tracefiles.empty()) return std::nullopt;
  // A block's start is a true bound, so the tracefile that starts first nearly always settles the beginning.
  // Nothing bounds the end of a last block, so each must be decoded.
  TimeRange span{latest, earliest};
  const Tracefile* const first = std::ranges::min(tracefiles, {}, [](auto* one) { return one->blocks[0].start; });
  search_each(traces, {&first, 1}, &SpanSearch::search_start, span);
  search_each(traces, tracefiles, &SpanSearch::search_end, span);
  std::erase_if(tracefiles, [&](auto* one) { return one == first || !SpanSearch::could_begin(*one, 0, span); });
  search_each(traces, tracefiles, &SpanSearch::search_start, span);
  return span.begin <= span.end ? std::optional{span} : std::nullopt;
}

}  // namespace

Time ClockCorrection::operator()(Time time) const {
  const auto drifted = static_cast<__int128_t>(std::floor(drift * static_cast<double>((time - pivot).count())));
  const __int128_t moved = drifted + time.count() + offset.count();
  return Time{static_cast<std::int64_t>(std::clamp<__int128_t>(moved, earliest.count(), latest.count()))};
}

std::string_view Trace::property(std::string_view key) const {
  for (const auto& [name, value] : environment) {
    if (name == key) return value;
  }
  return {};
}

std::string Trace::shown(std::string text) const {
  for (const auto& [temporary, known] : aliases) {
    if (const auto at = text.find(temporary); at != std::string::npos) text.replace(at, temporary.size(), known);
  }
  return text;
}

struct TraceSet::Contents {
  struct LazySpan {
    std::once_flag measured;
    std::optional<TimeRange> span;
  };

  std::vector<Trace> traces;
  std::vector<const Tracefile*> tracefiles;
  std::vector<const EventType*> types;
  std::vector<Gap> damage;
  std::deque<LazySpan> spans;
};

TraceSet::TraceSet(std::vector<Trace> traces, std::vector<Gap> unreadable) : contents_{std::make_shared<Contents>()} {
  Contents& all = *contents_;
  all.traces = std::move(traces);
  all.damage = std::move(unreadable);
  for (Trace& trace : all.traces) {
    trace.index = static_cast<std::uint32_t>(all.spans.size());
    all.spans.emplace_back();
    trace.path = trace.shown(trace.path);
    for (Gap& gap : trace.damage) {
      gap.file = trace.shown(gap.file);
      all.damage.push_back(gap);
    }
    for (EventType& type : trace.types) {
      type.index = static_cast<std::uint32_t>(all.types.size());
      type.trace = &trace;
      all.types.push_back(&type);
    }
    for (Tracefile& tracefile : trace.tracefiles) {
      tracefile.rank = static_cast<std::uint32_t>(all.tracefiles.size());
      tracefile.trace = &trace;
      normalise(tracefile, trace.correction);
      all.tracefiles.push_back(&tracefile);
    }
  }
}

std::span<const Trace> TraceSet::traces() const { return contents_->traces; }
std::span<const Tracefile* const> TraceSet::tracefiles() const { return contents_->tracefiles; }
std::span<const EventType* const> TraceSet::types() const { return contents_->types; }
std::span<const Gap> TraceSet::damage() const { return contents_->damage; }

bool TraceSet::is_live() const {
  return std::ranges::any_of(traces(), [](const Trace& trace) { return trace.live_span.has_value(); });
}

std::vector<const EventType*> TraceSet::types_matching(std::string_view glob) const {
  return types_named([glob](std::string_view name) { return matches_glob(glob, std::string{name}); });
}

std::vector<const EventType*> TraceSet::types_named(const std::function<bool(std::string_view)>& test) const {
  std::vector<const EventType*> found;
  std::vector<const EventType*> of_programs;
  for (const EventType* type : types()) {
    if (type->is_auxiliary) continue;
    if (test(type->name)) {
      found.push_back(type);
    } else if (const std::string_view name = short_name(type->name); name != type->name && test(name)) {
      (type->trace->user_space ? of_programs : found).push_back(type);
    }
  }
  return found.empty() ? of_programs : found;
}

std::optional<TimeRange> TraceSet::span(const Trace& trace) const {
  if (trace.live_span) return trace.live_span;
  auto& lazy = contents_->spans[trace.index];
  std::call_once(lazy.measured, [&] { lazy.span = measure_span(*this, trace); });
  return lazy.span;
}

std::optional<TimeRange> TraceSet::span() const {
  std::optional<TimeRange> whole;
  for (const Trace& trace : traces()) {
    if (const auto part = span(trace)) whole = joined(whole.value_or(*part), *part);
  }
  return whole;
}

Time TraceSet::begin_time() const { return span().value_or(TimeRange{Time{}, Time{}}).begin; }
Time TraceSet::end_time() const { return span().value_or(TimeRange{Time{}, Time{}}).end; }

}  // namespace tracebraid
