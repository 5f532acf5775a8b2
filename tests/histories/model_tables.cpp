#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "tests/histories/model.hpp"

namespace histories {
namespace {

using Kind = Fact::Kind;
using Rows = std::vector<std::string>;

Nanoseconds length_of(const Fact& fact) { return fact.end - fact.begin; }
std::string label_of(const Model& model, Who who) {
  return fmt::format("{} {}", who.tid, model.names.contains(who) ? model.names.at(who) : "");
}

/// A row for each key: its text, and then the count, minimum, maximum and total of its facts' lengths.
Rows latencies(const Model& model, Kind kind, const auto& key_of, const auto& text_of) {
  std::map<decltype(key_of(Fact{})), std::vector<Nanoseconds>> lengths;
  for (const Fact& fact : model.facts) {
    if (fact.kind == kind) lengths[key_of(fact)].push_back(length_of(fact));
  }
  Rows rows;
  for (const auto& [key, all] : lengths) {
    rows.push_back(fmt::format("{} {} {} {} {}", text_of(key), all.size(), std::ranges::min(all), std::ranges::max(all),
                               std::reduce(all.begin(), all.end())));
  }
  return rows;
}

Rows cpu_by_cpu(const Model& model) {
  Rows rows;
  for (unsigned cpu = 0; cpu < model.cpus; ++cpu) {
    Nanoseconds busy = 0;
    Nanoseconds idle = 0;
    int switches = 0;
    for (const Fact& fact : model.facts) {
      if (fact.cpu == cpu && fact.kind == Kind::slice) (fact.thread.tid == 0 ? idle : busy) += length_of(fact);
      if (fact.cpu == cpu && fact.kind == Kind::context_switch) ++switches;
    }
    rows.push_back(fmt::format("{} {} {} {} {}", cpu, busy, idle, model.span - busy - idle, switches));
  }
  return rows;
}

/// A row for each thread of which one of two sums is not 0.
Rows sums_by_thread(const Model& model, const auto& first_of, const auto& second_of) {
  std::map<Who, std::pair<std::int64_t, std::int64_t>> sums;
  for (const Fact& fact : model.facts) {
    sums[fact.thread].first += first_of(fact);
    sums[fact.thread].second += second_of(fact);
  }
  Rows rows;
  for (const auto& [who, sum] : sums) {
    if (who.tid > 0 && sum.first + sum.second != 0)
      rows.push_back(fmt::format("{} {} {}", label_of(model, who), sum.first, sum.second));
  }
  return rows;
}

std::vector<Fact> worst(const Model& model, Kind kind) {
  std::vector<Fact> cases;
  std::ranges::copy_if(model.facts, std::back_inserter(cases), [kind](const Fact& fact) { return fact.kind == kind; });
  std::ranges::sort(cases, {}, [](const Fact& fact) { return std::tuple{-length_of(fact), fact.begin, fact.thread}; });
  cases.resize(std::min<std::size_t>(cases.size(), 10));
  return cases;
}

/// The slices of each CPU on whose queue a thread waited, cut to that time. The first queue counts from the beginning.
std::vector<Fact> slices_during(const Model& model, const Fact& wait) {
  std::vector<Queueing> queues = model.queues.at({wait.thread, wait.end});
  const auto repeats = std::ranges::unique(queues, {}, &Queueing::cpu);
  queues.erase(repeats.begin(), repeats.end());
  if (queues.empty()) queues.push_back({wait.begin, wait.cpu});
  std::vector<Fact> slices;
  for (std::size_t index = 0; index < queues.size(); ++index) {
    const Nanoseconds begin = index == 0 ? wait.begin : std::max(wait.begin, queues[index].time);
    const Nanoseconds end = index + 1 < queues.size() ? queues[index + 1].time : wait.end;
    for (const Fact& fact : model.facts) {
      const Fact one{fact.kind, std::max(fact.begin, begin), std::min(fact.end, end), fact.thread};
      if (fact.kind == Kind::slice && fact.cpu == queues[index].cpu && one.begin < one.end) slices.push_back(one);
    }
  }
  return slices;
}

Rows blamed(const Model& model, Kind kind) {
  Rows rows;
  for (const Fact& wait : worst(model, kind)) {
    std::map<Who, Nanoseconds> held;
    for (const Fact& one : slices_during(model, wait)) held[one.thread] += length_of(one);
    const auto main =
        std::ranges::find_if(held, [&wait](const auto& one) { return 2 * one.second >= length_of(wait); });
    rows.push_back(fmt::format("{} {} {} {} {}", label_of(model, wait.thread), wait.cpu, wait.begin, length_of(wait),
                               main != held.end() ? fmt::format("{} {}", main->first.tid, main->second) : "- -"));
  }
  return rows;
}

Rows holders(const Model& model) {
  Rows rows;
  for (const Fact& wait : worst(model, Kind::wait)) {
    for (const Fact& one : slices_during(model, wait))
      rows.push_back(
          fmt::format("{} {} {} {} {}", wait.thread.tid, wait.begin, one.begin, length_of(one), one.thread.tid));
  }
  return rows;
}

Rows unsorted_rows(const Model& model, const std::string& table) {
  const auto thread = [](const Fact& fact) { return fact.thread; };
  const auto label = [&model](Who who) { return label_of(model, who); };
  const auto bytes = [](const std::string Fact::* file) {
    return [file](const Fact& fact) {
      return fact.kind == Kind::call && !(fact.*file).empty() ? std::max<std::int64_t>(fact.number, 0) : 0;
    };
  };
  const auto with_errors = [&model](const std::string& name) {
    const auto failed = [&name](const Fact& fact) {
      return fact.kind == Kind::call && fact.name == name && fact.number < 0;
    };
    return fmt::format("{} {}", name, std::ranges::count_if(model.facts, failed));
  };
  const auto source = [](const Fact& fact) { return fmt::format("{} {} {}", fact.source, fact.number, fact.name); };
  const auto disk = [](const Fact& fact) { return fmt::format("{} {}", fact.number, fact.name); };

  if (table == "cpu_by_cpu") return cpu_by_cpu(model);
  if (table == "cpu_by_thread") {
    return sums_by_thread(
        model, [](const Fact& fact) { return fact.kind == Kind::slice ? length_of(fact) : 0; },
        [](const Fact& fact) { return fact.kind == Kind::context_switch ? 1 : 0; });
  }
  if (table == "sched_latency") return latencies(model, Kind::wait, thread, label);
  if (table == "sched_preempted") return latencies(model, Kind::preemption, thread, label);
  if (table == "sched_worst") return blamed(model, Kind::wait);
  if (table == "sched_preempted_worst") return blamed(model, Kind::preemption);
  if (table == "sched_worst_holders") return holders(model);
  if (table == "syscalls") return latencies(model, Kind::call, [](const Fact& fact) { return fact.name; }, with_errors);
  if (table == "irqs") return latencies(model, Kind::interrupt, source, std::identity{});
  if (table == "block_latency") return latencies(model, Kind::request, disk, std::identity{});
  return sums_by_thread(model, bytes(&Fact::source), bytes(&Fact::destination));
}

}  // namespace

const std::map<std::string, std::vector<std::string>>& modelled_tables() {
  static const std::map<std::string, std::vector<std::string>> tables{
      {"cpu_by_cpu", {"cpu", "busy_ns", "idle_ns", "unknown_ns", "switches"}},
      {"cpu_by_thread", {"tid", "comm", "cpu_ns", "switches_in"}},
      {"sched_latency", {"tid", "comm", "count", "min_ns", "max_ns", "total_ns"}},
      {"sched_preempted", {"tid", "comm", "count", "min_ns", "max_ns", "total_ns"}},
      {"sched_worst", {"tid", "comm", "cpu", "wakeup_ns", "wait_ns", "blame_tid", "blame_ns"}},
      {"sched_preempted_worst", {"tid", "comm", "cpu", "preempted_ns", "wait_ns", "blame_tid", "blame_ns"}},
      {"sched_worst_holders", {"waiter_tid", "wakeup_ns", "begin_ns", "held_ns", "tid"}},
      {"syscalls", {"name", "errors", "count", "min_ns", "max_ns", "total_ns"}},
      {"irqs", {"kind", "number", "name", "count", "min_ns", "max_ns", "total_ns"}},
      {"block_latency", {"dev", "op", "count", "min_ns", "max_ns", "total_ns"}},
      {"io_by_thread", {"tid", "comm", "read_bytes", "write_bytes"}}};
  return tables;
}

std::vector<std::string> Model::rows(const std::string& table) const {
  Rows sorted = unsorted_rows(*this, table);
  std::ranges::sort(sorted);
  return sorted;
}

}  // namespace histories
