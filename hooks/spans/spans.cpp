#include <fmt/core.h>

#include <map>
#include <tracebraid/intervals.hpp>
#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/finding_details.hpp>
#include <tracebraid/spans.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::hooks {
namespace {

using namespace kernel;

Time length_of(const Span& span) { return span.end - span.begin; }

class Spans {
 public:
  struct OfName {
    Histogram durations;
    Time self{};
  };
  struct OfInterval {
    std::uint64_t count = 0;
    Greatest<Time> longest;
    Time total{};
  };
  struct Totals {
    InOrder<SpanPairing> pairing;
    std::map<std::string, std::map<std::string, OfName>> by_name;  ///< By host first.
    std::vector<OfInterval> over_time;
    InOrder<std::vector<Span>> slowest;
  };

  explicit Spans(const Setup& setup)
      : traces_{setup.traces()},
        state_{&setup.require<State>(Follow::nothing)},
        details_{setup},
        count_{
            setup.option<std::uint16_t>("slowest", 10, "How many of the slowest spans to list, each with its cause")},
        intervals_{setup},
        events_{SpanEvents::from_options(setup)} {}

  void subscribe(Setup& setup, Totals& totals) const {
    const auto& pairing =
        totals.pairing.emplace(setup, events_, [this, &totals](const Span& span) { add(span, totals); });
    if (pairing.has_events() && count_ != 0) prepare_critical_paths(*state_);
  }

  void finish(const Totals& totals, Results& results) const {
    const auto prominence = totals.by_name.empty() && events_.from.empty() ? Prominence::data : Prominence::summary;
    LatencyTable table{results, "spans", key<std::string>("name")};
    table->title(is_periodic() ? "Periods" : "Spans").order_by({"-total_ns", "name"}).prominence(prominence);
    std::vector<Time> own_times;
    for (const auto& [host, names] : totals.by_name) {
      for (const auto& [name, all] : names) {
        table.add(host, name, all.durations);
        own_times.push_back(all.self);
      }
    }
    append_column(results, sum<Time>("self_ns"), own_times);
    write_slowest(totals, results, prominence);
    write_over_time(totals, results);
    results.notes = totals.pairing->notes();
    drop_lone_host(traces_, results);
  }

 private:
  [[nodiscard]] bool is_periodic() const { return !events_.from.empty() && events_.to.empty(); }

  void add(const Span& span, Totals& totals) const {
    const Time length = length_of(span);
    OfName& all = totals.by_name[span.trace->host][span.name];
    all.durations.add(length);
    all.self += length - span.nested;
    totals.over_time.resize(intervals_.count());
    add_up(totals.over_time[intervals_.index_of(span.end)], {1, {length}, length});
    std::vector<Span>& slowest = *totals.slowest;
    if (slowest.size() == count_ && (count_ == 0 || length <= length_of(slowest.back()))) return;
    slowest.insert(std::ranges::upper_bound(slowest, length, std::greater{}, length_of), span);
    if (slowest.size() > count_) slowest.pop_back();
  }

  [[nodiscard]] const Thread* thread_of(const Span& span) const {
    const bool has_causes = span.machine != nullptr && span.tid != 0 && state_->may_have(Fact::context_switch);
    return has_causes ? state_->thread_at(*span.machine, span.tid.value_or(0), span.begin) : nullptr;
  }

  void write_slowest(const Totals& totals, Results& results, Prominence prominence) const {
    std::vector<PathQuestion> questions;
    for (const Span& span : *totals.slowest) {
      if (const Thread* const thread = thread_of(span)) questions.push_back({thread, {span.begin, span.end}});
    }
    const std::vector<CriticalPath> paths = details_.critical_paths(*state_, questions);

    const auto text = local<std::string>;
    auto table =
        results.table("spans_slowest", host_column(), key<std::string>("name"), text("key"),
                      local<std::optional<std::int64_t>>("tid"), text("comm"),
                      local<Time>("begin_ns").in(Unit::timestamp), maximum<Time>("duration_ns"), text("cause_comm"),
                      text("cause_activity"), text("cause_blame_comm"), local<std::optional<Time>>("cause_ns"));
    table.title(is_periodic() ? "The longest periods" : "The slowest spans")
        .order_by({"-duration_ns", "begin_ns"})
        .keep(count_)
        .prominence(prominence);
    auto next_path = paths.begin();
    for (const Span& span : *totals.slowest) {
      const Thread* const thread = thread_of(span);
      const CriticalPath* const path = thread != nullptr ? &*next_path++ : nullptr;
      const std::vector<Cause> causes = path != nullptr ? path->causes() : std::vector<Cause>{};
      const Step* const step = causes.empty() ? nullptr : causes.front().longest;
      const std::string& comm = thread != nullptr ? thread->comm : span.comm;
      if (step == nullptr) {
        table.add(span.trace->host, span.name, span.key, span.tid, comm, span.begin, length_of(span), "", "", "",
                  std::nullopt);
      } else {
        table.add(span.trace->host, span.name, span.key, span.tid, comm, span.begin, length_of(span),
                  step->thread->comm, std::string{to_string(step->activity)},
                  step->blame != nullptr ? step->blame->comm : "", causes.front().total);
      }
      if (!results.findings.empty()) continue;
      details_.add_finding(results, finding(totals, span) + (step != nullptr ? ": " + path->explanation() : "") + ".",
                           FindingDetails::subject_of(span));
    }
    add_path_table(results, "span_paths", paths, true).title = "The critical paths of the slowest spans";
  }

  [[nodiscard]] std::string finding(const Totals& totals, const Span& span) const {
    const Histogram& all = totals.by_name.at(span.trace->host).at(span.name).durations;
    const auto duration = [](std::uint64_t nanoseconds) { return format_duration(Time{nanoseconds}); };
    const std::string where = span.machine != nullptr ? on_host(*state_, *span.machine) : "";
    if (!is_periodic())
      return fmt::format("Slowest span: {}{} took {}, against a median of {}", span.label(), where, duration(all.max()),
                         duration(all.quantile(0.5)));
    return fmt::format("The period of {}{} has a median of {} and a jitter of {}. The longest took {}", span.name,
                       where, duration(all.quantile(0.5)), duration(all.max() - all.min()), duration(all.max()));
  }

  void write_over_time(const Totals& totals, Results& results) const {
    auto table = results.table("span_durations", local<Time>("begin_ns").in(Unit::timestamp), local<Time>("length_ns"),
                               local<std::uint64_t>("count"), local<Time>("max_ns"), local<Time>("total_ns"));
    table.title("The spans that end in each interval").order_by({"begin_ns"}).prominence(Prominence::data);
    for (std::size_t index = 0; index < totals.over_time.size(); ++index) {
      const auto& [count, longest, total] = totals.over_time[index];
      if (count != 0)
        table.add(intervals_.begin_of(index), intervals_.end_of(index) - intervals_.begin_of(index), count, *longest,
                  total);
    }
  }

  TraceSet traces_;
  const State* state_;
  FindingDetails details_;
  std::size_t count_;
  Intervals intervals_;
  SpanEvents events_;
};

}  // namespace

void add_spans(Registry& registry) {
  registry.add_mergeable<Spans>(
      "spans", "The time from one event to another: how it is distributed, and why the slowest were slow");
}

}  // namespace tracebraid::hooks
