#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>
#include <tracebraid/combine.hpp>
#include <tracebraid/output.hpp>
#include <tracebraid/text.hpp>

#include "tests/support/scratch.hpp"
// After GoogleTest, which it needs.
#include <rapidcheck/gtest.h>

namespace tracebraid::test {
namespace {

RC_GTEST_PROP(Histogram, KeepsQuantilesWithinOneSixtyFourth, (std::uint64_t seed)) {
  std::mt19937_64 random{seed};
  std::vector<std::uint64_t> samples(100 * (1 + (random() % 10)));
  Histogram histogram;
  for (std::uint64_t& sample : samples) {
    const auto shift = random() % 64;
    histogram.add(sample = random() >> shift);
  }
  std::ranges::sort(samples);
  for (const std::size_t percent : {50, 99}) {
    const std::uint64_t exact = samples[(samples.size() * percent / 100) - 1];
    const auto [low, high] = std::minmax({exact, histogram.quantile(static_cast<double>(percent) / 100)});
    RC_ASSERT(high - low <= exact / 64);
  }
}

std::string json_of(const Results& results) {
  std::ostringstream out;
  write_json(out, results);
  return out.str();
}

Results saved_and_read(const Results& results) {
  const Scratch scratch;
  std::ofstream{scratch / "saved.json"} << json_of(results);
  return read_json(scratch / "saved.json");
}

Results random_run(std::mt19937_64& random, Histogram& all) {
  Results results;
  results.traces = {"trace" + std::to_string(random() % 100)};
  auto threads = results.table("threads", local<int>("tid"), key<std::string>("comm"), sum<std::uint64_t>("count"),
                               minimum<std::uint64_t>("min_ns"), distribution("wait_ns"));
  auto worst =
      results.table("worst", local<int>("tid"), maximum<std::uint64_t>("wait_ns")).order_by({"-wait_ns"}).keep(3);
  for (int tid = 0; tid < 3; ++tid) {
    Histogram waits;
    for (auto count = 1 + (random() % 100); count > 0; --count) {
      const std::uint64_t wait = random() % 100'000;
      waits.add(wait);
      all.add(wait);
    }
    threads.add(tid, random() % 2 == 0 ? "a" : "b", waits.count(), waits.min(), waits);
    worst.add(tid, waits.max() / 1000);
  }
  for (Table& table : results.tables) table.sort();
  return results;
}

Results combined(std::span<const Results> parts) {
  Combiner combiner;
  for (const Results& part : parts) combiner.add(part);
  return combiner.finish();
}

RC_GTEST_PROP(Combiner, GivesTheSameBytesInAnyOrderAndGrouping, (std::uint64_t seed)) {
  std::mt19937_64 random{seed};
  Histogram all;
  std::vector<Results> runs;
  for (auto count = 2 + (random() % 6); count > 0; --count) runs.push_back(random_run(random, all));
  const Results flat = combined(runs);
  while (runs.size() > 1) {
    std::ranges::shuffle(runs, random);
    const std::size_t size = 2 + (random() % (runs.size() - 1));
    Results group = saved_and_read(combined(std::span{runs}.last(size)));
    runs.resize(runs.size() - size);
    runs.push_back(std::move(group));
  }
  RC_ASSERT(json_of(runs.front()) == json_of(flat));

  Histogram together;
  for (const Row& row : flat.at("threads").rows) together.merge(*histogram_in(row.back()));
  RC_ASSERT(together.buckets() == all.buckets() && together.total() == all.total());
  RC_ASSERT(as_number(flat.at("worst").at(0, "wait_ns")) == as_number(to_cell(all.max() / 1000)));
}

TEST(Table, SortsByItsOrderAndThenByTheOtherColumns) {
  constexpr auto least = std::numeric_limits<std::int64_t>::min();
  Results results;
  results.table("t", key<std::string>("name"), sum<std::int64_t>("count"), local<std::int64_t>("tid"))
      .order_by({"-count", "tid"})
      .add("e", least, 0)
      .add("c", 5, 2)
      .add("b", 5, 2)
      .add("d", -1, 0)
      .add("a", 5, -3);
  Table& table = results.tables.front();
  table.sort();

  std::string names;
  for (const Row& row : table.rows) names += std::get<std::string>(row[0]);
  EXPECT_EQ(names, "abcde");
}

TEST(Combiner, RefusesResultsOfOtherOptions) {
  std::vector<Results> runs(2);
  runs[1].settings["sched.worst"] = "5";

  EXPECT_EQ(error_of([&] { combined(runs); }), R"(its option sched.worst is "5", and that of the others not set)");
}

TEST(SavedResults, OfVersionOneStayReadable) {
  const Results results = read_json(TESTS_FOLDER "/recorded/results-version-1.json");

  EXPECT_EQ(results.summary.events, 113'568U);
  EXPECT_EQ(results.summary.span->begin, Time{1798702750116143923});
  EXPECT_EQ(results.at("sched_worst").at(0, "wait_ns"), Cell{std::int64_t{75'817'527}});
  EXPECT_EQ(histogram_in(results.at("sched_latency").at(0, "latency_ns"))->count(), 403U);
}

TEST(SavedResults, OfANewerVersionAreRefused) {
  const Scratch scratch;
  std::ofstream{scratch / "new.json"} << R"({"format": "tracebraid-results", "version": 2})";

  EXPECT_THAT(error_of([&] { read_json(scratch / "new.json"); }),
              HasSubstr("a newer Tracebraid wrote it, as version 2"));
}

TEST(Output, KeepsTextFromATraceHarmless) {
  Results results;
  results.table("names", key<std::string>("name"), sum<int>("n"))
      .add("=1+1", -2)
      .add("a,\"b\"", 1)
      .add("\x1B[2J\xFF", 0);
  std::ostringstream csv;
  std::ostringstream text;
  write_csv(csv, results.tables[0]);
  write_text(text, results);

  EXPECT_THAT(csv.str(), HasSubstr("\"'=1+1\",-2\n\"a,\"\"b\"\"\",1\n"));
  EXPECT_THAT(text.str(), HasSubstr(R"(\x1b[2J\xff)"));
  EXPECT_THAT(json_of(results), HasSubstr(R"("\u001b[2J\ufffd")"));
}

TEST(Durations, AreReadExactly) {
  EXPECT_EQ(parse_duration("1798702751.955018625"), Time{1798702751955018625});
  EXPECT_EQ(parse_duration(" -1.5 ms"), Time{-1'500'000});
  EXPECT_EQ(parse_duration(".5min"), std::chrono::seconds{30});
  for (const char* wrong : {"", ".", "1.2.3", "1,5", "0.0000000001", "5 apples", "99999999999"})
    EXPECT_EQ(parse_duration(wrong), std::nullopt) << wrong;
}

}  // namespace
}  // namespace tracebraid::test
