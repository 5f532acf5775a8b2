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

RC_GTEST_PROP(Histogram, TakesManyValuesAsItTakesEach, (const std::vector<std::uint32_t>& numbers)) {
  const std::vector<std::uint64_t> values{numbers.begin(), numbers.end()};
  Histogram each;
  Histogram all;
  for (const std::uint64_t value : values) each.add(value);
  all.add_all(values);

  RC_ASSERT(all.buckets() == each.buckets());
  RC_ASSERT(std::tuple(all.count(), all.total(), all.min(), all.max()) ==
            std::tuple(each.count(), each.total(), each.min(), each.max()));
}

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

RC_GTEST_PROP(Table, SortsAsComparingItsCellsWould, (std::uint64_t seed)) {
  std::mt19937_64 random{seed};
  const auto any_cell = [&random]() -> Cell {
    const auto small = static_cast<std::int64_t>(random() % 5) - 2;
    std::string text(random() % 17, 'a');
    if (!text.empty()) text[random() % text.size()] = std::array{'\0', 'a', '\xff'}.at(random() % 3);
    const std::array<Cell, 6> cells{Cell{}, small, ~(random() % 3), static_cast<double>(small) / 3, text, text};
    return cells.at(random() % cells.size());
  };
  Table table;
  table.columns = {{"a"}, {"b"}, {"c"}};
  table.order = {"-b"};
  for (std::uint64_t count = random() % 300; count > 0; --count)
    table.rows.push_back({any_cell(), any_cell(), any_cell()});
  std::vector<Row> expected = table.rows;
  std::ranges::sort(expected, [](const Row& one, const Row& other) {
    const std::array signs{compare(other[1], one[1]), compare(one[0], other[0]), compare(one[2], other[2])};
    return signs < std::array{0, 0, 0};
  });
  table.sort();

  RC_ASSERT(table.rows == expected);
}

TEST(Combiner, GivesNoDistributionWhereOneRunHadValuesButNoneOfThem) {
  Histogram five;
  five.add(5);
  const auto run_with = [](const Row& row) {
    Results results;
    results.add_table("groups", {{"min", Combine::minimum}, {"total", Combine::sum}, {"value", Combine::distribution}})
        .rows = {row};
    return results;
  };
  const Results natural = run_with({to_cell(5), to_cell(5), to_cell(five)});
  const Results negative = run_with({to_cell(-2), to_cell(-2), Cell{}});
  const Results without_values = run_with(Row(3));
  const Row unknown{to_cell(-2), to_cell(3), Cell{}};

  EXPECT_EQ(combined(std::array{natural, negative, without_values}).at("groups").rows.at(0), unknown);
  EXPECT_EQ(combined(std::array{without_values, negative, natural}).at("groups").rows.at(0), unknown);
  EXPECT_NE(histogram_in(combined(std::array{without_values, natural}).at("groups").at(0, "value")), nullptr);
}

TEST(Combiner, RefusesResultsOfOtherOptions) {
  std::vector<Results> runs(2);
  runs[1].settings["sched.worst"] = "5";

  EXPECT_EQ(error_of([&] { combined(runs); }), R"(its option sched.worst is "5", and that of the others not set)");
}

RC_GTEST_PROP(Histogram, MergesAsIfAllWereAddedToOne, (const std::vector<std::uint8_t>& sizes)) {
  std::mt19937_64 random{sizes.size()};
  Histogram all;
  Histogram merged;
  for (const unsigned size : sizes) {
    Histogram part;
    for (unsigned sample = 0; sample < size; ++sample) {
      const std::uint64_t value = random() >> (20 + (size % 44));
      part.add(Time{value});
      all.add(value);
    }
    merged.merge(part);
  }
  RC_ASSERT(merged.buckets() == all.buckets() && merged.count() == all.count() && merged.max() == all.max());
}

Results of_first_release() {
  Results results;
  results.settings = {{"hooks", "disks"}};
  results.table("disks", key<int>("device"), sum<int>("count")).add(254 << 20, 1);
  return results;
}

Results of_later_release() {
  Results results;
  results.release = "0.2.0";
  results.settings = {{"hooks", "disks locks"}, {"disks.depth", "3"}};
  results
      .table("disks", key<std::string>("host"), key<int>("device").in(Unit::device), sum<int>("count"),
             sum<int>("errors"))
      .add("a", 254 << 20, 10, 0)
      .add("b", 254 << 20, 100, 0);
  results.table("locks", sum<int>("count")).add(1);
  return results;
}

TEST(Combiner, KeepsWhatAllReleasesHaveAndNamesTheRest) {
  const Results sum = combined(std::array{of_first_release(), of_later_release()});
  std::ostringstream text;
  write_text(text, sum);

  EXPECT_THAT(text.str(), HasSubstr("  device  count\n   254:0    111\n"));
  EXPECT_THAT(sum.notes, testing::ElementsAre(HasSubstr("disks.errors is left out"),
                                              HasSubstr("disks.host is left out"), HasSubstr("locks is left out")));
  EXPECT_EQ(sum.find("locks"), nullptr);
  EXPECT_EQ(json_of(combined(std::array{of_later_release(), of_first_release()})), json_of(sum));
}

TEST(Combiner, RefusesAFilterOnOneSideWhateverTheRelease) {
  Results filtered = of_later_release();
  filtered.settings["filter.expression"] = "cpu == 1";

  EXPECT_THAT(error_of([&] { combined(std::array{of_first_release(), filtered}); }), HasSubstr("filter.expression"));
}

TEST(Combiner, SaysHowManyRunsFilledATable) {
  std::vector<Results> runs(3);
  for (Results& run : runs) run.table("t", sum<int>("count")).add(1).needs(&run != runs.data(), "more");
  std::ostringstream text;
  write_text(text, saved_and_read(combined(runs)));

  EXPECT_THAT(text.str(), HasSubstr("t, from 2 of the 3 runs"));
}

TEST(Results, OfAClockThatCountsTicksShowNoTime) {
  std::vector<Trace> traces(1);
  traces[0].clock.counts_ticks = true;
  traces[0].notes = {"A note of the reader."};
  Results results;
  results.summary = {2, 0, TimeRange{Time{}, Time{3'000'000'000}}};
  results.findings = {"It took 3.00 s."};
  results.table("t", sum<Time>("cpu_ns")).order_by({"-cpu_ns"}).add(Time{3'000'000'000});
  results.cover(TraceSet{std::move(traces)}, {});
  std::ostringstream text;
  write_text(text, saved_and_read(results));

  EXPECT_THAT(text.str(), testing::AllOf(HasSubstr("in 3,000,000,000 ticks"), HasSubstr("cpu_ticks\n  3,000,000,000"),
                                         HasSubstr("--clock-frequency"), HasSubstr("A note of the reader.")));
  EXPECT_THAT(json_of(results), testing::Not(testing::AnyOf(HasSubstr("_ns"), HasSubstr("3.00 s"))));
}

TEST(Output, ShowsAddressesInHexAndADistributionWithItsCountAndMaximum) {
  Histogram sizes;
  for (const unsigned size : {1, 2, 50}) sizes.add(size);
  Results results;
  results.table("t", key<std::uint64_t>("site").in(Unit::address), distribution("size")).add(0xFFFFFFFF81000001, sizes);
  std::ostringstream csv;
  write_csv(csv, results.tables[0]);

  EXPECT_EQ(csv.str(), "site,count,size_p50,size_p99,size_p999,size_max\n0xffffffff81000001,3,2,50,50,50\n");
  EXPECT_THAT(json_of(results), HasSubstr(R"("site": 18446744071578845185)"));
}

TEST(Output, KeepsTheOrderOfManyRows) {
  Results results;
  auto table = results.table("t", key<int>("n"));
  std::string lines = "n\n";
  std::string objects;
  for (int number = 0; number < 70'000; ++number) {
    table.add(number);
    lines += std::to_string(number) + "\n";
    objects += (number == 0 ? "\n      {\"n\": " : ",\n      {\"n\": ") + std::to_string(number) + "}";
  }
  std::ostringstream csv;
  write_csv(csv, results.tables[0]);

  EXPECT_TRUE(csv.str() == lines);
  EXPECT_TRUE(json_of(results).ends_with("\"t\": [" + objects + "]}\n}\n"));
}

TEST(Output, ShortensLongTextUnlessAllIsAskedFor) {
  const std::string name = "start" + std::string(600, '-') + "é end";
  Results results;
  results.table("t", key<std::string>("name")).add(name);
  std::ostringstream brief;
  std::ostringstream whole;
  write_text(brief, results);
  write_text(whole, results, {.top = 0});

  EXPECT_THAT(brief.str(), HasSubstr("start" + std::string(16, '-') + "…" + std::string(37, '-') + "é end\n"));
  EXPECT_THAT(whole.str(), HasSubstr(name));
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

TEST(SavedResults, WithANumberThatDoesNotFitAreRefused) {
  Results results;
  results.summary = {2, 0, TimeRange{Time{1}, Time{7777}}};
  results.gaps.emplace_back().cpu = 8888;
  const Scratch scratch;
  const auto error_with = [&](const std::string& number, const std::string& replacement) {
    std::string json = json_of(results);
    json.replace(json.find(number), number.size(), replacement);
    std::ofstream{scratch / "edited.json"} << json;
    return error_of([&] { read_json(scratch / "edited.json"); });
  };

  EXPECT_THAT(error_with("7777", "1e28"), HasSubstr("expected a whole number, but found 1e+28"));
  EXPECT_THAT(error_with("7777", "7.5"), HasSubstr("expected a whole number, but found 7.5"));
  EXPECT_THAT(error_with("7777", "9223372036854775808"), HasSubstr("9223372036854775808 is out of range"));
  EXPECT_THAT(error_with("8888", "4294967296"), HasSubstr("4294967296 is out of range"));
  EXPECT_THAT(error_with("8888", "-1"), HasSubstr("-1 is out of range"));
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

RC_GTEST_PROP(Table, ShowsTheSameTextWhenItDropsTheRowsPastTheTop, (std::uint64_t seed)) {
  const std::size_t top = 1 + (seed % 100);
  const auto text_with = [seed, top](std::size_t kept) {
    std::mt19937_64 random{seed};
    Results results;
    auto table = results.table("bytes", key<std::string>("file"), sum<std::int64_t>("total"));
    table.order_by({"-total"}).cut_to(kept);
    for (auto count = random() % 1000; count > 0; --count)
      table.add(std::to_string(count), static_cast<std::int64_t>(random() % 50));
    results.tables.front().sort();
    RC_ASSERT(kept == 0 || results.tables.front().rows.size() <= kept);
    std::ostringstream out;
    write_text(out, results, {.top = top});
    return out.str();
  };
  RC_ASSERT(text_with(top) == text_with(0));
}

}  // namespace
}  // namespace tracebraid::test
