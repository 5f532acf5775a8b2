// One state, however it is held: in bursts or in order, whole or in ranges.

#include <tracebraid/kernel/state.hpp>
#include <tracebraid/losses.hpp>

#include "tests/hooks/kernel_text.hpp"

namespace tracebraid::test {
namespace {

Script reads_on_two_cpus() {
  Script script;
  script.switches(10, 0, 0, 8).switches(10, 1, 0, 9);
  for (std::int64_t round = 1; round <= 3; ++round) {
    script.enters(100 * round, 0, "read", {{"fd", 3}}).leaves((100 * round) + 10, 0, "read", round);
    script.enters((100 * round) + 20, 1, "read", {{"fd", 4}}).leaves((100 * round) + 30, 1, "read", 10 * round);
  }
  return script;
}

/// A mergeable hook that does what a function says.
struct Listening {
  std::function<void(Setup&)> subscribe;
};

Results run_mergeable(const TraceSet& traces, const std::function<void(Setup&)>& listen) {
  Registry registry;
  registry.add_mergeable<Listening>("listening", "", listen);
  return run(traces, registry, {.hooks = {"listening"}, .threads = 1});
}

TEST(Bursts, GiveEachThreadsCallsInItsOrderWithTheirResults) {
  std::map<std::int64_t, std::vector<std::int64_t>> results;
  run_mergeable(reads_on_two_cpus().opened(), [&results](tracebraid::Setup& setup) {
    setup.require<kernel::State>().on_syscall(
        setup, [&results](const kernel::Syscall& call) { results[call.thread->tid].push_back(call.result); });
  });

  EXPECT_THAT(results[8], ElementsAre(1, 2, 3));
  EXPECT_THAT(results[9], ElementsAre(10, 20, 30));
}

TEST(Bursts, GiveWayToTheStreamsOrderForAListenerThatTakesTheEvent) {
  std::vector<std::int64_t> results;
  run_mergeable(reads_on_two_cpus().opened(), [&results](tracebraid::Setup& setup) {
    setup.require<kernel::State>().on_syscall(setup, [&results](const Event& /*event*/, const kernel::Syscall& call) {
      results.push_back(call.result + (*call.arguments)["fd"].value_or(0));
    });
  });

  EXPECT_THAT(results, ElementsAre(4, 14, 5, 24, 6, 34));
}

TEST(Bursts, RefuseAQuestionThatTheyCannotAnswerExactly) {
  const auto listen = [](tracebraid::Setup& setup) {
    const auto& state = setup.require<kernel::State>();
    state.on_syscall(setup, [&state](const kernel::Syscall& call) { std::ignore = state.status(*call.thread); });
  };

  EXPECT_THAT(error_of([&] { run_mergeable(reads_on_two_cpus().opened(), listen); }), HasSubstr("Event"));
}

TEST(Bursts, ShowTheCallThatAThreadIsInToAHookThatOnlyAsks) {
  std::vector<std::string> modes;
  run_inline(reads_on_two_cpus().opened(), [&modes](OrderedSetup& setup) {
    const auto& state = setup.require<kernel::State>();
    setup.subscribe("syscall_*_read").call([&](const Event& event) {
      if (event.cpu() == 0U) modes.emplace_back(to_string(state.modes(*state.running(event)).back().mode));
    });
  });

  EXPECT_THAT(modes, ElementsAre("syscall", "user", "syscall", "user", "syscall", "user"));
}

TEST(ThreadStates, AgreeWithCpuTimeAndAddUpOverRanges) {
  KernelText text;
  text.switches(0, 0, 0, 10)
      .wakes(200, 0, 10, 11, 0)
      .switches(300, 0, 10, 11, "R")
      .switches(700, 0, 11, 10)
      .switches(1000, 0, 10, 0);
  const auto running = [&text](Pass pass) {
    const Results results = text.results(std::move(pass));
    auto states = rows(results, "thread_states", {"tid", "running_ns"});
    EXPECT_THAT(rows(results, "cpu_by_thread", {"tid", "cpu_ns"}), testing::UnorderedElementsAreArray(states));
    std::ranges::sort(states);
    return states;
  };
  const Time middle = std::chrono::microseconds{1'000'500};

  EXPECT_THAT(running({}), ElementsAre("10 600000", "11 400000"));
  EXPECT_THAT(running({.end = middle}), ElementsAre("10 300000", "11 200000"));
  EXPECT_THAT(running({.begin = middle}), ElementsAre("10 300000", "11 200000"));
}

TEST(Losses, MayHideOnlyWhatTouchesThem) {
  Losses losses;
  losses.add(Time{10}, Time{20});
  losses.add(Time{15}, Time{30});
  losses.add(Time{50}, Time{60});

  EXPECT_FALSE(losses.may_hide(Time{0}, Time{9}));
  EXPECT_FALSE(losses.may_hide(Time{30}, Time{49}));
  EXPECT_FALSE(losses.may_hide(Time{60}));
  EXPECT_EQ(losses.first_hidden(Time{0}, Time{99}), Time{10});
  EXPECT_EQ(losses.first_hidden(Time{25}, Time{26}), Time{25});
}

}  // namespace
}  // namespace tracebraid::test
