#include <fmt/core.h>

#include <ranges>
#include <tracebraid/internal/state_hook.hpp>
#include <utility>

#include "tests/support/memory_trace.hpp"
#include "tests/support/scratch.hpp"
// After GoogleTest, which it needs.
#include <rapidcheck/gtest.h>

namespace tracebraid::test {
namespace {

using Serials = std::vector<std::uint64_t>;
using Log = std::vector<std::string>;

Serials delivered(const TraceSet& traces, const std::string& glob, Pass pass) {
  Serials serials;
  run_inline(
      traces,
      [&](OrderedSetup& setup) {
        auto events = setup.subscribe(glob);
        events.call([&serials, serial = events.field<std::uint64_t>("serial")](const Event& event) {
          serials.push_back(event[serial]);
        });
      },
      std::move(pass));
  return serials;
}

std::int64_t time_of(const std::vector<TracefileTimes>& times, std::uint64_t serial) {
  return times[serial >> 40U][serial >> 20U & 0xFFFFFU][serial & 0xFFFFFU];
}

RC_GTEST_PROP(Merge, EqualsThePlainHeapMergeOnAnyNumberOfThreads, (std::uint64_t seed)) {
  const auto times = random_times(seed, seed % 4 == 0 ? 6000 : 300);
  RC_ASSERT(delivered(memory_trace(times), "*", {.threads = 1 + static_cast<unsigned>(seed % 7)}) ==
            merged_by_definition(times));
}

RC_GTEST_PROP(Merge, KeepsItsOrderWhenEventsAreDroppedEarly, (std::uint64_t seed)) {
  const auto times = random_times(seed, 400);
  Serials expected = merged_by_definition(times);
  RC_PRE(!expected.empty());
  const auto [begin, end] =
      std::minmax({time_of(times, expected[seed % expected.size()]), time_of(times, expected[expected.size() / 2])});
  std::erase_if(expected, [&, range = TimeRange{Time{begin}, Time{end}}](auto serial) {
    return time_of(times, serial) % 2 == 0 || !range.contains(Time{time_of(times, serial)});
  });
  RC_ASSERT(delivered(memory_trace(times, random_slack), "odd",
                      {.begin = Time{begin}, .end = Time{end}, .threads = 3}) == expected);
}

void log_events(OrderedSetup& setup, Log& log) {
  setup.subscribe("*").call([&log](const Event& event) { log.push_back(std::to_string(event.time().count())); });
  setup.on_gap(
      [&log](const Gap& gap) { log.push_back(fmt::format("gap {} to {}", gap.begin.count(), gap.end.count())); });
}

TEST(Pass, DeliversDamageRightAfterTheLastGoodEvent) {
  Log log;
  const Results results = run_inline(memory_trace({{{10, 20}, {50, -1}, {90}}, {{15, 30, 60}}}),
                                     [&](auto& setup) { log_events(setup, log); });

  EXPECT_THAT(log, ElementsAre("10", "15", "20", "gap 21 to 90", "30", "60", "90"));
  EXPECT_TRUE(results.damaged());
  EXPECT_EQ(results.summary.events, 6U);
}

TEST(Pass, IsNotHeldUpByADamagedBlockThatClaimsAFarStart) {
  Log log;
  run_inline(memory_trace({{{10}, {-999'999}, {30}}, {{20, 40}}}), [&](auto& setup) { log_events(setup, log); });

  EXPECT_THAT(log, ElementsAre("10", "gap 11 to 30", "20", "30", "40"));
}

TEST(Pass, KeepsOrderAndPlacesAGapInTheLargeWindowsOfAWideTrace) {
  constexpr std::int64_t width = 250;
  constexpr std::int64_t count = 75'000;
  constexpr std::int64_t last_good = 20'000;
  std::vector<TracefileTimes> times(width, TracefileTimes(1));
  Log expected;
  for (std::int64_t time = 1; time < count; ++time) {
    times[time % width].back().push_back(time);
    expected.push_back(std::to_string(time));
    if (time != last_good) continue;
    times[time % width].insert(times[time % width].end(), {{time + 1, -1}, {}});
    expected.push_back(fmt::format("gap {} to {}", time + 1, time + width));
  }

  for (const unsigned threads : {1U, 4U}) {
    Log log;
    run_inline(memory_trace(times), [&](auto& setup) { log_events(setup, log); }, {.threads = threads});
    EXPECT_TRUE(log == expected) << "on " << threads << " threads";
  }
}

TEST(Pass, CallsBackByPriorityThenAsSubscribed) {
  Log log;
  run_inline(memory_trace({{{1}}}), [&](OrderedSetup& setup) {
    setup.subscribe("odd").call([&](const Event&) { log.emplace_back("after"); });
    setup.subscribe("*", Priority::before_state).call([&](const Event&) { log.emplace_back("before"); });
    setup.subscribe("o?d").call([&](const Event&) { log.emplace_back("later"); });
  });

  EXPECT_THAT(log, ElementsAre("before", "after", "later"));
}

struct Total {
  using Totals = std::int64_t;

  static void subscribe(Setup& setup, Totals& total) {
    setup.subscribe("*").call([&total, poison = setup.option<Time>("poison", Time{-1})](const Event& event) {
      if (event.time() >= poison && poison >= Time{}) throw std::runtime_error{"poisoned"};
      total += event.time().count();
    });
  }
  static void finish(Totals total, Results& results) { results.table("total", sum<std::int64_t>("times")).add(total); }
};

Registry with_total() {
  Registry registry;
  registry.add_mergeable<Total>("total", "");
  return registry;
}

std::vector<TracefileTimes> counting_times() {
  std::vector<TracefileTimes> times(4, TracefileTimes(50));
  for (std::int64_t time = 0; time < 40'000; ++time) times[time % 4][time / 800].push_back(time);
  return times;
}

TEST(Pass, MergesTheInstancesOfAMergeableHook) {
  const Results results =
      run_inline(memory_trace(counting_times()), [](auto&) {}, {.hooks = {"total"}, .threads = 5}, with_total());

  EXPECT_EQ(as_number(results.at("total").at(0, "times")), 39'999.0 * 40'000 / 2);
}

class OddTotal final : public Hook {
 public:
  explicit OddTotal(Setup& setup) {
    setup.subscribe("odd").call_with_batches([this](const Batch& batch) {
      for (std::size_t index = 0; index < batch.size(); ++index) total_ += batch[index].time().count();
    });
  }
  void merge(const OddTotal& other) { total_ += other.total_; }
  void finish(Results& results) override { results.table("total", sum<std::int64_t>("times")).add(total_); }

 private:
  std::int64_t total_ = 0;
};

TEST(Pass, PutsOnlyTheWantedEventsInBatches) {
  Registry registry;
  registry.add_mergeable<OddTotal>("odd", "");
  const auto total = [&, traces = memory_trace({{{1, 3, 4, 5, 7}, {9}}, {{2, 11, 13}}})](Pass pass) {
    pass.hooks = {"odd"};
    return as_number(run(traces, registry, pass).at("total").at(0, "times"));
  };

  EXPECT_EQ(total({}), 49);
  EXPECT_EQ(total({.begin = Time{3}, .end = Time{11}}), 35);
  EXPECT_EQ(total({.limit = 5}), 9);
}

struct Forgetful final : Hook {
  explicit Forgetful(Setup& /*setup*/) {}
  void finish(Results& /*results*/) override {}
};

TEST(Pass, RefusesAMergeableHookThatWouldKeepOnlyOneWorkersShare) {
  Registry registry;
  registry.add_mergeable<Forgetful>("forgetful", "");

  EXPECT_THAT(error_of([&] { run(TraceSet{}, registry, {.hooks = {"forgetful"}}); }), HasSubstr("setup.add_up"));
}

class BatchSizes final : public Hook {
 public:
  BatchSizes(Setup& setup, std::string table) : table_{std::move(table)} {
    setup.subscribe("*").call_with_batches([this](const Batch& batch) { ++sizes_[batch.size()]; });
    setup.add_up(sizes_);
  }
  void finish(Results& results) override {
    results.table(table_, key<std::size_t>("size"), sum<int>("batches")).add_rows(sizes_);
  }

 private:
  std::string table_;
  std::map<std::size_t, int> sizes_;
};

TEST(Pass, GivesWholeBlocksToEachOfTwoMergeableHooks) {
  Registry registry = with_total();
  registry.add_mergeable<BatchSizes>("sizes", "", std::string{"sizes"});
  const Results results =
      run_inline(memory_trace(counting_times()), [](auto&) {}, {.hooks = {"total", "sizes"}, .threads = 3}, registry);

  EXPECT_EQ(results.at("sizes").rows, (std::vector<Row>{{to_cell(200), to_cell(200)}}));
}

/// The state is the time of the latest even event.
class LatestEven final : public StateHook {
 public:
  explicit LatestEven(Setup& /*setup*/) {}
  void follow() {}
  void connect(OrderedSetup& setup) override {
    setup.subscribe("even", Priority::state).unfiltered().call([this](const Event& event) { time = event.time(); });
  }
  void thin(std::span<const Event> events, std::vector<Event>& kept) override {
    const auto last =
        std::find_if(events.rbegin(), events.rend(), [](const Event& event) { return event.name() == "even"; });
    if (last != events.rend()) kept.push_back(*last);
  }
  void advance(std::span<const Event> /*events*/, std::span<const Event> kept) override {
    if (!kept.empty()) time = kept.back().time();
  }
  void before_delivery(std::span<const Event> /*events*/) override {}
  void follow_gap(const Gap& /*gap*/, bool /*reports*/) override {}
  void follow_end(Time /*time*/, bool /*reports*/) override {}
  void finish(Results& /*results*/) override {}

  Time time{-1};
};

/// Logs each odd event with the state that it finds, holding the lines back until it must flush. It fails from the
/// option `poison` on.
class AfterEven final : public Hook {
 public:
  AfterEven(Setup& setup, std::string* log) {
    const LatestEven& state = setup.require<LatestEven>();
    output_ = &setup.ordered_output([log](std::string_view bytes) { *log += bytes; },
                                    [this] { *output_ += std::exchange(held_back_, {}); });
    setup.subscribe("odd").call([&state, this, poison = setup.option<Time>("poison", latest)](const Event& event) {
      if (event.time() >= poison) throw Error{"poisoned"};
      held_back_ += fmt::format("{} after {}\n", event.time().count(), state.time.count());
    });
  }
  void finish(Results& /*results*/) override {}

 private:
  std::string* output_;
  std::string held_back_;
};

std::string log_with_state(const TraceSet& traces, Pass pass) {
  std::string log;
  Registry registry;
  registry.add_mergeable<AfterEven>("after", "", &log);
  pass.hooks = {"after"};
  const ThreadAllowance allowance{pass.threads};
  run(traces, registry, pass);
  return log;
}

RC_GTEST_PROP(Pass, GivesEachWorkerTheTrueStateAndKeepsItsOutputInOrder, (std::uint64_t seed)) {
  const auto times = random_times(seed, seed % 4 == 0 ? 6000 : 300);
  std::string expected;
  std::int64_t even = -1;
  for (const std::uint64_t serial : merged_by_definition(times)) {
    const std::int64_t time = time_of(times, serial);
    if (time % 2 == 0) even = time;
    if (time % 2 != 0) expected += fmt::format("{} after {}\n", time, even);
  }
  RC_ASSERT(log_with_state(memory_trace(times), {.threads = 1 + static_cast<unsigned>(seed % 7)}) == expected);
}

TEST(Pass, NamesTheFirstFailureOfAHookWithStateOnAnyNumberOfThreads) {
  for (const unsigned threads : {1U, 2U, 7U}) {
    const Pass pass{.options = {{"after.poison", "20us"}}, .threads = threads};
    EXPECT_EQ(error_of([&] { log_with_state(memory_trace(counting_times()), pass); }),
              R"(hook "after", at event "odd" at 0.000020001 s: poisoned)");
  }
}

TEST(Pass, RunsAnOrderedHooksFilterInOrderAndNamesTheHookIfItFails) {
  std::vector<std::int64_t> times;
  const auto build = [&times](OrderedSetup& setup) {
    const auto test = [&times](const Event& event) {
      if (event.time() == Time{30'000}) throw Error{"enough"};
      times.push_back(event.time().count());
      return true;
    };
    setup.filter([&test](const EventType& /*type*/) { return Verdict{true, test, false}; });
  };

  EXPECT_EQ(error_of([&] { run_inline(memory_trace(counting_times()), build, {.threads = 4}); }),
            R"(hook "inline", at event "even" at 0.000030000 s: enough)");
  EXPECT_TRUE(std::ranges::equal(times, std::views::iota(std::int64_t{0}, std::int64_t{30'000})));
}

TEST(Pass, SaysHowOftenTimeGoesBack) {
  const Results results = run(memory_trace({{{10, 30, 20}, {25, 40}}}, Time{100}), {}, {});

  EXPECT_THAT(results.notes, ElementsAre(HasSubstr("Time goes back 2 times")));
}

TEST(Pass, StopsAllHooksAtTheSameEvent) {
  const auto stop_at_ten = [](OrderedSetup& setup) {
    setup.subscribe("even").call([stop = setup.stopper()](const Event& event) {
      if (event.time() == Time{10}) stop();
    });
  };
  const Results stopped =
      run_inline(memory_trace(counting_times()), stop_at_ten, {.hooks = {"total"}, .threads = 5}, with_total());
  const Results limited = run_inline(
      memory_trace(counting_times()), [](auto&) {}, {.hooks = {"total"}, .limit = 11, .threads = 5}, with_total());

  for (const Results* results : {&stopped, &limited}) {
    EXPECT_EQ(as_number(results->at("total").at(0, "times")), 55);
    EXPECT_EQ(results->summary.events, 11U);
    EXPECT_EQ(results->stopped_at, Time{10});
  }
}

TEST(Pass, NamesTheHookAndTheEventOfTheFirstFailure) {
  for (const unsigned threads : {1U, 6U}) {
    const Pass pass{.hooks = {"total"}, .options = {{"total.poison", "20us"}}, .threads = threads};
    EXPECT_EQ(error_of([&] { run_inline(memory_trace(counting_times()), [](auto&) {}, pass, with_total()); }),
              R"(hook "total", at event "even" at 0.000020000 s: poisoned)");
  }
  const auto thrower = [](OrderedSetup& setup) { setup.subscribe("odd").call([](const Event&) { throw 1; }); };
  EXPECT_THAT(error_of([&] { run_inline(memory_trace(counting_times()), thrower, {.threads = 4}); }),
              HasSubstr(R"("inline", at event "odd" at 0.000000001 s)"));
}

TEST(Pass, EndsWhenAskedTo) {
  const std::stop_source source;
  const auto interrupt = [&source](OrderedSetup& setup) {
    setup.subscribe("*").call([&source](const Event&) { source.request_stop(); });
  };

  EXPECT_EQ(error_of([&] {
              run_inline(memory_trace(counting_times()), interrupt, {.threads = 3, .stop = source.get_token()});
            }),
            "the pass was interrupted");
}

TEST(Pass, NeverHidesEventsFromAnUnfilteredSubscription) {
  Log log;
  run_inline(memory_trace({{{1, 2, 3}, {4, 5, 6}}}),
             [&](OrderedSetup& setup) {
               setup.filter([](const EventType& type) { return Verdict{type.name == "odd", {}, false}; });
               setup.subscribe("*", Priority::state).unfiltered().call([&](const Event& event) {
                 log.push_back(fmt::format("state {}", event.time().count()));
               });
               log_events(setup, log);
             },
             {.begin = Time{3}, .end = Time{4}});

  EXPECT_THAT(log, ElementsAre("state 1", "state 2", "state 3", "3", "state 4"));
}

TEST(Pass, SaysWhenTheBeginTimeLeavesAHookWithoutOneKindOfItsEvents) {
  const auto notes = [](std::optional<Time> begin, bool unfiltered) {
    const auto build = [unfiltered](OrderedSetup& setup) {
      Subscription registrations = setup.subscribe("even");
      (unfiltered ? registrations.unfiltered() : registrations).call([](const Event& /*event*/) {});
      setup.subscribe("odd").call([](const Event& /*event*/) {});
    };
    return run_inline(memory_trace({{{2, 3, 5, 7}}}), build, {.begin = begin}).notes;
  };

  EXPECT_THAT(notes(Time{4}, false), ElementsAre(HasSubstr(R"(The hook "inline" got no "even" in this range)")));
  EXPECT_THAT(notes(Time{4}, true), IsEmpty());
  EXPECT_THAT(notes(Time{2}, false), IsEmpty());
  EXPECT_THAT(notes(std::nullopt, false), IsEmpty());
}

TEST(Pass, SuggestsNearMatchesBeforeItStarts) {
  const TraceSet traces = memory_trace({{{1}}});
  const auto error = [&](const std::function<void(OrderedSetup&)>& build, const Pass& pass = {}) {
    return error_of([&] { run_inline(traces, build, pass, with_total()); });
  };

  EXPECT_THAT(error([](auto&) {}, {.hooks = {"totl"}}), HasSubstr("did you mean total?"));
  EXPECT_THAT(error([](auto&) {}, {.hooks = {"total"}, .options = {{"total.poisn", "1"}}}),
              HasSubstr("did you mean total.poison?"));
  EXPECT_THAT(error([](auto&) {}, {.hooks = {"total"}, .options = {{"total.poison", "soon"}}}),
              HasSubstr("is not a duration"));
  EXPECT_THAT(error([](auto& setup) { setup.subscribe("evn"); }), HasSubstr("did you mean even?"));
  EXPECT_THAT(error([](OrderedSetup& setup) { (void)setup.subscribe("odd").field<int>("seral"); }),
              HasSubstr(R"(has no field "seral"; it has: serial)"));
  EXPECT_THAT(error([](OrderedSetup& setup) { (void)setup.subscribe("odd").field<int>("serial"); }),
              HasSubstr("does not fit a 32-bit integer"));
}

struct Circular final : Hook {
  explicit Circular(OrderedSetup& setup) { setup.require<Circular>(); }
  void finish(Results& /*results*/) override {}
};

struct Shared final : Hook {
  explicit Shared(OrderedSetup& /*setup*/) {}
  void finish(Results& /*results*/) override {}
};

TEST(Pass, SharesARequiredHookAndRefusesCircles) {
  run_inline(TraceSet{}, [](OrderedSetup& setup) { EXPECT_EQ(&setup.require<Shared>(), &setup.require<Shared>()); });
  EXPECT_THAT(error_of([] { run_inline(TraceSet{}, [](OrderedSetup& setup) { setup.require<Circular>(); }); }),
              HasSubstr("requires it in turn"));
}

TEST(Registry, DescribesAHookAndRefusesItsNameTwice) {
  Registry registry = with_total();

  EXPECT_EQ(registry.describe("total").options.at(0).name, "poison");
  EXPECT_EQ(registry.describe("total").tables.at(0).name, "total");
  EXPECT_THAT(error_of([&] { registry.add_mergeable<Total>("total", ""); }), HasSubstr("already a hook named"));
}

}  // namespace
}  // namespace tracebraid::test
