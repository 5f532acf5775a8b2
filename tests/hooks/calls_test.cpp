#include "tests/hooks/script.hpp"

namespace tracebraid::test {
namespace {

auto calls(const Results& results) { return rows(results, "syscalls", {"name", "count", "errors", "total_ns"}); }
Script running() { return Script{}.switches(10, 0, 0, 8); }

TEST(Syscalls, PairAnEntryWithTheExitOfItsThreadOnAnyCpu) {
  Script script = running().leaves(20, 0, "poll").enters(30, 0, "poll").enters(100, 0, "read").switches(110, 0, 8, 0);
  const Results results = script.switches(150, 1, 0, 8)
                              .leaves(160, 1, "read", -512)
                              .enters(200, 1, "read")
                              .leaves(210, 1, "write")
                              .results();

  EXPECT_THAT(calls(results), ElementsAre("read 1 1 60"));
  EXPECT_THAT(rows(results, "syscalls_slowest", {"comm", "begin_ns", "error"}), ElementsAre("t8 100 ERESTARTSYS"));
}

TEST(Syscalls, AreCountedInTextWhereverAGarbledExitStands) {
  const auto line = [](int millisecond, std::string_view text) {
    return fmt::format(" a-8 [000] .... 1.{:03}: {}\n", millisecond, text);
  };
  for (const bool is_first : {true, false}) {
    const Scratch scratch;
    writers::write_file(scratch / "text",
                        (is_first ? line(0, "sys_exit: NR ?") : "") + line(1, "sys_enter: NR 0 (3, 0, 0, 0, 0, 0)") +
                            line(3, "sys_exit: NR 0 = 5") + line(4, "sys_enter: NR 59 (0, 0, 0, 0, 0, 0)") +
                            line(5, is_first ? "sys_exit: NR 59 = 0" : "sys_exit: NR ?"));
    const TraceSet traces = open({scratch / "text"}, {.architecture = "x86_64"});
    EXPECT_THAT(calls(run(traces, builtin_hooks(), {.hooks = {"syscalls"}})),
                ElementsAre("read 1 0 2000000", "execve 1 0 1000000"));
  }
}

TEST(Syscalls, AreCountedOnceHoweverManyAndOnlyWhereSelected) {
  Script script = running();
  for (std::int64_t time = 100; time < 30'100; time += 10) script.calls(time, "read", {{"fd", 3}}, 2);

  EXPECT_THAT(calls(script.results({}, 40'000)), ElementsAre("read 3000 0 3000"));
  EXPECT_THAT(rows(script.results({.begin = Time{5100}}, 40'000), "io_by_thread", {"read_bytes"}), ElementsAre("5000"));
  EXPECT_THAT(calls(script.results({.end = Time{20'095}}, 40'000)), ElementsAre("read 2000 0 2000"));
}

TEST(Statistics, OfARangeBeforeTheFirstSwitchAreUnknownAndAskForNoEvent) {
  EXPECT_THAT(rows(running().results({.end = Time{5}}), "cpu_by_cpu", {"busy_ns", "unknown_ns"}), ElementsAre("0 5"));
}

TEST(Syscalls, AreNotPairedAcrossALoss) {
  EXPECT_THAT(
      calls(
          running().enters(100, 0, "read").loses(0, 110, 120).switches(130, 0, 0, 8).leaves(140, 0, "read").results()),
      IsEmpty());
}

TEST(Syscalls, SurviveAnotherCpusLossOnlyIfTheyStayedOnTheirOwn) {
  Script script = running().loses(1, 105, 500).enters(100, 0, "read").leaves(120, 0, "read");
  script.enters(200, 0, "poll").switches(210, 0, 8, 0).switches(220, 0, 0, 8).leaves(230, 0, "poll");

  EXPECT_THAT(calls(script.results()), ElementsAre("read 1 0 20"));
}

TEST(Syscalls, ThatTheTracerCouldNotNameMatchAnyExit) {
  Script script =
      running().enters(100, 0, "unknown", {{"id", 15}}).event(110, 0, "compat_syscall_exit_unknown", {{"ret", -4096}});
  script.event(200, 0, "sys_exit_group").event(300, 0, "sys_newfstat").event(330, 0, "exit_syscall", {{"ret", -4095}});

  EXPECT_THAT(calls(script.results()), ElementsAre("newfstat 1 1 30", "unknown_15 1 0 10"));
}

TEST(Syscalls, AreNamedForTheRecordedMachine) {
  for (const auto& [machine, name] :
       {std::pair{"x86_64", "uname"}, {"aarch64", "read"}, {"i686", "dup2"}, {"armv7l", "dup2"}, {"vax", "63"}}) {
    Script script{writers::ftrace};
    script.recipe.properties = {{"uname", std::string{"Linux box 6.1 "} + machine}, {"common_pid", "8"}};
    script.event(100, 0, "sys_enter", {{"id", 63}})
        .event(101, 0, "sys_enter_other")
        .event(119, 0, "sys_exit_other", {{"ret", 0}});
    const Results results = script.event(120, 0, "sys_exit", {{"id", 63}, {"ret", 0}}).results();

    EXPECT_THAT(rows(results, "syscalls_slowest", {"name", "comm", "duration_ns"}),
                ElementsAre(name + std::string{"  20"}));
  }
}

TEST(Threads, ThatNoEventNamesGetTheirSavedCommandLine) {
  Script script{writers::ftrace};
  script.recipe.properties = {{"common_pid", "8"}, {"command_lines", "8 my worker\n"}};
  script.event(100, 0, "sys_enter_sync").event(120, 0, "sys_exit_sync", {{"ret", 0}});

  EXPECT_THAT(rows(script.results(), "syscalls_slowest", {"name", "comm"}), ElementsAre("sync my worker"));
}

TEST(Interrupts, PairByCpuFamilyAndNumberAndIncludeWhatNests) {
  Script script =
      running().event(90, 0, "irq_softirq_exit", {{"vec", 1}}).event(100, 0, "irq_softirq_entry", {{"vec", 1}});
  script.event(110, 0, "irq_handler_entry", {{"irq", 1}, {"name", "kbd"}})
      .event(112, 1, "irq_handler_exit", {{"irq", 1}});
  script.event(115, 0, "irq_handler_exit", {{"irq", 1}})
      .switches(120, 0, 8, 9)
      .event(150, 0, "irq_softirq_exit", {{"vec", 1}});
  script.event(200, 0, "irq_softirq_entry", {{"vec", 12}})
      .loses(0, 210, 220)
      .event(230, 0, "irq_softirq_exit", {{"vec", 12}});

  EXPECT_THAT(rows(script.results(), "irqs", {"kind", "number", "name", "total_ns"}),
              ElementsAre("hard 1 kbd 5", "soft 1 TIMER 50"));
}

TEST(Io, FollowsDescriptorsThroughDupForkExecAndClose) {
  Script script =
      running().event(11, 0, "lttng_statedump_file_descriptor", {{"pid", 8}, {"fd", 1}, {"filename", "/dev/tty"}});
  script.calls(20, "openat", {{"filename", "data"}, {"flags", 0x80000}}, 3).calls(30, "dup2", {{"oldfd", 3}}, 4);
  script.calls(40, "splice", {{"fd_in", 3}, {"fd_out", 1}}, 1000)
      .calls(50, "read", {{"fd", 3}}, -4)
      .calls(55, "sendmmsg", {{"fd", 3}}, 2);
  script.forks(60, 8, 9, 9).calls(70, "close", {{"fd", 4}}, 0).calls(80, "write", {{"fd", 4}}, 7).switches(90, 0, 8, 9);
  script.event(100, 0, "sched_process_exec", {{"filename", "cat"}, {"tid", 9}, {"old_tid", 9}});
  const Results results = script.calls(110, "read", {{"fd", 4}}, 200).calls(120, "read", {{"fd", 3}}, 30).results();

  EXPECT_THAT(rows(results, "io_by_thread", {"tid", "read_bytes", "write_bytes"}),
              ElementsAre("8 1000 1007", "9 230 0"));
  EXPECT_THAT(
      rows(results, "io_by_file", {"file", "read_bytes", "write_bytes"}),
      ElementsAre("data 1200 0", "/dev/tty 0 1000", "unknown (fd 3) of cat (9) 30 0", "unknown (fd 4) of t8 (8) 0 7"));
}

TEST(Io, NamesNoFileWhoseDescriptorALossMayHaveChanged) {
  Script script =
      running().calls(20, "openat", {{"filename", "old"}, {"flags", 0}}, 3).loses(0, 100, 200).switches(210, 0, 0, 8);
  script.calls(220, "read", {{"fd", 3}}, 50)
      .calls(230, "openat", {{"filename", "new"}, {"flags", 0}}, 3)
      .calls(240, "read", {{"fd", 3}}, 9);

  EXPECT_THAT(rows(script.results(), "io_by_file", {"file", "read_bytes"}),
              ElementsAre("unknown (fd 3) of t8 (8) 50", "new 9"));
}

TEST(BlockRequests, RunFromTheLastIssueToTheCompletionOfTheSameSector) {
  const auto request = [](std::int64_t sector, std::int64_t count, std::int64_t flags) {
    return Script::Fields{{"dev", 8}, {"sector", sector}, {"nr_sector", count}, {"rwbs", flags}};
  };
  Script script;
  script.event(100, 0, "block_rq_issue", request(64, 8, 1))
      .event(110, 0, "block_rq_issue", request(64, 8, 1))
      .event(120, 0, "block_rq_issue", request(128, 8, 4));
  script.event(130, 1, "block_rq_complete", request(64, 0, 1))
      .event(150, 1, "block_rq_complete", request(64, 8, 1))
      .event(190, 1, "block_rq_complete", request(128, 8, 4));

  EXPECT_THAT(rows(script.results(), "block_latency", {"dev", "op", "total_ns"}),
              ElementsAre("8 read 70", "8 write 40"));
}

}  // namespace
}  // namespace tracebraid::test
