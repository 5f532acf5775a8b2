#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>
#include <ranges>
#include <tracebraid/text.hpp>
#include <tracebraid/trace.hpp>

#include "engine/decode/block.hpp"

namespace tracebraid {
namespace {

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

/// Decodes, from both ends of each tracefile, only the blocks that could widen what is known.
std::optional<TimeRange> measure_span(const TraceSet& traces, const Trace& trace) {
  TimeRange span{latest, earliest};
  Block block;
  const auto widen = [&](const Tracefile& tracefile, std::size_t number) {
    if (block.tracefile != &tracefile || block.number != number)
      block.load(traces, tracefile, static_cast<std::uint32_t>(number));
    if (!block.records.empty()) span = {std::min(span.begin, block.span.begin), std::max(span.end, block.span.end)};
  };
  for (const Tracefile& tracefile : trace.tracefiles) {
    const std::size_t count = tracefile.blocks.size();
    for (std::size_t first = 0; first < count && tracefile.blocks[first].start - tracefile.slack < span.begin;
         ++first) {
      widen(tracefile, first);
    }
    for (std::size_t last = count; last > 0 && latest_possible(tracefile, last - 1) > span.end; --last) {
      widen(tracefile, last - 1);
    }
  }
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

std::vector<const EventType*> TraceSet::types_matching(std::string_view glob) const {
  std::vector<const EventType*> matching;
  std::ranges::copy_if(types(), std::back_inserter(matching),
                       [glob](auto* type) { return matches_glob(glob, type->name); });
  return matching;
}

std::optional<TimeRange> TraceSet::span(const Trace& trace) const {
  auto& lazy = contents_->spans[trace.index];
  std::call_once(lazy.measured, [&] { lazy.span = measure_span(*this, trace); });
  return lazy.span;
}

std::optional<TimeRange> TraceSet::span() const {
  std::optional<TimeRange> whole;
  for (const Trace& trace : traces()) {
    if (const auto part = span(trace)) {
      whole = whole ? TimeRange{std::min(whole->begin, part->begin), std::max(whole->end, part->end)} : part;
    }
  }
  return whole;
}

Time TraceSet::begin_time() const { return span().value_or(TimeRange{Time{}, Time{}}).begin; }
Time TraceSet::end_time() const { return span().value_or(TimeRange{Time{}, Time{}}).end; }

}  // namespace tracebraid
