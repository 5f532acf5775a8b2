#include "tests/support/text.hpp"

#include <zlib.h>

#include <boost/algorithm/string/replace.hpp>

#include "tests/writers/random_text.hpp"

// After GoogleTest.
#include <rapidcheck/gtest.h>

namespace tracebraid::test {
namespace {

using testing::Not;
using writers::RandomText;

std::string two_ticks() { return tick(0, "1.000001") + tick(1, "1.000002"); }
std::vector<std::string> two_ticks_read() { return {"1000001000 0 tick 1 ", "1000002000 1 tick 1 "}; }

RC_GTEST_PROP(TextRoundTrip, GivesEachEventInTheOrderOfTheFile, (std::uint64_t seed)) {
  const RandomText random{static_cast<RandomText::Style>(seed % RandomText::style_count), seed, 1 + (seed % 150)};
  const Reading reading = Text{random.text}.read();

  RC_ASSERT(reading.lines() == random.events);
  RC_ASSERT(column_of(reading.traces, "common_pid") == random.tids);
  RC_ASSERT(reading.gaps() == "");
  RC_ASSERT(reading.traces.traces()[0].notes.empty());
}

TEST(TextRoundTrip, HoldsAcrossChunks) {
  for (const auto style : {RandomText::Style::kernel, RandomText::Style::script_with_chains}) {
    const RandomText random{style, 1, 30'000};

    ASSERT_GT(random.text.size(), 3U << 20U);
    EXPECT_TRUE(lines_of(random.text) == random.events);
  }
}

RC_GTEST_PROP(DamagedText, CostsOnlyTheLinesThatWereHit, (std::uint64_t seed, std::uint32_t place, char byte)) {
  RandomText random{static_cast<RandomText::Style>(seed % RandomText::style_count), seed, 40};
  RC_PRE(byte != '\0');
  random.text[place % random.text.size()] = byte;
  const Reading reading = Text{random.text}.read();
  const TimeRange span = *reading.traces.span();

  RC_ASSERT(reading.events.size() >= 38U);
  // The first line has no neighbour to say that it is too early, nor the last that it is too late.
  const std::int64_t inner_ns = reading.events[reading.events.size() - 2].time_ns - reading.events[1].time_ns;
  RC_ASSERT(inner_ns < 2'000'000'000);
  RC_ASSERT(span.begin.count() == reading.events.front().time_ns);
}

TEST(TextColumns, AreReadInEachKernelsLayout) {
  const Reading reading =
      Text{
          "     kworker/0:1-25    [000]   1.000001: a: n=1\n"
          " Binder:12_3 [a]-26    (   12) [001] dNh3   1.000002: a: n=2\n"
          "           <...>-27    (-------) [002] D.s1f   1.000003: a: n=3\n"
          " irq/9-acpi-28    [003] d..H2.1   1.000004: a: n=4\n"
          " a-1 [2] 3.4: x -29    [004] ....   1.000005: a: n=5\n"
          "  <idle>-0       5d.z.    1000006us+: a: n=6\n"}
          .read();
  const Trace& trace = reading.traces.traces()[0];

  EXPECT_THAT(times_of(reading), ElementsAre(1000001000, 1000002000, 1000003000, 1000004000, 1000005000, 1000006000));
  EXPECT_THAT(column_of(reading.traces, "common_pid"), ElementsAre(25, 26, 27, 28, 29, 0));
  EXPECT_THAT(column_of(reading.traces, "common_flags"), ElementsAre(-1, 0x2D, 0x91, 0x19, 0, 0x41));
  EXPECT_THAT(column_of(reading.traces, "common_preempt_count"), ElementsAre(-1, 3, 0xF1, 0x12, 0, 0));
  EXPECT_THAT(trace.thread_names, ElementsAre(std::pair{25, "kworker/0:1"}, std::pair{26, "Binder:12_3 [a]"},
                                              std::pair{28, "irq/9-acpi"}, std::pair{29, "a-1 [2] 3.4: x"}));
  EXPECT_THAT(trace.thread_processes, ElementsAre(std::pair{26, 12}));
}

TEST(TextColumns, NameTheBufferInstance) {
  const Reading reading =
      Text{
          "                  sh-5     [000]     1.000001: a: n=1\n"
          "io:               sh-5     [000]     1.000002: a: n=2\n"
          "io: CPU:0 [3 EVENTS DROPPED]\n"}
          .read();

  EXPECT_EQ(reading.traces.tracefiles()[1]->name, "io/cpu0");
  EXPECT_EQ(reading.traces.tracefiles()[1]->losses.at(0).lost, 3U);
  EXPECT_THAT(reading.traces.traces()[0].thread_names, ElementsAre(std::pair{5, "sh"}));
}

TEST(TextColumns, CountTicksWhereATimeHasNoPoint) {
  const Text text{tick(0, "3000000000")};

  EXPECT_TRUE(text.read().traces.traces()[0].clock.counts_ticks);
  EXPECT_THAT(times_of(text.read({.clock_frequency_hz = 2'000'000'000})), ElementsAre(1'500'000'000));
}

TEST(TextEvents, GetTheFieldsOfTheirTwinsInEveryWording) {
  const std::string to_idle = " ==> next_comm=swapper next_pid=0 next_prio=120";
  EXPECT_THAT(
      events_of(
          {"sched_switch: prev_comm=7 prev_pid=1 prev_prio=120 prev_state=R+" + to_idle,
           "sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state=D|K" + to_idle,
           "sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state=x" + to_idle + " vendor=3",
           "sched_switch:   prev_comm=7 prev_pid=1 prev_prio=120 prev_state=256 next_comm=b next_pid=2 next_prio=9",
           "sched_switch:   kworker/0:1:25 [120] W ==> b:2 [9]",
           "sched_wakeup: comm=a pid=1 prio=120 success=1 target_cpu=008",
           "sched_wakeup:   a:1 [120]<CANT FIND FIELD success> CPU:002", "softirq_entry: vec=9 [action=RCU]",
           "irq_handler_exit: irq=3 ret=handled", "block_rq_issue: 8,0 R 36 (12 00 ) 0 + 0 [a]",
           "block_rq_issue: 254,16 WS 512 () 16 + 1 be,0,4 [a]"}),
      ElementsAre("sched_switch 7 1 120 256 swapper 0 120 ", "sched_switch a 1 120 130 swapper 0 120 ",
                  "sched_switch a 1 120 16 swapper 0 120 3 ", "sched_switch 7 1 120 256 b 2 9 ",
                  "sched_switch kworker/0:1 25 120 128 b 2 9 ", "sched_wakeup a 1 120 1 8 ", "sched_wakeup a 1 120 2 ",
                  "softirq_entry 9 ", "irq_handler_exit 3 1 ", "block_rq_issue 8388608 R 36 12 00  0 0 a ",
                  "block_rq_issue 266338320 WS 512  16 1 16388 a "));
}

TEST(TextEvents, GetTheNamesThatTheKernelLeavesOut) {
  EXPECT_THAT(events_of({"tracing_mark_write: B|1|a=b", "0: E", "print:   tracing_mark_write: E|1", "do_timer <-tick",
                         "<stack trace>\n => schedule", "sys_read(fd: 3, count: 10)", "sys_read -> 0xfffffff5",
                         "sys_enter_read:  fd: 0x00000003, count: 0x00000010", "sys_getpid()", "Unknown type 7"}),
              ElementsAre("print tracing_mark_write B|1|a=b\n ", "print 0 E\n ", "print tracing_mark_write E|1\n ",
                          "function do_timer tick ", "kernel_stack ", "sys_enter_read 3 16 ", "sys_exit_read -11 ",
                          "sys_enter_read 3 16 ", "sys_enter_getpid ", "unknown Unknown type 7 "));
}

TEST(TextEvents, OfOtherNamesGetTheNarrowestTypesThatAllTheirValuesFit) {
  const Reading reading =
      Text{
          " sh-1 [000] 1.0: e: dev 8:1 a=-1 b=10 c=0x10 d=1 e=1 f=\"x y=2\" g=5 [ns] a=18446744073709551615\n"
          " sh-1 [000] 1.0: e: dev 8:1 a=2, b=1f c=0 d=2.5 e=two words f=\"\" g=6 [ns] a=1\n"}
          .read();

  ASSERT_EQ(reading.traces.types().size(), 1U);
  EXPECT_THAT(reading.traces.types()[0]->field_names(),
              testing::UnorderedElementsAre("text", "a", "b", "c", "d", "e", "f", "g", "a_2", "common_pid"));
  EXPECT_EQ(reading.events[0].values, "dev 8:1 -1 16 16 1 1 x y=2 5 18446744073709551615 ");
  EXPECT_EQ(reading.events[1].values, "dev 8:1 2 31 0 2.5 two words  6 1 ");
}

TEST(TextEvents, AreKeptAsTextIfTheirKeysAreData) {
  std::vector<std::string> bodies;
  for (int key = 0; key < 100; ++key) bodies.push_back(fmt::format("e: key{}=1", key));

  EXPECT_THAT(events_of(bodies), AllOf(testing::Contains("e key0=1 "), testing::Contains("e key99=1 ")));
}

TEST(PerfText, GivesSamplesLossesAndTheHeadersFacts) {
  const Reading reading =
      Text{
          "# hostname : board\n# arch : armv7l\n"
          "  Web 2   30/31    1.000001:     1000 cycles:ppp:  c0108c38 do_idle+0x1b ([kernel.kallsyms])\n"
          "  Web 2   30/31    1.000002: PERF_RECORD_LOST lost 9\n"
          "java    32 1.000003: cpu-clock: \n\t    d4ad7 run(int, int)+0x7 (/lib/a.so)\n\t    1 main (/a)\n\n"
          "    :-1    -1 [001] 1.000004: probe:open: (c0100000) fd=3\n"}
          .read();

  EXPECT_THAT(reading.lines(),
              ElementsAre("1000001000 -1 cycles:ppp 3222309944 30 31 1000 do_idle ",
                          "1000003000 -1 cpu-clock 32 run(int, int) ", "1000004000 1 probe:open 3222274048 3 "));
  EXPECT_THAT(column_of(reading.traces, "common_pid"), ElementsAre(-1, -1, -1));
  EXPECT_EQ(reading.results.summary.lost_events, 9U);
  EXPECT_EQ(reading.traces.traces()[0].architecture, "armv7l");
}

TEST(TextLosses, RunFromTheCpusLastEventToItsNextAcrossChunks) {
  std::string others;
  for (int index = 0; index < 30'000; ++index) others += tick(0, fmt::format("1.{:06}", 10 + index));
  const Reading reading = Text{tick(1, "1.000001") + others + "CPU:1 [LOST 77 EVENTS]\nCPU:2 [EVENTS DROPPED]\n" +
                               boost::replace_all_copy(others, " 1.0", " 1.1") + tick(1, "1.500000")}
                              .read();

  ASSERT_EQ(reading.results.gaps.size(), 2U);
  const Gap& counted = *std::ranges::find(reading.results.gaps, 1U, &Gap::cpu);
  EXPECT_EQ(std::tuple(counted.begin.count(), counted.end.count(), counted.lost),
            std::tuple(1000001001, 1500000000, 77U));
  EXPECT_FALSE(reading.results.damaged());
}

TEST(TextLosses, MakeEachCpuStartLateIfTheKernelOverwroteEvents) {
  const auto start_of_second_cpu = [](const std::string& text) {
    return Text{text}.read().traces.tracefiles()[1]->recorded.begin;
  };

  EXPECT_EQ(start_of_second_cpu("# entries-in-buffer/entries-written: 2/2   #P:2\n" + two_ticks()), earliest);
  EXPECT_EQ(start_of_second_cpu("# entries-in-buffer/entries-written: 2/9   #P:2\n" + two_ticks()), Time{1000002000});
  EXPECT_EQ(start_of_second_cpu(tick(0, "1.000001") + "##### CPU 1 buffer started ####\n" + tick(1, "1.000002")),
            Time{1000002000});
}

TEST(SavedText, ReadsTheSameHoweverItWasSaved) {
  std::string utf16 = "\xFF\xFE";
  for (const char letter : two_ticks()) utf16.append({letter, '\0'});
  std::string packed(256, '\0');
  uLongf size = packed.size();
  const std::string plain = two_ticks();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  const std::string page = "<!DOCTYPE html>\n<script>\nvar sample = '\n" + tick(7, "9.000000") + "';\n</script>\n";
  const std::string script = "  <script class=\"trace-data\" type=\"application/text\">\n";

  for (const std::string& text : {
           "\xEF\xBB\xBF" + boost::replace_all_copy(two_ticks(), "\n", "\r\n"),
           boost::replace_all_copy(two_ticks(), "\n", "\r\r\n"),
           "Run 7\n\nroot@board:~# cat trace\n" + two_ticks() + "root@board:~# ",
           std::string{"\0login: root\n", 13} + two_ticks(),
           utf16,
           page + "<!-- BEGIN TRACE -->\n<script>\n" + two_ticks() + "</script>\n",
           "capturing trace... done\nTRACE:\n" + packed.substr(0, size),
           fmt::format("{0}{1}{{\"traceEvents\": []}}  </script>\n{1}{2}  </script>\n</html>", page, script,
                       two_ticks()),
           page + "  <script>\n  var linuxPerfData = \"\\\n" + boost::replace_all_copy(two_ticks(), "\n", "\\n\\\n") +
               "           dummy-0000  [000] 0.0: 0: trace_event_clock_sync: parent_ts=0.0\\n\";\n  </script>\n",
       }) {
    const Reading reading = Text{text}.read();
    EXPECT_EQ(reading.lines(), two_ticks_read()) << text;
    EXPECT_THAT(reading.gaps(), IsEmpty()) << text;
    EXPECT_THAT(reading.traces.traces()[0].notes, IsEmpty()) << text;
  }
}

TEST(SavedText, SkipsAndCountsLinesThatAreNoEvents) {
  const Reading reading = Text{tick(0, "1.000001") + "[ 12.5] usb 1-1: reset\nnoise\n" + tick(1, "1.000002")}.read();

  EXPECT_EQ(reading.lines(), two_ticks_read());
  EXPECT_THAT(reading.traces.traces()[0].notes, ElementsAre(AllOf(HasSubstr("2 lines"), HasSubstr("line 2."))));
  EXPECT_THAT(reading.gaps(), IsEmpty());
}

TEST(SavedText, IsDamagedIfItsLastLineIsCutAnywhereButInItsLastValue) {
  const std::string line = " sh-1 [000] 1.000003: sched_waking: comm=a pid=1 prio=120 target_cpu=001";
  for (std::size_t size = 2; size <= line.size(); ++size) {
    const Reading reading = Text{two_ticks() + line.substr(0, size)}.read();
    const bool seems_whole = size > line.size() - 3;

    EXPECT_EQ(reading.events.size(), seems_whole ? 3U : 2U) << size;
    EXPECT_EQ(reading.results.damaged(), !seems_whole) << size;
    EXPECT_EQ(reading.traces.traces()[0].notes.size(), seems_whole ? 1U : 0U) << size;
  }
}

TEST(SavedText, IsNotDamagedIfAWholeFrameOrATagEndsIt) {
  const std::string page = "<html>\n<script class=\"trace-data\" type=\"application/text\">\n" + two_ticks();

  EXPECT_FALSE(Text{"a 1 1.000000: cycles: \n\t1f main (/a)"}.read().results.damaged());
  EXPECT_TRUE(Text{"a 1 1.000000: cycles: \n\t1f ma"}.read().results.damaged());
  EXPECT_EQ(lines_of(page.substr(0, page.size() - 1) + "</script>"), two_ticks_read());
  EXPECT_THAT(Text{page}.read().gaps(), HasSubstr("the page ends inside its trace"));
}

TEST(SavedText, IsDamagedWhereATimeFitsNeitherNeighbourButNotByAPause) {
  for (const std::string stray : {"905.000002", "0.000002"}) {
    const Reading reading = Text{tick(0, "5.000001") + tick(0, stray) + tick(0, "5.000003") + tick(0, "9000.0")}.read();

    EXPECT_THAT(times_of(reading), ElementsAre(5000001000, 5000003000, 9000000000000));
    EXPECT_THAT(reading.gaps(), HasSubstr("fits neither"));
  }
}

TEST(TextThatWeDoNotRead, IsRefusedByName) {
  EXPECT_THAT(refusal_of("Dear all,\nthe build is slow: see below.\n"), HasSubstr("no trace found"));
  EXPECT_THAT(refusal_of("# tracer: function_graph\n#\n 0)   1.4 us    |  mutex_unlock();\n"),
              HasSubstr("function_graph"));
  EXPECT_THAT(refusal_of(" 0)               |  vfs_write() {\n"), HasSubstr("function_graph"));
  EXPECT_THAT(refusal_of(" sh-1 [000] 1.0: funcgraph_entry:   |  vfs_write() {\n"), HasSubstr("function_graph"));
  EXPECT_THAT(refusal_of("# tracer: nop\n1 0 1000 c0100000 c0100004\n"), HasSubstr("context-info"));
  EXPECT_THAT(refusal_of(boost::replace_all_copy(two_ticks(), "\n", "\r")), HasSubstr("carriage returns"));
}

}  // namespace
}  // namespace tracebraid::test
