import json
import os
import struct
import subprocess
import unittest

from support import PREAMBLE, SAMPLE, CommandTest

# A command that runs SQL in Perfetto's trace processor, which Debian does not package. .ci/acceptance gives one.
PERFETTO_SQL = os.environ.get("PERFETTO_SQL")


class Export(CommandTest):
    def test_it_is_small_and_the_same_on_any_number_of_threads(self):
        files = set()
        for threads in (1, 2, 5):
            self.output("export", SAMPLE, "--threads", threads, "-o", "out.pftrace")
            files.add((self.scratch / "out.pftrace").read_bytes())
        self.assertEqual(len(files), 1)
        self.assertLess(len(files.pop()), sum(file.stat().st_size for file in SAMPLE.glob("kernel/channel*")))

    def test_times_before_zero_are_refused(self):
        trace = self.write_kernel_trace("early")
        self.assertIn("before 0", self.error("export", trace, "--clock-offset", f"{trace}=-5", "-o", "out.pftrace"))
        self.assertFalse((self.scratch / "out.pftrace").exists())


@unittest.skipUnless(PERFETTO_SQL, "PERFETTO_SQL is not set")
class InPerfetto(CommandTest):
    def query(self, arguments, *statements):
        """The rows of each statement. The export must load without an error."""
        self.output("export", *arguments, "-o", "out.pftrace")
        errors = "select name from stats where value > 0 and severity != 'info'"
        command = [PERFETTO_SQL, self.scratch / "out.pftrace", errors, *statements]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        self.assertEqual(json.loads(lines[0]), [])
        return [json.loads(line) for line in lines[1:]]

    def text_trace(self, *events):
        """Each event is a tid, its flags, and its text. They are a millisecond apart, from 1 s on."""
        lines = [f" a-{tid} [000] {flags} 1.{at:03}: {text}\n" for at, (tid, flags, text) in enumerate(events)]
        (self.scratch / "text").write_text("".join(lines))
        return ["text", "--architecture", "x86_64"]

    def test_slices_add_up_to_the_figures_of_the_hooks(self):
        for options in ((), ("--begin", "+1.8s", "--end", "+2s")):
            ran, slices = self.query(
                [SAMPLE, *options],
                "select tid, sum(dur) from sched join thread using (utid) where tid != 0 and dur > 0 group by utid",
                "select count(*) from slice where dur > 0",
            )
            tables = self.json("stats", SAMPLE, *options)["tables"]
            self.assertEqual(dict(ran), {row["tid"]: row["cpu_ns"] for row in tables["cpu_by_thread"] if row["cpu_ns"]})
            self.assertEqual(slices, [[sum(row["count"] for row in tables["syscalls"] + tables["irqs"])]])

    def test_threads_and_processes_have_their_last_names_and_calls_their_arguments(self):
        names, arguments = self.query(
            [SAMPLE],
            "select thread.name, process.name from thread join process using (upid)"
            " where tid in (189, 196) order by tid",
            "select key, display_value from args join slice using (arg_set_id) join thread_track t on t.id = track_id"
            " join thread using (utid) where tid = 187 and slice.name = 'write' and key != 'debug.buf' group by key",
        )
        self.assertEqual(names, [["writer", "workload"], ["wl-child", "wl-child"]])
        self.assertLessEqual({"debug.count": "8", "debug.ret": "8"}.items(), dict(arguments).items())

    def test_priorities_preemptions_wakers_and_reused_tids(self):
        def switch(tid, state, next_tid, name):
            return tid, "d..2", f"sched_switch: t{tid}:{tid} [120] {state} ==> {name}:{next_tid} [120]"

        trace = self.text_trace(
            switch(0, "R", 5, "t5"),
            (5, "d.h2", "sched_waking: comm=rt pid=6 prio=9 target_cpu=000"),
            (5, "d..2", "sched_switch: t5:5 [120] R ==> rt:6 [9]"),
            (6, "d..2", "sched_switch: rt:6 [9] X ==> t5:5 [120]"),
            (5, "....", "sched_process_fork: comm=t5 pid=5 child_comm=t5 child_pid=6"),
            (5, "d..2", "sched_wakeup_new: comm=t5 pid=6 prio=120 target_cpu=000"),
            switch(5, "S", 6, "t5"),
            (6, "....", "task_rename: pid=6 oldcomm=t5 newcomm=t6 oom_score_adj=0"),
            switch(6, "S", 0, "swapper"),
        )
        stays, wakeups = self.query(
            trace,
            "select name, tid, priority, end_state from sched join thread using (utid) where tid != 0 order by ts",
            "select t.name, irq_context is 1 from thread_state join thread t using (utid)"
            " where state = 'R' and tid != 0 order by ts",
        )
        self.assertEqual(stays, [["t5", 5, 120, "R+"], ["rt", 6, 9, "X"], ["t5", 5, 120, "S"], ["t6", 6, 120, "S"]])
        self.assertEqual(wakeups, [["rt", 1], ["t6", 0]])

    def test_spans_nest_or_get_a_track_of_their_own(self):
        marks = ["B|5|outer", "B|5|inner", "S|5|job|1", "E|5", "E|5", "F|5|job|1"]
        (spans,) = self.query(
            self.text_trace(*((5, "....", f"tracing_mark_write: {mark}") for mark in marks)),
            "select substr(name, 1, 3), ts / 1000000, dur / 1000000, depth from slice where dur > 0 order by ts",
        )
        self.assertEqual(spans, [["out", 1000, 4, 0], ["inn", 1001, 2, 1], ["job", 1002, 3, 0]])

    def test_chosen_events_are_instants_with_their_fields(self):
        (rows,) = self.query(
            [self.unpack("kernel-ust"), "--filter", 'name == "workload:request_end" && id == 7'],
            "select slice.name, tid, extract_arg(arg_set_id, 'debug.id') from slice"
            " join thread_track t on t.id = track_id join thread using (utid)",
        )
        self.assertEqual(rows, [["workload:request_end", 210, 7]])

    def test_numbers_and_strings_of_every_length_keep_their_values(self):
        metadata = PREAMBLE + """
            stream { event.header := struct { integer { size = 64; } timestamp; }; };
            event { name = sized; fields := struct { s64 number; string text; }; };"""
        numbers = [-1, -(1 << 63), *((1 << bits) - less for bits in range(63) for less in (0, 1))]
        lengths = [*range(len(numbers) - 3), 16_383, 16_384, 200_000]
        events = list(zip(numbers, lengths))
        stream = b"".join(struct.pack(f"<Qq{n}sx", at, number, b"x" * n) for at, (number, n) in enumerate(events))
        (rows,) = self.query(
            [self.write_trace(metadata, stream)],
            "select cast(extract_arg(arg_set_id, 'debug.number') as text),"
            " ifnull(length(extract_arg(arg_set_id, 'debug.text')), 0) from slice order by ts",
        )
        self.assertEqual([(int(number), length) for number, length in rows], events)
