"""Choosing the delay that `why` explains, finding inversions, and saying what changed."""

import json
from pathlib import Path
from typing import Any

from kernel_text import FUTEX_WAIT, KernelText
from support import BUILD, SAMPLE, CommandTest

CAUSES = BUILD / "causes-lttng"
REQUESTS = ("--from", "request_begin", "--to", "request_end", "--key", "id")
X86 = ("--architecture", "x86_64")
MS = 1_000_000


class Aiming(CommandTest):
    def finding(self, *arguments: object) -> str:
        return self.json("why", *arguments)["findings"][0]

    def bounds(self, *arguments: object) -> tuple[int, int]:
        path = self.json("why", *arguments)["tables"]["path"]
        return path[0]["begin_ns"], path[-1]["end_ns"]

    def test_an_inversion_comes_before_any_wait(self) -> None:
        for options in ((), ("--comm", "inv-high")):
            self.assertRegex(self.finding(CAUSES, *options), "^A priority inversion took 74.1 ms: inv-high.*inv-medium")

    def test_a_threads_worst_stall_may_be_a_call(self) -> None:
        for options in (("--comm", "writer"), ("--call", "fsync")):
            self.assertRegex(self.finding(SAMPLE, *options), "^The slowest fsync took 22.9 ms: .*writer")

    def test_a_preemption_counts_as_a_wait_does_and_a_real_time_victim_is_pointed_out(self) -> None:
        trace = KernelText({1: 49}).switch(0, 2).wake(10, 1).switch(20, 1, "R").switch(30, 2, "R")
        trace.event(31, "sys_enter: NR 74 (3, 0, 0, 0, 0, 0)").switch(5030, 1, "R").switch(5040, 2)
        self.assertEqual(
            self.finding(trace.save(self.scratch / "trace"), *X86),
            "The longest preemption took 5.00 ms: t2 (2) kept t1 (1) off CPU 0 for 5.00 ms, although t1 (1) is a "
            "real-time thread and t2 (2) is not. t2 (2) was mostly in fsync.",
        )

    def test_a_wait_for_an_idle_cpu_blames_no_thread(self) -> None:
        trace = KernelText({}).switch(0, 2).switch(5, 0).wake(10, 1).switch(5010, 1, "R").switch(5020, 0)
        finding = self.finding(trace.save(self.scratch / "t"))
        self.assertIn("waited 5.00 ms for CPU 0, which was idle meanwhile", finding)

    def test_a_process_needs_no_tid(self) -> None:
        self.assertRegex(self.finding(CAUSES, *REQUESTS, "--pid", 212), "^request 25 took 59.7 ms")
        self.assertRegex(self.finding(CAUSES, "--pid", 212), r"^[\w ]+ took [\d.]+ ms")

    def test_a_lifetime_runs_from_the_fork(self) -> None:
        forks = self.output("print", SAMPLE, "-e", "sched_process_fork", "--filter", "child_tid == 194", "-f", "jsonl")
        self.assertEqual(self.bounds(SAMPLE, "--tid", 194, "--lifetime")[0], json.loads(forks)["time_ns"])
        self.assertIn("needs a thread", self.error("why", SAMPLE, "--lifetime", status=2))

    def test_a_child_has_the_name_that_it_takes_after_the_range(self) -> None:
        finding = self.finding(SAMPLE, "--tid", 194, "--begin", "1798702750.8902", "--for", "10ms")
        self.assertIn("launcher (190) kept wl-child (194) off", finding)

    def test_ranges_by_their_length(self) -> None:
        moment = 1_798_702_751 * 10**9
        for options, expected in (
            (("--around", f"{moment}ns"), (-10 * MS, 10 * MS)),
            (("--around", f"{moment}ns", "--for", "2ms"), (-MS, MS)),
            (("--begin", f"{moment}ns", "--for", "2ms"), (0, 2 * MS)),
            (("--end", f"{moment}ns", "--for", "2ms"), (-2 * MS, 0)),
        ):
            self.assertEqual(tuple(time - moment for time in self.bounds(SAMPLE, "--tid", 187, *options)), expected)
        for options in (("--around", "+1s", "--end", "+2s"), ("--for", "soon"), ("--for", "-1s")):
            self.error("stats", SAMPLE, *options, status=2)

    def test_no_answer_is_a_failure_that_says_what_to_do(self) -> None:
        self.assertIn("record sched_switch", self.error("why", CAUSES / "ust"))
        self.assertIn("did you mean fsync", self.error("why", SAMPLE, "--call", "fsink"))

    def test_the_hook_explains_the_span_that_the_summary_names(self) -> None:
        findings = self.json("stats", CAUSES, *REQUESTS, "--hook", "why")["findings"]
        self.assertEqual(["request 25 took" in finding for finding in findings], [True, True])


class Inversions(CommandTest):
    def inverted(self, with_calls: bool, owner_sleeps: int = 100) -> Path:
        """Thread 10 waits for 11, which 12 keeps off the CPU for 60 ms. 11 then sleeps, and 40 small cases follow."""
        trace = KernelText({10: 19, 12: 49}).switch(0, 11).hand_over(10, 10, "R")
        if with_calls:
            trace.event(15, FUTEX_WAIT)
        trace.switch(20, 11).hand_over(30, 12, "R").switch(60_030, 11).switch(60_040, 0, "D")
        trace.hand_over(60_040 + owner_sleeps, 11)
        for time in range(60_100 + owner_sleeps, 64_100 + owner_sleeps, 100):
            trace.wake(time, 12).hand_over(time, 10, "R")
            if with_calls:
                trace.event(time + 1, "sys_exit: NR 202 = 0").event(time + 2, FUTEX_WAIT)
            trace.switch(time + 5, 12).switch(time + 55, 11)
        return trace.save(self.scratch / "trace")

    def worst(self, result: dict[str, Any]) -> tuple[object, ...]:
        return tuple(result["tables"]["inversions"][0][name] for name in ("tid", "owner_tid", "blame_tid", "blame_ns"))

    def test_the_worst_is_found_among_many_although_its_owner_slept(self) -> None:
        for threads in (1, 4):
            result = self.json("stats", self.inverted(True), *X86, "--threads", threads)
            self.assertEqual(self.worst(result), (10, 11, 12, 60 * MS))
            self.assertIn("on a futex", result["findings"][0])

    def test_without_named_calls_it_is_found_with_a_doubt(self) -> None:
        for with_calls in (True, False):
            result = self.json("stats", self.inverted(with_calls))
            self.assertEqual(self.worst(result), (10, 11, 12, 60 * MS))
            self.assertIn("may not have been on a lock", result["findings"][0])

    def test_one_under_a_tenth_of_the_sleep_is_left_out(self) -> None:
        result = self.json("stats", self.inverted(True, owner_sleeps=600_000), *X86)
        self.assertEqual(self.worst(result), (10, 11, 12, 50_000))

    def test_none_is_said_only_where_one_could_show(self) -> None:
        trace = KernelText().switch(0, 1).switch(10, 2)
        output = self.output("stats", trace.save(self.scratch / "trace"), "--hook", "inversions")
        self.assertEqual(("none" in output, "record sched_switch and sched_waking" in output), (False, True))
        trace.hand_over(20, 1)
        self.assertIn("none", self.output("stats", trace.save(self.scratch / "trace"), "--hook", "inversions"))


class Spans(CommandTest):
    def test_own_time_leaves_out_what_is_nested(self) -> None:
        trace = KernelText().switch(0, 1).mark(10, "B|1|outer").mark(20, "B|1|middle").mark(30, "B|1|inner")
        trace.mark(34, "E|1").mark(50, "E|1").mark(60, "B|1|inner").mark(61, "E|1").mark(110, "E|1")
        rows = self.json("stats", trace.save(self.scratch / "trace"))["tables"]["spans"]
        self.assertEqual({row["name"]: row["self_ns"] // 1000 for row in rows}, {"outer": 69, "middle": 26, "inner": 5})

    def test_a_field_can_name_them(self) -> None:
        rows = self.json("stats", CAUSES, *REQUESTS, "--name-by", "id")["tables"]["spans"]
        self.assertEqual((len(rows), rows[0]["name"], rows[0]["count"]), (40, "25", 1))
        self.assertIn("--name-by", self.error("stats", CAUSES, *REQUESTS, "--name-by", "idd", status=2))

    def test_diff_leads_with_what_changed_in_them(self) -> None:
        def requests(name: str, delay: int) -> Path:
            trace = KernelText().switch(0, 2).hand_over(10, 1)
            for start in range(100_000, 1_100_000, 100_000):
                trace.event(start, "job_begin: id=1")
                extra = delay if start == 500_000 else 0
                if extra:
                    trace.hand_over(start + 500, 2, "R").switch(start + 500 + extra, 1)
                trace.event(start + 1000 + extra, "job_end: id=1")
            return trace.save(self.scratch / name)

        good, bad = requests("good", 0), requests("bad", 12_000)
        result = self.json("diff", good, bad, "--from", "job_begin", "--to", "job_end")
        self.assertEqual(
            result["findings"],
            [
                "job: p99 rose by 12.0 ms, from 1.00 ms to 13.0 ms. "
                "About 12.0 ms of that is t1 waiting for a CPU held by t2."
            ],
        )
        self.assertEqual(result["tables"]["changes"][0]["table"], "spans")
        self.assertRegex(self.output("diff", bad, good, "--from", "job_begin", "--to", "job_end"), "^job: p99 fell.*t2")


class Summary(CommandTest):
    def test_calls_rank_by_the_time_in_which_they_did_not_just_wait(self) -> None:
        trace = KernelText().switch(0, 1).event(10, FUTEX_WAIT).switch(20, 2).hand_over(900, 1)
        trace.event(910, "sys_exit: NR 202 = 0").event(920, "sys_enter: NR 74 (3, 0, 0, 0, 0, 0)")
        trace.event(950, "sys_exit: NR 74 = 0")
        rows = self.json("stats", trace.save(self.scratch / "trace"), *X86)["tables"]["syscalls"]
        self.assertEqual([(row["name"], row["active_ns"]) for row in rows], [("fsync", 30_000), ("futex", 0)])

    def test_a_threshold_sets_the_exit_status(self) -> None:
        rule = "sched_latency[control-loop].max_ns > "
        self.assertIn("No threshold is exceeded.", self.output("stats", SAMPLE, "--threshold", rule + "80ms"))
        self.assertIn("control-loop has 75.8 ms", self.output("stats", SAMPLE, "--threshold", rule + "70ms", status=4))
        self.assertIn("exceeded", self.error("stats", SAMPLE, "--threshold", rule + "70ms", "-f", "json", status=4))
        self.assertIn("only diff", self.error("stats", SAMPLE, "--threshold", rule + "+5%", status=2))

    def test_a_threshold_sees_rows_that_are_not_shown(self) -> None:
        self.output("stats", SAMPLE, "--top", 1, "--threshold", "sched_latency[ping].max_ns > 1ms", status=4)

    def test_sleeps_are_listed_with_what_ended_them(self) -> None:
        trace = KernelText().switch(0, 1).event(10, FUTEX_WAIT).switch(20, 2).hand_over(900, 1)
        row = json.loads(self.output("list", "sleeps", trace.save(self.scratch / "trace"), *X86, "-f", "jsonl"))
        self.assertEqual(
            [row[name] for name in ("tid", "duration_ns", "state", "call", "cause", "waker_tid")],
            [1, 880_000, "sleeping", "futex", "thread", 2],
        )
