#include <fmt/format.h>

#include <bit>
#include <map>
#include <tracebraid/histogram.hpp>
#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/finding_details.hpp>
#include <tracebraid/kernel/path_totals.hpp>
#include <tracebraid/spans.hpp>
#include <tracebraid/text.hpp>

#include "hooks/add_hooks.hpp"

namespace tracebraid::kernel {
namespace {

/// What a part of the spans' time went to. Threads go by name, so that the workers of a pool count as one.
struct SpanCause {
  std::string comm;
  StepActivity activity = StepActivity::unknown;
  std::string blame_comm;
  std::string disk;

  auto operator<=>(const SpanCause&) const = default;

  [[nodiscard]] std::string in_words() const {
    switch (activity) {
      case StepActivity::running:
        return comm + " running";
      case StepActivity::interrupted:
        return comm + " being interrupted";
      case StepActivity::runnable:
        if (blame_comm.empty() || blame_comm == "idle") return comm + " waiting for a CPU";
        return fmt::format("{} kept off its CPU by {}", comm, blame_comm);
      case StepActivity::disk:
        return fmt::format("{} waiting for {}", comm, disk.empty() ? "I/O" : disk);
      case StepActivity::timer:
        return comm + " sleeping on a timer";
      case StepActivity::network:
        return comm + " waiting for the network";
      case StepActivity::interrupt:
        return comm + " waiting for an interrupt";
      case StepActivity::unknown:
        break;
    }
    return "time that the recording does not explain";
  }
};

/// A figure for all spans of a name, and for the slow ones among them.
template <class T>
struct AllAndSlow {
  T all{}, slow{};

  void add(T value, bool is_slow) {
    all += value;
    if (is_slow) slow += value;
  }
};

class SpanCauses final : public Hook {
 public:
  explicit SpanCauses(OrderedSetup& setup)
      : state_{&setup.require<State>(Follow::threads)},
        details_{setup},
        totals_{setup},
        pairing_{setup, SpanEvents::from_options(setup), std::bind_front(&SpanCauses::add, this)} {}

  void finish(Results& results) override {
    for (Band& band : bands_) {
      OfName& spans = *band.spans;
      band.is_slow = band.time / band.count > 2 * spans.median();
      spans.count.add(band.count, band.is_slow);
      spans.time.add(band.time, band.is_slow);
      if (band.without_thread != Time{}) spans.causes[{}].add(band.without_thread, band.is_slow);
    }
    const auto comm_of = [](const Thread* thread) { return thread != nullptr ? thread->comm : ""; };
    for (const PathTotals::Total& total : totals_.finish()) {
      const Band& band = bands_[total.group];
      const SpanCause cause{comm_of(total.thread), total.activity, comm_of(total.blame), total.disk};
      band.spans->causes[cause].add(total.time, band.is_slow);
    }
    write(results);
    const bool is_recorded = state_->may_have(Fact::context_switch) && state_->may_have(Fact::wakeup);
    all_need(results, is_recorded, "sched_switch and sched_waking");
    if (is_recorded && !by_name_.empty()) add_finding(results);
    if (by_name_.empty()) results.notes.emplace_back("No span ends here. Name their events with --from and --to.");
  }

 private:
  struct OfName {
    Histogram lengths;
    FindingDetails::Subject slowest;
    std::map<std::uint64_t, std::size_t> bands;  ///< Places in `bands_`, by their least length.
    AllAndSlow<std::int64_t> count;
    AllAndSlow<Time> time;
    std::map<SpanCause, AllAndSlow<Time>> causes;

    [[nodiscard]] Time median() const { return Time{lengths.quantile(0.5)}; }
    /// How much more of some time a slow span has than another, on average.
    [[nodiscard]] Time excess_of(AllAndSlow<Time> part) const {
      if (count.slow == 0 || count.slow == count.all) return {};
      return (part.slow / count.slow) - ((part.all - part.slow) / (count.all - count.slow));
    }
  };
  /// The spans of one name whose lengths are within 1/64 of each other. Which spans are slow shows only with the
  /// median, at the end, so each band has its own totals until then.
  struct Band {
    OfName* spans = nullptr;
    std::int64_t count = 0;
    Time time{};
    Time without_thread{};
    bool is_slow = false;
  };

  void add(const Span& span) {
    constexpr unsigned leading_bits = 7;
    const Time length = std::max(span.end - span.begin, Time{});
    const auto bits = static_cast<std::uint64_t>(length.count());
    const auto dropped_bits = std::bit_width(bits >> leading_bits);
    OfName& spans = by_name_[span.name];
    if (spans.lengths.count() == 0 || bits > spans.lengths.max()) spans.slowest = FindingDetails::subject_of(span);
    spans.lengths.add(length);
    const auto [place, is_new] = spans.bands.try_emplace(bits >> dropped_bits << dropped_bits, bands_.size());
    if (is_new) bands_.push_back({&spans});
    Band& band = bands_[place->second];
    ++band.count;
    band.time += length;
    if (span.machine != nullptr && span.tid) {
      totals_.add(*span.machine, *span.tid, {span.begin, span.end}, place->second);
    } else {
      band.without_thread += length;
    }
  }

  void write(Results& results) const {
    const auto text = key<std::string>;
    auto table = results.table("span_causes", text("name"), text("comm"), key<std::string_view>("activity"),
                               text("blame_comm"), text("detail"), sum<Time>("total_ns"), sum<Time>("slow_ns"));
    table.title("Where the time of all spans went")
        .order_by({"-slow_ns", "-total_ns", "name", "comm", "activity", "blame_comm", "detail"})
        .cut_to(results.top);
    for (const auto& [name, spans] : by_name_) {
      for (const auto& [cause, time] : spans.causes)
        table.add(name, cause.comm, to_string(cause.activity), cause.blame_comm, cause.disk, time.all, time.slow);
    }
  }

  /// It is about the name whose slow spans lose most time.
  void add_finding(Results& results) const {
    const auto lost = [](const auto& entry) {
      return entry.second.excess_of(entry.second.time) * entry.second.count.slow;
    };
    const auto& [name, spans] = *std::ranges::max_element(by_name_, {}, lost);
    const Time excess = spans.excess_of(spans.time);
    if (excess == Time{})
      return details_.add_finding(results, "No span took over twice the median of its name.", spans.slowest);

    constexpr std::size_t most_named = 3;
    std::multimap<Time, const SpanCause*, std::greater<>> by_excess;
    for (const auto& [cause, time] : spans.causes) by_excess.emplace(spans.excess_of(time), &cause);
    std::vector<std::string> parts;
    for (const auto& [time, cause] : by_excess) {
      if (parts.size() == most_named || (!parts.empty() && 10 * time < excess)) break;
      parts.push_back(fmt::format("{} more of {}", format_duration(time), cause->in_words()));
    }
    std::string finding = fmt::format(
        "Slow spans of {}: {} of {} took over twice the median of {}. On average they took {} longer than the rest, "
        "with {}.",
        name, format_count(spans.count.slow), format_count(spans.count.all), format_duration(spans.median()),
        format_duration(excess), fmt::join(parts, "; "));
    details_.add_finding(results, std::move(finding), spans.slowest);
  }

  const State* state_;
  FindingDetails details_;
  std::map<std::string, OfName> by_name_;
  std::vector<Band> bands_;
  PathTotals totals_;
  SpanPairing pairing_;
};

}  // namespace
}  // namespace tracebraid::kernel

void tracebraid::hooks::add_span_causes(Registry& registry) {
  registry.add_ordered<kernel::SpanCauses>(
      "span-causes", "Where the time of all spans went, and what the slow ones do that the others do not");
}
