#include <map>
#include <tracebraid/intervals.hpp>

#include "tools/report/interval_hooks.hpp"

namespace tracebraid::tools {
namespace {

/// The times in which events are missing, each with its trace.
struct TraceGaps {
  std::vector<std::pair<const Trace*, TimeRange>> all;

  void merge(const TraceGaps& other) { all.insert(all.end(), other.all.begin(), other.all.end()); }
};

class IntervalEvents {
 public:
  struct Totals {
    std::vector<std::vector<std::int64_t>> counts;  ///< By type and interval. Most types never occur, and have none.
    TraceGaps gaps;
  };

  explicit IntervalEvents(const Setup& setup)
      : traces_{setup.traces()}, hosts_{HostNames::of(setup)}, intervals_{setup} {}

  void subscribe(Setup& setup, Totals& totals) const {
    totals.counts.resize(traces_.types().size());
    setup.subscribe("*").call([this, &totals, finder = IntervalFinder{intervals_}](const Event& event) mutable {
      std::vector<std::int64_t>& counts = totals.counts[event.type_index()];
      if (counts.empty()) [[unlikely]] {
        counts.resize(intervals_.count());
      }
      ++counts[finder.index_of(event.time())];
    });
    if (traces_.traces().size() > 1) {
      setup.on_gap([&totals](const Gap& gap) {
        if (gap.tracefile != nullptr && !gap.spares_events)
          totals.gaps.all.emplace_back(gap.tracefile->trace, TimeRange{gap.begin, gap.end});
      });
    }
  }

  void finish(const Totals& totals, Results& results) const {
    std::map<std::string_view, std::vector<std::int64_t>> by_name;
    std::vector<std::int64_t> of_all(intervals_.count());
    for (const EventType* type : traces_.types()) {
      if (totals.counts[type->index].empty()) continue;
      add_up(by_name[type->name], totals.counts[type->index]);
      add_up(of_all, totals.counts[type->index]);
    }
    auto table =
        results.table("interval_totals", local<Time>("begin_ns"), local<Time>("end_ns"), local<std::int64_t>("count"));
    auto names = results.table("interval_events", local<std::size_t>("interval"), local<std::string_view>("name"),
                               local<std::int64_t>("count"));
    names.order_by({"interval", "-count"});
    for (std::size_t index = 0; index < of_all.size(); ++index) {
      table.add(intervals_.begin_of(index), intervals_.end_of(index), of_all[index]);
      Amounts<std::string_view> amounts;
      for (const auto& [name, counts] : by_name) {
        if (counts[index] != 0) amounts.emplace_back(counts[index], name);
      }
      for (const auto& [count, name] : greatest_of(std::move(amounts))) names.add(index, name, count);
    }
    write_hosts(totals, results);
  }

 private:
  void write_hosts(const Totals& totals, Results& results) const {
    std::map<std::string, std::vector<std::int64_t>> by_host;
    for (const std::string& host : hosts_->by_trace) by_host[host].resize(intervals_.count());
    if (by_host.size() < 2) return;
    for (const EventType* type : traces_.types())
      add_up(by_host[hosts_->by_trace[type->trace->index]], totals.counts[type->index]);
    auto table = results.table("interval_hosts", local<std::string>("host"), local<std::size_t>("interval"),
                               local<std::int64_t>("count"));
    table.order_by({"host", "interval"});
    for (const auto& [host, counts] : by_host) {
      for (std::size_t index = 0; index < counts.size(); ++index) table.add(host, index, counts[index]);
    }
    write_gaps(totals, results);
  }

  void write_gaps(const Totals& totals, Results& results) const {
    auto gaps = results.table("host_gaps", local<std::string>("host"), local<Time>("begin_ns"), local<Time>("end_ns"));
    for (const auto& [trace, range] : totals.gaps.all) gaps.add(hosts_->by_trace[trace->index], range.begin, range.end);

    // Before a host's first event and after its last, nothing was recorded there. A mere moment is not worth a stripe.
    std::map<std::string, TimeRange> spans;
    for (const Trace& trace : traces_.traces()) {
      const std::optional<TimeRange> own = traces_.span(trace);
      if (!own) continue;
      TimeRange& span = spans.try_emplace(hosts_->by_trace[trace.index], *own).first->second;
      span = {std::min(span.begin, own->begin), std::max(span.end, own->end)};
    }
    const Time least = intervals_.end_of(0) - intervals_.begin_of(0);
    for (const auto& [host, span] : spans) {
      if (span.begin - traces_.begin_time() > least) gaps.add(host, earliest, span.begin);
      if (traces_.end_time() - span.end > least) gaps.add(host, span.end, latest);
    }
  }

  TraceSet traces_;
  std::shared_ptr<const HostNames> hosts_;
  Intervals intervals_;
};

}  // namespace

std::shared_ptr<HostNames> HostNames::of(const Setup& setup) {
  return setup.shared<HostNames>([&setup] {
    auto names = std::make_shared<HostNames>();
    for (const Trace& trace : setup.traces().traces()) names->by_trace.push_back(trace.host);
    return names;
  });
}

void add_interval_events(Registry& registry) {
  registry.add_mergeable<IntervalEvents>("interval_events", "The commonest events of each interval");
}

}  // namespace tracebraid::tools
