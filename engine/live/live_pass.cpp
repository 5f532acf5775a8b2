#include <fmt/core.h>

#include <deque>
#include <tracebraid/cursor.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/live.hpp>
#include <tracebraid/text.hpp>

#include "engine/live/live_step.hpp"
#include "engine/support/arena.hpp"

namespace tracebraid {

struct LivePass::Impl {
  /// A place at which a pass can take up the stream.
  struct Start {
    Time time = earliest;
    Handover handover{};
  };

  LiveSource* source;
  const Registry* registry;
  MakePass make_pass;
  LiveOptions options;

  std::unique_ptr<Arena> arena = std::make_unique<Arena>();
  LiveSource::Progress progress{};
  /// From the oldest on. There are several only for hooks that need earlier events.
  std::deque<Start> starts{Start{}};
  Start latest_start{};
  TimeRange range{earliest, earliest};  ///< Of the latest interval.
  LiveInterval interval{};
  std::uint64_t events = 0;
  std::uint64_t late_events = 0;  ///< Since the latest interval.
  bool has_begun = false;
  bool is_finished = false;

  [[nodiscard]] Time next_begin() const { return has_begun ? range.end + Time{1} : progress.complete->begin; }
  /// Intervals lie on a grid that starts at the first event.
  [[nodiscard]] Time end_of_interval_at(Time time) const {
    if (!options.every) return time;
    const Time into = (time - progress.complete->begin) % *options.every;
    return std::min(time - into, latest - *options.every) + *options.every - Time{1};
  }
  [[nodiscard]] bool can_answer() const {
    if (progress.has_ended || !progress.complete) return progress.has_ended;
    return progress.complete->end >= (progress.is_full ? next_begin() : end_of_interval_at(next_begin()));
  }
  [[nodiscard]] Time keep_from() const { return std::max(range.end, earliest + options.keep) - options.keep; }

  void wait() {
    const Time wanted = progress.complete ? end_of_interval_at(next_begin()) : earliest;
    progress = source->wait({options, range.end, wanted, keep_from()});
    if (progress.late) take_late_events(*progress.late);
  }

  /// They can be printed, but no longer take their place in the state.
  void take_late_events(const TraceSet& late) {
    late_events += run(late, {}, {.end = range.end}).summary.events;
    if (!options.delivers_late_events) return;
    Pass pass = make_pass(late);
    pass.end = range.end;
    if (!pass.limit) run(late, *registry, pass);
  }

  [[nodiscard]] Time next_end() const {
    const Time complete = progress.complete->end;
    if (!options.every) return complete;
    // A clock that leaps, or one damaged stamp, must not give millions of empty intervals.
    constexpr std::int64_t most_empty_intervals = 1000;
    Time last = next_begin();
    if ((complete - last) / *options.every > most_empty_intervals) {
      Cursor cursor{progress.traces};
      cursor.seek(last);
      const Event* const event = cursor.next();
      const Time next_event = event != nullptr ? std::min(event->time(), complete) : complete;
      if ((next_event - last) / *options.every > most_empty_intervals) last = next_event - *options.every;
    }
    return std::min(end_of_interval_at(last), complete);
  }

  Results run_interval(const Registry& hooks, Pass pass, LiveStep& step) const {
    if (latest_start.time != earliest) pass.resume = latest_start.time;
    if (range.begin > progress.complete->begin && range.begin > latest_start.time) pass.begin = range.begin;
    pass.end = range.end;
    step.interval = interval;
    step.received = &latest_start.handover;
    Results results = run_step(*arena, progress.traces, hooks, pass, step);
    results.covered.front().range = range;
    return results;
  }

  Results answer(Pass pass) {
    range = {next_begin(), next_end()};
    has_begun = true;
    const Time reach = std::max(range.begin, earliest + options.keep) - options.keep;
    interval = {!progress.has_ended || range.end < progress.complete->end, options.keep,
                std::max(progress.kept_since, reach)};
    const auto is_readable = [this](const Start& start) {
      return std::max(start.time, progress.complete->begin) >= interval.kept_since;
    };
    while (starts.size() > 1 && !is_readable(starts.front())) starts.pop_front();
    latest_start = starts.front();

    LiveStep step;
    Results results = run_interval(*registry, std::move(pass), step);
    constexpr int starts_in_kept_time = 4;
    if (!step.needs_earlier_events || !options.every) starts.clear();
    if (starts.size() > 1 && starts.back().time - starts[starts.size() - 2].time < options.keep / starts_in_kept_time)
      starts.pop_back();
    starts.push_back({range.end + Time{1}, std::move(step.given)});
    return results;
  }

  void note_late_events(Results& results) {
    const std::uint64_t count = std::exchange(late_events, 0);
    if (count == 0) return;
    results.summary.lost_events += count;
    results.covered.front().has_holes = true;
    results.notes.push_back(
        fmt::format("{} came late, after the time up to {} s had been answered. Statistics count such events as lost, "
                    "and print writes them out of order.",
                    count == 1 ? "One event" : format_count(count) + " events", format_seconds(range.begin)));
  }
};

LivePass::LivePass(LiveSource& source, const Registry& registry, MakePass make_pass, LiveOptions options)
    : impl_{std::make_unique<Impl>(Impl{&source, &registry, std::move(make_pass), std::move(options)})} {
  const LiveOptions& given = impl_->options;
  constexpr std::chrono::hours longest{24 * 365};
  if (given.every && (*given.every < std::chrono::microseconds{1} || *given.every > longest))
    throw UsageError{"an interval must be from 1 us to a year long"};
  if (given.keep < Time{} || given.keep > longest) throw UsageError{"the time to keep must be from 0 to a year"};
}

LivePass::~LivePass() = default;

std::optional<Results> LivePass::next() {
  Impl& own = *impl_;
  if (own.is_finished) return std::nullopt;
  while (!own.can_answer()) own.wait();
  Pass pass = own.make_pass(own.progress.traces);
  if (pass.begin || pass.end) throw UsageError{"a live source is read from its beginning to its end, not in a range"};

  // All of it came at once, or it has no event: it is an ordinary recording.
  if (!own.progress.complete || (own.progress.has_ended && !own.has_begun && !own.options.every)) {
    own.is_finished = true;
    own.range = own.progress.complete.value_or(TimeRange{Time{}, Time{}});
    return run(own.progress.traces, *own.registry, pass);
  }
  if (pass.limit) *pass.limit -= std::min(*pass.limit, own.events);
  Results results = own.answer(std::move(pass));
  own.events += results.summary.events;
  own.note_late_events(results);
  // A recording that is read in intervals has all its time at hand, and so never looks at the request itself.
  const bool is_stopped = own.options.stop.stop_requested() && !own.progress.traces.is_live();
  own.is_finished = !own.interval.goes_on || results.stopped_at || is_stopped;
  return results;
}

TimeRange LivePass::range() const { return impl_->range; }

const TraceSet& LivePass::traces() const { return impl_->progress.traces; }

Results LivePass::look_again(const Registry& registry, Pass pass) const {
  if (!impl_->has_begun) return run(traces(), registry, pass);
  LiveStep step;
  return impl_->run_interval(registry, std::move(pass), step);
}

}  // namespace tracebraid
