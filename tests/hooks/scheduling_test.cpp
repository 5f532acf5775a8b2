#include "tests/hooks/script.hpp"

namespace tracebraid::test {
namespace {

auto cpus(const Results& results) {
  return rows(results, "cpu_by_cpu", {"cpu", "busy_ns", "idle_ns", "unknown_ns", "switches"});
}
auto threads(const Results& results) { return rows(results, "cpu_by_thread", {"tid", "comm", "cpu_ns"}); }
auto waits(const Results& results) { return rows(results, "sched_worst", {"tid", "cpu", "wakeup_ns", "wait_ns"}); }

TEST(CpuTime, IsUnknownBeforeTheFirstSwitchAndRunsToTheLastEvent) {
  const Results results =
      Script{}.switches(100, 0, 7, 8).switches(300, 0, 8, 0).switches(900, 0, 0, 8).event(5, 1, "other").results();

  EXPECT_THAT(cpus(results), ElementsAre("0 300 600 100 3", "1 0 0 1000 0"));
  EXPECT_THAT(threads(results), ElementsAre("8 t8 300"));
}

TEST(CpuTime, IsUnknownForASliceThatAnotherThreadEnds) {
  EXPECT_THAT(cpus(Script{}.switches(100, 0, 0, 8).switches(300, 0, 9, 0).results()), ElementsAre("0 0 700 300 2"));
}

TEST(CpuTime, IsUnknownFromALossToTheFirstSwitchAfterIt) {
  const Results results = Script{}.switches(100, 0, 0, 8).loses(0, 200, 400).switches(450, 0, 8, 9).results();

  EXPECT_THAT(cpus(results), ElementsAre("0 650 0 350 2"));
  EXPECT_THAT(results.notes, ElementsAre(HasSubstr("lower bounds")));
}

TEST(CpuTime, IsClippedToTheRangeAndSplitByMode) {
  Script script;
  script.switches(100, 0, 0, 8)
      .leaves(200, 0, "read")
      .enters(300, 0, "read")
      .event(350, 0, "irq_handler_entry", {{"irq", 4}, {"name", "tty"}});
  script.event(360, 0, "irq_handler_exit", {{"irq", 4}}).leaves(400, 0, "read");
  const Results results = script.results({.begin = Time{150}, .end = Time{600}});

  EXPECT_THAT(cpus(results), ElementsAre("0 450 0 0 0"));
  EXPECT_THAT(rows(results, "cpu_by_mode", {"mode", "cpu_ns"}),
              ElementsAre("user 300", "system 90", "unknown 50", "interrupt 10"));
}

TEST(Threads, AreShownUnderTheirNameAfterExec) {
  Script script;
  script.switches(100, 0, 0, 8)
      .event(200, 0, "sched_process_exec",
             {{"filename", "/usr/bin/a-rather-long-program-name"}, {"tid", 8}, {"old_tid", 8}});

  EXPECT_THAT(threads(script.results()), ElementsAre("8 a-rather-long-p 900"));
}

TEST(Threads, KeepTheirOwnRowsWhenATidIsUsedAgain) {
  Script script;
  script.switches(100, 0, 0, 8).switches(200, 0, 8, 1, 16).forks(300, 1, 8, 8).forks(310, 1, 9, 1);
  script.names[8] = "second";
  const Results results = script.switches(400, 0, 1, 8).switches(950, 0, 8, 9).results();

  EXPECT_THAT(threads(results), ElementsAre("8 second 550", "1 t1 200", "8 t8 100", "9 t9 50"));
  EXPECT_THAT(rows(results, "cpu_by_process", {"pid", "comm", "cpu_ns"}), testing::Contains("1 t1 250"));
}

TEST(Threads, HandOverTheirCallWhenASecondaryOneExecs) {
  Script script;
  script.switches(100, 0, 0, 9)
      .enters(150, 0, "execve")
      .event(200, 0, "sched_process_exec", {{"filename", "sh"}, {"tid", 8}, {"old_tid", 9}});
  const Results results = script.leaves(250, 0, "execve").results();

  EXPECT_THAT(threads(results), ElementsAre("8 sh 800", "9 t9 100"));
  EXPECT_THAT(rows(results, "syscalls_slowest", {"tid", "duration_ns"}), ElementsAre("8 100"));
}

TEST(Waits, StartAtTheFirstWakeEvent) {
  EXPECT_THAT(waits(Script{}.wakes(100, 0, 8).wakes(120, 1, 8, "sched_wakeup").switches(150, 1, 0, 8).results()),
              ElementsAre("8 1 100 50"));
}

TEST(Waits, AreOneForWakingSwitchOutWakeupSwitchIn) {
  Script script;
  script.switches(50, 1, 0, 8)
      .wakes(100, 0, 8)
      .switches(110, 1, 8, 0)
      .wakes(120, 0, 8, "sched_wakeup")
      .switches(150, 1, 0, 8);

  EXPECT_THAT(waits(script.results()), ElementsAre("8 1 120 30"));
}

TEST(Waits, AreDroppedForALossOnAnyCpu) {
  EXPECT_THAT(waits(Script{}.wakes(100, 0, 8).loses(1, 110, 120).switches(150, 0, 0, 8).results()), IsEmpty());
}

TEST(Waits, CountWholeInTheRangeThatHoldsTheirEnd) {
  const Script script = Script{}.switches(10, 0, 5, 0).wakes(100, 0, 8).switches(300, 0, 0, 8);

  EXPECT_THAT(waits(script.results({.end = Time{299}})), IsEmpty());
  EXPECT_THAT(waits(script.results({.begin = Time{300}})), ElementsAre("8 0 100 200"));
}

TEST(Waits, NameTheWakerAndWhoHeldTheCpuLongest) {
  Script script;
  script.switches(10, 0, 0, 5).event(90, 0, "x86_irq_vectors_local_timer_entry", {{"vector", 236}}).wakes(100, 0, 8);
  script.event(105, 0, "x86_irq_vectors_local_timer_exit", {{"vector", 236}})
      .switches(200, 0, 5, 6)
      .enters(210, 0, "splice")
      .wakes(490, 0, 9);
  script.switches(500, 0, 6, 8).switches(510, 0, 8, 9);

  EXPECT_THAT(rows(script.results(), "sched_worst", {"tid", "waker_tid", "waker", "blame_tid", "blame_ns", "blame_in"}),
              ElementsAre("8 - local_timer 6 300 splice", "9 6 t6 6 10 splice"));
}

TEST(Waits, AreBlamedExactlyAfterThousandsOfSwitches) {
  Script script;
  script.switches(1, 0, 0, 5).wakes(12, 0, 8);
  for (std::int64_t time = 10; time < 30'000; time += 10)
    script.switches(time + 3, 0, 5, 6).switches(time + 10, 0, 6, 5);
  script.switches(30'001, 0, 5, 8);

  EXPECT_THAT(rows(script.results({}, 40'000), "sched_worst", {"blame_tid", "blame_ns"}), ElementsAre("6 20993"));
}

TEST(Preemption, IsMeasuredForThreadsThatStillWantedToRun) {
  Script script;
  script.recipe.properties["kernel_release"] = "4.1.0";
  script.switches(100, 0, 8, 9, 1024).switches(130, 0, 9, 8, 512).switches(200, 0, 8, 9, 0).switches(250, 0, 9, 8, 1);

  EXPECT_THAT(rows(script.results(), "sched_preempted", {"tid", "count", "max_ns", "total_ns"}),
              ElementsAre("8 2 50 80"));
}

TEST(Vocabulary, SaysOnceWhichTableAnUnreadableEventLimits) {
  Script script;
  script.event(1, 0, "sched_waking", {{"tid", "eight"}}).event(2, 0, "sched_waking", {{"tid", "nine"}});
  const Results results =
      script.event(100, 0, "sched_switch", {{"prev_tid", 0}, {"prev_state", "R"}, {"next_tid", 8}}).results();

  EXPECT_THAT(threads(results), ElementsAre("8  900"));
  EXPECT_EQ(results.find("sched_latency"), nullptr);
  EXPECT_THAT(results.notes, ElementsAre(HasSubstr("\"prev_state\", which limits sched_preempted"),
                                         HasSubstr("\"tid\", which limits sched_latency")));
}

TEST(Hosts, KeepSeparateStates) {
  const Scratch scratch;
  for (const std::int64_t time : {100, 400}) {
    Script script;
    script.recipe.properties["hostname"] = fmt::format("host{}", time);
    script.switches(time, 0, 0, 8).write(scratch / std::to_string(time));
  }

  EXPECT_THAT(rows(run(open({scratch.path()}), builtin_hooks(), {.hooks = {"cpu"}}), "cpu_by_thread",
                   {"host", "tid", "cpu_ns"}),
              ElementsAre("host100 8 900", "host400 8 600"));
}

}  // namespace
}  // namespace tracebraid::test
