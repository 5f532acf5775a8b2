#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>
#include <tracebraid/builtin.hpp>
#include <tracebraid/combine.hpp>
#include <tracebraid/open_live.hpp>
#include <tracebraid/output.hpp>

#include "tests/histories/cases.hpp"
#include "tests/support/scratch.hpp"

namespace tracebraid::test {
namespace {

/// The sum of a column over all rows.
std::int64_t total_of(const Results& results, std::string_view table, std::string_view column) {
  const Table* const found = results.find(table);
  std::int64_t total = 0;
  for (std::size_t row = 0; found != nullptr && row < found->rows.size(); ++row) {
    const Cell& cell = found->at(row, column);
    if (const auto* const number = std::get_if<std::int64_t>(&cell)) total += *number;
  }
  return total;
}

std::map<std::string, std::int64_t> sums_of(const Results& results) {
  std::map<std::string, std::int64_t> sums{{"events", results.summary.events}, {"lost", results.summary.lost_events}};
  for (const auto& [table, column] : {std::pair{"sched_latency", "total_ns"},
                                      {"sched_preempted", "total_ns"},
                                      {"cpu_by_thread", "cpu_ns"},
                                      {"cpu_by_cpu", "unknown_ns"},
                                      {"syscalls", "total_ns"},
                                      {"irqs", "total_ns"},
                                      {"io_by_thread", "read_bytes"}})
    sums[std::string{table} + "." + column] = total_of(results, table, column);
  return sums;
}

class Intervals : public testing::TestWithParam<std::uint64_t> {
 protected:
  Intervals() { histories::random_recording(GetParam(), 1500).write(scratch_.path()); }

  /// Cuts the recording into about so many, and keeps only a few of them.
  [[nodiscard]] std::vector<Results> in_intervals(std::int64_t count, unsigned threads) const {
    const TraceSet traces = open({scratch_.path()});
    const Time every = ((traces.end_time() - traces.begin_time()) / count) + std::chrono::microseconds{1};
    const auto source = open_live(scratch_.path());
    const auto make_pass = [threads](const TraceSet& /*traces*/) {
      return Pass{.hooks = kernel_statistics(), .threads = threads};
    };
    LivePass pass{*source, registry_, make_pass, {.every = every, .keep = 3 * every}};
    std::vector<Results> all;
    while (auto results = pass.next()) all.push_back(std::move(*results));
    return all;
  }

  [[nodiscard]] Results whole() const {
    return run(open({scratch_.path()}), registry_, {.hooks = kernel_statistics()});
  }

 private:
  Scratch scratch_;
  Registry registry_ = builtin_hooks();
};

TEST_P(Intervals, AddUpToTheWholeRecording) {
  Combiner totals;
  for (Results& results : in_intervals(static_cast<std::int64_t>(5 + GetParam()), 1))
    totals.add_interval(std::move(results));

  EXPECT_EQ(sums_of(totals.finish()), sums_of(whole()));
}

TEST_P(Intervals, AreTheSameOnAnyNumberOfThreads) {
  const ThreadAllowance allowance{4};
  const auto as_json = [this](unsigned threads) {
    std::ostringstream out;
    for (const Results& results : in_intervals(6, threads)) write_json(out, results);
    return out.str();
  };

  EXPECT_EQ(as_json(1), as_json(4));
}

INSTANTIATE_TEST_SUITE_P(RandomRecordings, Intervals, testing::Range<std::uint64_t>(0, 16));

}  // namespace
}  // namespace tracebraid::test
