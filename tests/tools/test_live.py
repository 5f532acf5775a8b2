"""Pipes that are answered while they are open: print, list and watch."""

import json
import os
import pty
import random
import signal
import subprocess

from kernel_text import KernelText
from live_support import FINISHED_ROUND, LiveTest, as_perf_pipe, records_of, sums_of
from support import BUILD, SAMPLE

WAIT_RULE = "sched_latency[t5].max_ns > 100ms"


def cut_anywhere(data, seed, count=8):
    cuts = sorted(random.Random(seed).sample(range(len(data)), count))
    return [data[begin:end] for begin, end in zip([0, *cuts], [*cuts, len(data)])]


def busy_text(seed, steps=1500):
    """Three CPUs, of which the last starts late. Threads mark spans, make calls and die, and some times tie."""
    chance, trace, now, open_marks = random.Random(seed), KernelText(), 0, set()
    asleep = list(range(1, 8))
    for step in range(steps):
        now += chance.choice([0, 1, 400, 3000])
        cpu = chance.randrange(3 if step > steps // 2 else 2)
        current, tid = trace.running.get(cpu, 0), asleep.pop(chance.randrange(len(asleep)))
        if current:
            trace.event(now, "tracing_mark_write: " + ("E" if current in open_marks else f"B|{current}|work"), cpu)
            open_marks ^= {current}
            trace.event(now, "sys_enter: NR 0 (3, 0, 0, 0, 0, 0)", cpu).event(now + 1, "sys_exit: NR 0 = 9", cpu)
        dies = chance.random() < 0.1
        now += 2
        trace.wake(now, tid, cpu).switch(now + 5, tid, "Z" if dies else "S", cpu)
        now += 5
        if current:
            asleep.append(100 + step if dies else current)
    return trace.text.encode()


def with_long_wait():
    """t7 keeps t5 from its CPU for 250 ms, from 1 s after the start. Long before and after, all is well."""
    trace = KernelText().switch(0, 7)
    for now in range(10_000, 1_000_000, 50_000):
        trace.hand_over(now, 5).hand_over(now + 100, 7)
    trace.wake(1_000_000, 5)
    for now in range(1_000_000, 1_250_000, 20_000):
        trace.event(now, "tick: n=1")
    trace.switch(1_250_000, 5, "Z")
    for now in range(1_300_000, 2_000_000, 50_000):
        trace.hand_over(now, 6).hand_over(now + 100, 5)
    return trace.text.encode()


class Text(LiveTest):
    def as_file(self, data):
        (self.scratch / "trace.txt").write_bytes(data)
        return self.scratch / "trace.txt"

    def test_intervals_add_up_to_the_file_however_it_is_cut(self):
        for seed in range(4):
            data = busy_text(seed)
            parts = self.intervals(cut_anywhere(data, seed), "--every", f"{37 + 50 * seed}ms", "--keep", "200ms")
            self.assertGreater(len(parts), 5)
            self.assertEqual(sums_of(parts), sums_of([self.json("stats", self.as_file(data))]), seed)

    def test_print_and_list_write_what_the_file_gives(self):
        data = busy_text(9)
        # Inside lines, since a pause at a line's end may be taken to mean that its time is complete.
        parts = cut_anywhere(data, 9, 5)
        self.assertFalse(any(part.endswith(b"\n") for part in parts[:-1]))
        for command in (
            ["print"],
            ["print", "--comm", "t3", "--with-thread"],
            ["print", "--format", "csv", "--fields", "next_pid"],
            *(["list", kind] for kind in ("waits", "slices", "sleeps", "syscalls", "spans")),
        ):
            self.assertEqual(self.feed(parts, *command, "-")[0], self.output(*command, self.as_file(data)), command)

    def test_the_last_line_comes_while_the_pipe_is_quiet_and_a_limit_ends_it(self):
        process = self.start_on_pipe("print", "-", "--limit", 3)
        process.stdin.write(KernelText().switch(0, 5).switch(7, 6).text.encode())
        self.wait_for_lines(2)
        process.stdin.write(KernelText().event(20, "tick: n=1").event(30, "tick: n=2").text.encode())
        self.assertEqual(process.wait(60), 0)
        self.assertIn("(+0.000013000) tick", self.written.read_text().splitlines()[-1])

    def test_a_late_event_is_printed_and_counted(self):
        early = KernelText().event(0, "tick: n=1").event(500_000, "tick: n=2").text.encode()
        late = KernelText().event(100, "tick: n=3", 1).event(900_000, "tick: n=4").text.encode()
        for command, lines in ((["print"], 2), (["watch", "--every", "100ms"], 4)):
            process = self.start_on_pipe(*command, "-")
            process.stdin.write(early)
            self.wait_for_lines(lines)
            process.stdin.write(late)
            output, errors = self.finish(process)
            self.assertIn("One event came late", errors)
            self.assertIn("n = 3" if command == ["print"] else "1 lost", output)

    def test_an_event_may_appear_long_after_it_is_asked_for(self):
        first, second = KernelText().event(0, "tick: n=1").text, KernelText().event(900, "tock: m=2").text
        process = self.start_on_pipe("print", "-", "--event", "tock", "--filter", "m == 2")
        process.stdin.write(first.encode())
        self.wait_until(lambda: "So far, the trace declares no" in (self.scratch / "said").read_text())
        process.stdin.write(second.encode())
        self.assertIn("m = 2", self.finish(process)[0])

    def test_loss_and_damage_are_reported_once_with_their_lines(self):
        lines = busy_text(1).splitlines(keepends=True)
        place = next(at for at in range(len(lines) // 2, len(lines)) if b"[001]" in lines[at])
        broken = next(at for at in range(place + 900, len(lines)) if b"sched_switch" in lines[at])
        lines[broken] = lines[broken][:70] + b"\n"
        data = b"".join([*lines[:place], b"CPU:1 [LOST 77 EVENTS]\n", *lines[place:]])
        parts = self.intervals(cut_anywhere(data, 1), "--every", "50ms", status=3)
        self.assertEqual(sums_of(parts)["lost"], 77)
        self.assertIn(f"line {broken + 2} ", (self.scratch / "said").read_text())
        self.assertEqual((self.scratch / "said").read_text().count("dropped 77"), 1)

    def test_a_leap_in_time_gives_few_intervals(self):
        trace = KernelText()
        for time in (0, 1, 10**12, 10**12 + 1):
            trace.event(time, "tick: n=1")
        counts = [part["summary"]["events"] for part in self.intervals([trace.text.encode()])]
        self.assertIn(counts, ([2, 0, 2], [2, 0, 0, 2]))


class Perf(LiveTest):
    def setUp(self):
        super().setUp()
        self.file = self.unpack("causes-perf") / "perf.data"
        self.head, self.records = as_perf_pipe(self.file.read_bytes())

    def test_intervals_add_up_to_the_file_however_it_is_cut(self):
        whole = sums_of([self.json("stats", self.file)])
        for seed in range(2):
            parts = cut_anywhere(self.head + self.records, seed)
            self.assertEqual(sums_of(self.intervals(parts, "--every", "20ms", "--architecture", "x86_64")), whole)

    def test_nothing_is_released_before_the_round_after_its_own(self):
        process = self.start_on_pipe("print", "-", "--format", "jsonl")
        records = b"".join(record for record in records_of(self.records) if record != FINISHED_ROUND)
        with open(process.stdin.fileno(), "wb", closefd=False) as pipe:
            pipe.write(self.head + records + FINISHED_ROUND)
            pipe.flush()
            self.assertEqual(self.written.read_bytes(), b"")
            pipe.write(FINISHED_ROUND)
        self.wait_for_lines(100)
        self.assertEqual(self.finish(process)[0], self.output("print", self.file, "--format", "jsonl"))

    def test_a_cut_inside_a_record_gives_the_figures_so_far(self):
        data = self.head + self.records[: len(self.records) // 16 * 8 + 3]
        output, errors = self.feed(cut_anywhere(data, 1, 2), "watch", "-", "--every", "20ms", status=3)
        self.assertRegex(errors, "standard input.*byte")
        self.assertRegex(errors, r"[\d,]+ events in")
        self.assertTrue(output)


class Watch(LiveTest):
    def test_a_trigger_explains_saves_and_runs_its_command_once(self):
        command = 'echo "$TRACEBRAID_FINDING" >>fired; cat; test -s "$TRACEBRAID_SAVED" && echo saved >>fired'
        options = "--every", "100ms", "--threshold", WAIT_RULE, "--exec", command, "--save", "caught"
        output, errors = self.feed(cut_anywhere(with_long_wait(), 3, 4), "watch", "-", *options, status=4)
        finding, saved = (self.scratch / "fired").read_text().splitlines()
        # The wait began two intervals earlier, and the thread that caused it has died.
        self.assertIn("t5 (5) waited 250 ms for CPU 0, because t7 (7) held it for 250 ms", finding)
        self.assertEqual((saved, output.count(finding)), ("saved", 1))
        self.assertIn("exceeded in 1 interval", errors)
        (trace,) = (self.scratch / "caught").iterdir()
        self.assertEqual(self.json("stats", trace)["tables"]["sched_worst"][0]["blame_comm"], "t7")

    def test_a_threshold_that_never_has_a_figure_is_a_mistake(self):
        _, errors = self.feed([with_long_wait()], "watch", "-", "--threshold", "sched_latency[t9].max > 1ms", status=2)
        self.assertIn("matches no figure", errors)
        self.assertIn("give one", self.error("watch", SAMPLE, "--save", "caught", status=2))
        self.assertIn("not a duration", self.error("watch", SAMPLE, "--every", "often", status=2))

    def test_ctrl_c_ends_it_with_the_totals_and_leaves_no_file(self):
        process = self.start_on_pipe("watch", "-", "--every", "100ms")
        data = with_long_wait()
        process.stdin.write(data)
        self.wait_for_lines(19)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(60), 0)
        self.assertIn("CPU time by thread", self.finish(process)[1])
        self.assertEqual(list((self.scratch / "tmp").iterdir()), [])

    def test_a_terminal_gets_a_screen(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        process = self.start("watch", SAMPLE, "--every", "10s", stdout=theirs, stderr=subprocess.DEVNULL)
        os.close(theirs)
        self.assertEqual(process.wait(60), 0)
        screen = os.read(ours, 1 << 16).decode()
        self.assertTrue(screen.startswith("\033[HThe 2.55 s from"), screen)
        self.assertIn("Longest wait: control-loop", screen)
        self.assertLess(screen.count("\n"), 24)

    def test_a_plugin_runs_unchanged(self):
        plugin = "--plugin", BUILD / "examples/writers.so"
        lines = self.output("watch", SAMPLE, "--every", "300ms", "--format", "jsonl", *plugin).splitlines()

        def total(results):
            return sum(row["bytes"] for result in results for row in result["tables"]["writers"])

        self.assertEqual(total(map(json.loads, lines)), total([self.json("stats", SAMPLE, *plugin)]))
