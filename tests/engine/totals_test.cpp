#include <set>
#include <tracebraid/histogram.hpp>

#include "tests/support/memory_trace.hpp"
#include "tests/support/scratch.hpp"

namespace tracebraid::test {
namespace {

/// The times 0 to 39,999, in 200 blocks.
TraceSet many_blocks() {
  std::vector<TracefileTimes> times(4, TracefileTimes(50));
  for (std::int64_t time = 0; time < 40'000; ++time) times[time % 4][time / 800].push_back(time);
  return memory_trace(times);
}

template <class H>
Results run_alone(const Pass& pass, const auto&... arguments) {
  Registry registry;
  registry.add_mergeable<H>("alone", "", arguments...);
  Pass own = pass;
  own.hooks = {"alone"};
  const ThreadAllowance allowance{pass.threads};
  return run(many_blocks(), registry, own);
}

struct CountAndTime {
  std::uint64_t count = 0;
  Time time{};
};

struct EveryKind {
  std::uint64_t number = 0;
  bool flag = false;
  Histogram histogram{};
  std::set<int> set{};
  std::map<std::string, CountAndTime> by_name{};
  std::vector<int> by_place{};
  Least<Time> least{};
  Greatest<int> greatest{};
};

TEST(AddUp, TakesEveryMemberOfAStructWithoutBeingToldOfThem) {
  EveryKind sum{1, false, {}, {1}, {{"a", {1, Time{5}}}}, {1}, {Time{7}}, {}};
  EveryKind other{2, true, {}, {1, 2}, {{"a", {2, Time{6}}}, {"b", {1, Time{1}}}}, {10, 20}, {Time{9}}, {-3}};
  other.histogram.add(8);

  add_up(sum, other);

  EXPECT_EQ(sum.number, 3U);
  EXPECT_TRUE(sum.flag);
  EXPECT_EQ(sum.histogram.total(), 8U);
  EXPECT_THAT(sum.set, ElementsAre(1, 2));
  EXPECT_EQ(sum.by_name.at("a").time, Time{11});
  EXPECT_EQ(sum.by_name.at("b").count, 1U);
  EXPECT_THAT(sum.by_place, ElementsAre(11, 20));
  EXPECT_EQ(*sum.least, Time{7});
  EXPECT_EQ(*sum.greatest, -3);
}

struct ByNameAndHalf {
  using Totals = std::map<std::pair<std::string, std::int64_t>, CountAndTime>;

  static void subscribe(Setup& setup, Totals& totals) {
    setup.subscribe("*").call([&totals](const Event& event) {
      add_up(totals[{std::string{event.name()}, event.time().count() / 20'000}], {1, Time{2}});
    });
  }
  static void finish(const Totals& totals, Results& results) {
    results
        .table("t", key<std::string>("name"), key<std::int64_t>("half"), sum<std::uint64_t>("count"), sum<Time>("t_ns"))
        .order_by({"name", "half"})
        .add_rows(totals);
  }
};

TEST(Totals, AreTheSameOnAnyNumberOfThreadsAndFillSeveralColumnsFromOneKey) {
  const auto row = [](std::string_view name, int half) {
    return Row{to_cell(name), to_cell(half), to_cell(10'000), to_cell(20'000)};
  };
  for (const unsigned threads : {1U, 5U}) {
    EXPECT_THAT(run_alone<ByNameAndHalf>({.threads = threads}).at("t").rows,
                ElementsAre(row("even", 0), row("even", 1), row("odd", 0), row("odd", 1)));
  }
}

/// Sends the events themselves, which must still be readable when their turn comes.
struct RanksInOrder {
  using Totals = InOrder<std::vector<std::uint64_t>>;

  bool also_from_workers;

  void subscribe(Setup& setup, Totals& ranks) const {
    auto& chunk = setup.ordered_output<std::vector<Event>>([&ranks](const std::vector<Event>& events) {
      for (const Event& event : events) ranks->emplace_back(event.field("serial").as_unsigned() >> 40U);
    });
    setup.subscribe("*").call([&chunk](const Event& event) { chunk.push_back(event); });
    if (also_from_workers) ranks->clear();
  }
  static void finish(const Totals& ranks, Results& results) {
    std::uint64_t in_place = 0;
    for (std::size_t index = 0; index < ranks->size(); ++index) in_place += (*ranks)[index] == index % 4 ? 1 : 0;
    results.table("t", sum<std::uint64_t>("in_place")).add(in_place);
  }
};

TEST(Totals, GetTypedOutputInTheOrderOfTheStream) {
  for (const unsigned threads : {1U, 5U})
    EXPECT_EQ(run_alone<RanksInOrder>({.threads = threads}, false).at("t").at(0, "in_place"), to_cell(40'000));
}

TEST(Totals, RefuseAWorkersOwnUseOfWhatIsFilledInOrder) {
  EXPECT_THAT(error_of([] { run_alone<RanksInOrder>({.threads = 2}, true); }),
              HasSubstr("would lose a worker's share"));
}

struct WritesToFullDisk {
  static void subscribe(Setup& setup) {
    std::string& out = setup.ordered_output([](std::string_view /*bytes*/) { throw OutputError{"the disk is full"}; });
    setup.subscribe("*").call([&out](const Event& /*event*/) { out += '.'; });
  }
};

TEST(Totals, AFailureToWriteIsNotLaidOnTheHook) {
  EXPECT_EQ(error_of([] { run_alone<WritesToFullDisk>({.threads = 2}); }), "the disk is full");
}

}  // namespace
}  // namespace tracebraid::test
