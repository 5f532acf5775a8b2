#include "tests/profile/scripted_stacks.hpp"

namespace tracebraid::test {
namespace {

Results why_thread_1(const StackScript& script, std::int64_t begin, std::int64_t end) {
  Pass pass{.hooks = {"why"}, .begin = Time{begin}, .end = Time{end}};
  add_filter(pass, "tid == 1");
  return run(script.with_stacks(), builtin_hooks(), pass);
}

/// Thread 1 waits for thread 2, which runs from 200 to 600.
StackScript waits_for_worker() {
  StackScript script;
  script.leaves_in(100, 0, 1, "Idle").leaves_in(200, 1, 2, "main Read");
  script.sample(250, 2, "work parse").sample(300, 2, "work encode").sample(350, 2, "work encode");
  script.sample(400, 2, "work encode").wakes(600, 0, 1);
  return script.leaves_in(600, 2, 1, "work Read").sample(650, 1, "main reply");
}

TEST(PathStacks, ARunningStepHasItsHottestStack) {
  const Results results = why_thread_1(waits_for_worker(), 200, 700);

  EXPECT_THAT(rows(results, "path", {"tid", "activity", "stack"}),
              ElementsAre("2 running work;encode", "1 running main;reply"));
  EXPECT_THAT(results.findings.front(), testing::EndsWith("which ran for 400 ns, 75% of it in encode."));
}

TEST(PathStacks, SamplesOutsideTheStepDoNotCount) {
  EXPECT_THAT(rows(why_thread_1(waits_for_worker(), 200, 280), "causes", {"stack"}), ElementsAre("work;parse"));
}

TEST(PathStacks, ASampleInATimersInterruptCountsForWhatThatInterrupted) {
  StackScript script;
  script.leaves_in(100, 0, 1, "Idle").wakes(150, 0, 2);
  script.event(300, 0, "irq_handler_entry", {{"irq", 0}, {"name", "timer"}});
  script.sample(301, 1, "main spin").event(302, 0, "irq_handler_exit", {{"irq", 0}});

  EXPECT_THAT(rows(why_thread_1(script, 200, 400), "causes", {"activity", "stack"}),
              ElementsAre("running main;spin", "interrupted "));
}

TEST(PathStacks, ASleepHasTheStackOfItsSwitchEvenIfThatIsBeforeTheRange) {
  StackScript script;
  script.leaves_in(100, 0, 1, "Idle").leaves_in(200, 1, 0, "main nap Do_nanosleep X_schedule");
  script.event(800, 0, "irq_handler_entry", {{"irq", 5}, {"name", "rtc"}}).wakes(801, 0, 1);
  script.event(802, 0, "irq_handler_exit", {{"irq", 5}});
  script.leaves_in(810, 0, 1, "Idle");

  for (const std::int64_t begin : {150, 500}) {
    const Results results = why_thread_1(script, begin, 805);
    EXPECT_EQ(rows(results, "causes", {"stack"}).front(), "main;nap;Do_nanosleep;X_schedule");
    EXPECT_THAT(results.findings.front(), testing::EndsWith(", in Do_nanosleep, called from nap."));
  }
}

}  // namespace
}  // namespace tracebraid::test
