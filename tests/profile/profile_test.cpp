#include <tracebraid/profile.hpp>

#include "tests/profile/scripted_stacks.hpp"

namespace tracebraid::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// Lines of "comm;outer;inner WEIGHT".
std::vector<std::string> stacks_of(const StackScript& script, Pass pass, const ThreadTimes* within = nullptr) {
  Profile profile;
  Registry registry = builtin_hooks();
  keep_profile(registry, profile, within);
  pass.hooks.emplace_back("profile");
  const ThreadAllowance allowance{pass.threads};
  run(script.with_stacks(), registry, pass);
  std::vector<std::string> lines;
  for (const Profile::Stack& stack : profile.stacks) {
    std::string line = stack.comm;
    for (const std::uint32_t function : stack.functions) append_folded(line, profile.functions[function].name);
    lines.push_back(fmt::format("{} {}", line, stack.weight));
  }
  return lines;
}

Pass off_cpu_pass(std::optional<Time> begin = {}, std::optional<Time> end = {}) {
  return {.options = {{"profile.off-cpu", "true"}}, .begin = begin, .end = end};
}

/// Thread 1 sleeps from 200 to 500 and from 600 on. Thread 2 is preempted from 500 to 600, and dies at 700.
StackScript two_threads() {
  StackScript script;
  script.leaves_in(100, 0, 1, "Idle").leaves_in(200, 1, 2, "main Read").leaves_in(500, 2, 1, "spin", 0);
  return script.leaves_in(600, 1, 2, "main Poll").leaves_in(700, 2, 0, "Exit", 16);
}

TEST(Profile, WeighsByPeriodAndCountsARecursiveFunctionOnce) {
  StackScript script;
  script.sample(1, 1, "main walk walk", 30).sample(2, 1, "main walk", 10).sample(3, 1, "main", 60);
  const TraceSet traces = script.with_stacks();

  const Results results = run(traces, builtin_hooks(), {.hooks = default_hooks(traces)});

  EXPECT_THAT(rows(results, "functions", {"function", "module", "self", "total"}),
              ElementsAre("main app 60 100", "walk app 40 40"));
  EXPECT_EQ(as_number(results.at("functions").at(1, "total_percent")), 40);
  EXPECT_THAT(results.findings, Contains(HasSubstr("main in app has 60.0% of clock")));
}

TEST(Profile, NeverAddsTwoKindsOfSample) {
  StackScript script;
  script.sample(1, 1, "main", 10).sample(2, 1, "main", 7, "faults");
  Pass faults;
  add_filter(faults, "", {"faults"});

  EXPECT_THAT(stacks_of(script, {}), ElementsAre("app;main 10"));
  EXPECT_THAT(stacks_of(script, faults), ElementsAre("app;main 7"));
  EXPECT_THAT(run(script.with_stacks(), builtin_hooks(), {.hooks = {"profile"}}).notes, Contains(HasSubstr("faults")));
}

TEST(Profile, CountsATracepointOnlyIfItIsChosen) {
  Pass switches;
  add_filter(switches, "prev_tid == 1", {"sched_switch"});

  EXPECT_THAT(default_hooks(two_threads().with_stacks()), testing::Not(Contains("profile")));
  EXPECT_THAT(stacks_of(two_threads(), switches), ElementsAre("app;main;Poll 1", "app;main;Read 1"));
}

TEST(Profile, KeepsOnlyTheSamplesInTheTimesOfTheirOwnThread) {
  StackScript script;
  script.sample(10, 1, "before").sample(20, 1, "inside").sample(25, 2, "other").sample(40, 1, "inside");
  script.sample(41, 1, "after");
  ThreadTimes times;
  times.add("", 1, {Time{22}, Time{30}});
  times.add("", 1, {Time{20}, Time{40}});

  EXPECT_THAT(stacks_of(script, {}, &times), ElementsAre("app;inside 20"));
}

TEST(Profile, NoNameBreaksAFoldedLine) {
  std::string stack = "main";
  append_folded(stack, "Lfoo;::bar\n");

  EXPECT_EQ(stack, "main;Lfoo:::bar\\x0a");
}

TEST(OffCpu, LastsFromEachSwitchOutToTheNextSwitchIn) {
  EXPECT_THAT(stacks_of(two_threads(), off_cpu_pass()),
              ElementsAre("t1;main;Poll 400", "t1;main;Read 300", "t2;spin 100"));
}

TEST(OffCpu, IsCutToTheRange) {
  EXPECT_THAT(stacks_of(two_threads(), off_cpu_pass(Time{450}, Time{520})),
              ElementsAre("t1;main;Read 50", "t2;spin 20"));
}

TEST(OffCpu, AsksTheFilterAboutTheSwitchOut) {
  for (const std::string expression : {"prev_state == 0", "comm == \"t2\""}) {
    Pass pass = off_cpu_pass();
    add_filter(pass, expression);
    EXPECT_THAT(stacks_of(two_threads(), pass), ElementsAre("t2;spin 100")) << expression;
  }
}

TEST(OffCpu, IsCutToTheTimesOfItsThread) {
  ThreadTimes times;
  times.add("", 1, {Time{150}, Time{250}});
  times.add("", 1, {Time{480}, Time{610}});

  EXPECT_THAT(stacks_of(two_threads(), off_cpu_pass(), &times), ElementsAre("t1;main;Poll 10", "t1;main;Read 70"));
}

TEST(OffCpu, CountsOnlyUpToALoss) {
  StackScript script;
  script.leaves_in(100, 0, 1, "Idle").leaves_in(200, 1, 0, "main Read").loses(0, 300, 400);
  script.leaves_in(500, 0, 1, "Idle");

  EXPECT_THAT(stacks_of(script, off_cpu_pass()), ElementsAre("t1;main;Read 100"));
}

TEST(OffCpu, IsTheSameOnAnyNumberOfThreads) {
  StackScript script;
  constexpr std::int64_t rounds = 20'000;
  for (std::int64_t round = 0; round < rounds; ++round)
    script.leaves_in(1 + (round / 25), 1 + (round % 3), 1 + ((round + 1) % 3), round % 2 == 0 ? "even" : "odd");
  Pass pass = off_cpu_pass();
  pass.threads = 1;
  const auto alone = stacks_of(script, pass);
  pass.threads = 4;

  EXPECT_EQ(alone.size(), 6U);
  EXPECT_EQ(stacks_of(script, pass), alone);
}

}  // namespace
}  // namespace tracebraid::test
