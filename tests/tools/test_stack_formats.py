"""Stacks from text, from ftrace and from Perfetto."""

import struct

from kernel_text import KernelText
from perf_records import KERNEL_TEXT, event_format, tracing_data, words
from perfetto_packets import MS, bundle, packet, switch
from stack_support import StackTest

CHAIN = """\
\tffffffff8103d0ca read_msr+0x1a ([kernel.kallsyms])
\t            1139 small (inlined)
\t            1139 Codec::run(int (*)(int), char) const+0x9 (/opt/my app (deleted))
  codec.cpp:12
\t           2724a [unknown] (/lib/libc.so.6)

"""
FRAMES = "[libc.so.6];Codec::run(int (*)(int), char) const;small;read_msr"


class TextTest(StackTest):
    def write(self, text):
        (self.scratch / "text").write_text(text)
        return self.scratch / "text"


class PerfScript(TextTest):
    def test_a_sample_weighs_its_period_and_has_the_modules_of_its_lines(self):
        text = self.write("".join(f"web 2 19 [001] 5.00000{n}: {n}00 cycles:u: \n{CHAIN}" for n in (1, 2)))
        self.assertEqual(self.flame(text), {f"web 2;{FRAMES}": 300})
        self.assertRegex(self.notes, "perf script had no names .*: /lib/libc.so.6")
        modules = {row["function"]: row["module"] for row in self.json("stats", text)["tables"]["functions"]}
        self.assertEqual((modules["small"], modules["read_msr"]), ("my app", "[kernel.kallsyms]"))

    def test_the_whole_file_tells_a_period_from_a_name_where_there_are_no_times(self):
        for first, second, wanted in (
            ("web 2 19 cycles:", "db 20 cycles:", {"web 2": 1, "db": 1}),
            ("web 2 19 300 cycles:", "db 20 400 cycles:", {"web 2": 300, "db": 400}),
            ("web 18/19 [001] cycles:", "web 18/20 [000] cycles:", {"web": 2}),
        ):
            weights = self.flame(self.write(f"# ========\n{first} \n{CHAIN}{second} \n{CHAIN}"))
            self.assertEqual(weights, {f"{comm};{FRAMES}": weight for comm, weight in wanted.items()})

    def test_frames_may_have_lost_their_indent_and_end_at_the_next_event(self):
        text = "dd 7 cpu-clock:\nd4 inner (/bin/dd)\nd8 main (/bin/dd)\ndd 7 cpu-clock:\n    d8 main (/bin/dd)\n"
        self.assertEqual(self.flame(self.write(text)), {"dd;main;inner": 1, "dd;main": 1})
        self.assertNotIn("Skipped", self.notes)

    def test_a_sample_without_a_chain_has_the_function_on_its_own_line(self):
        text = self.write("      dd 7 5.000001: 250 cpu-clock:  7f00d4 copy+0x4 (/bin/dd)\n" * 2)
        self.assertEqual(self.flame(text), {"dd;copy": 500})

    def test_no_stack_is_lost_where_the_text_is_cut_for_its_threads(self):
        for time in "5.{:06}: ", "":
            lines = (f"dd 7 [00{count % 3}] {time.format(count)}cycles: \n{CHAIN}" for count in range(12_000))
            self.assertEqual(self.flame(self.write("".join(lines))), {f"dd;{FRAMES}": 12_000})

    def test_prose_is_not_taken_for_samples(self):
        self.assertIn("no trace found", self.error("stats", self.write("Part 1 summary:\n  add a test (soon)\n")))


class FtraceText(TextTest):
    def test_a_switch_has_the_next_stack_of_its_cpu_and_context(self):
        for entry, frames in (
            ("<stack trace>", " => schedule+0x5/0x90\n => wait_disk [ext4]\n"),
            ("kernel_stack:   <stack trace >", "=> schedule (ffffffff81000005)\n=> wait_disk (ffffffffc0000005)\n"),
        ):
            text = KernelText().switch(0, 5).switch(0, 6, cpu=1).switch(100, 0).text
            text += f" t6-6 [001] d..2. 1.000101: {entry}\n => other_cpu\n"
            text += f" t5-5 [000] d.h2. 1.000102: tick: n=1\n t5-5 [000] d.h2. 1.000103: {entry}\n => interrupt\n"
            text += f" t5-5 [000] d..2. 1.000104: {entry}\n{frames}" + KernelText().switch(400, 5).text
            self.assertEqual(self.flame(self.write(text), "--off-cpu"), {"t5;wait_disk;schedule": 300_000})
            self.assertEqual(self.flame(self.write(text), "--event", "tick"), {"t5;interrupt": 1})

    def test_the_first_stack_may_come_late_and_is_not_a_much_earlier_events(self):
        text = "".join(f" t5-5 [000] d..2. 1.{count:06}: tick: n=1\n" for count in range(40_000))
        text += " t5-5 [000] d..2. 2.000000: <stack trace>\n => unrecorded\n"
        text += " t5-5 [000] d..2. 3.000000: tick: n=2\n t5-5 [000] d..2. 3.000001: <stack trace>\n => late\n"
        self.assertEqual(self.flame(self.write(text), "--event", "tick"), {"t5": 40_000, "t5;late": 1})


def trace_dat(pages):
    """One CPU of thread 5. Each page is a list of entries: flags for a `tick`, or flags and a stack's addresses."""
    stack = event_format("kernel_stack", 4, ("int size", 8, 4), ("unsigned long caller[8]", 16, 64))
    symbols = b"ffffffff81000000 T outer\nffffffff81000100 T inner\nffffffff81000200 T irq\n"
    out = tracing_data("6", stack, "test", event_format("tick", 9), symbols)
    out += struct.pack("<I", 1) + b"flyrecord\0"
    out = (out + struct.pack("<QQ", 4096, 4096 * len(pages))).ljust(4096, b"\0")
    for number, page in enumerate(pages):
        data = b""
        for flags, *offsets in page:
            record = struct.pack("<HBxi", 4 if offsets else 9, flags, 5)
            if offsets:
                record += words(len(offsets), *(KERNEL_TEXT + offset for offset in offsets), 1)
            data += struct.pack("<I", 1 << 5 | len(record) // 4) + record
        out += (struct.pack("<QQ", 10**9 + 1000 * number, len(data)) + data).ljust(4096, b"\0")
    return out


class TraceDat(StackTest):
    def test_an_event_has_its_stack_across_an_interrupt_a_page_and_a_block(self):
        stack = 0, 0x110, 0x100
        pages = [[(0,), (0,)], *[[(8,), (8, 0x210), stack, (0,)]] * 299, [stack]]
        (self.scratch / "trace.dat").write_bytes(trace_dat(pages))
        for threads in 1, 3:
            weights = self.flame("trace.dat", "--event", "tick", "--threads", threads)
            self.assertEqual(weights, {"app": 1, "app;irq": 299, "app;outer;inner": 300})

    def test_a_file_without_stack_entries_has_no_stacks(self):
        (self.scratch / "trace.dat").write_bytes(trace_dat([[(0,), (0,)]]))
        self.assertIn("no samples", self.error("flame", "trace.dat", "--event", "tick", "--format", "folded"))


class Perfetto(StackTest):
    @staticmethod
    def tables(function):
        names = [(5, [(1, 1), (2, function)]), (5, [(1, 2), (2, "schedule")])]
        paths = [(17, [(1, number), (2, part)]) for number, part in enumerate(("lib", "a.so", "kernel"), 1)]
        mappings = [(19, [(1, 1), (7, 1), (7, 2)]), (19, [(1, 2), (7, 3)])]
        frames = [(6, [(1, 1), (3, 1)]), (6, [(1, 2), (2, 1), (3, 1)]), (6, [(1, 3), (2, 2), (3, 2)])]
        return 12, [*names, *paths, *mappings, *frames, (7, [(1, 1), (2, b"\1\2\3")])]

    @staticmethod
    def defaults(*timebase, sequence=2):
        return packet((13, 1), (59, [(12, [(1, timebase)])]), sequence=sequence)

    @staticmethod
    def sample(ms, *around, more=((4, 1),), sequence=2):
        return packet((8, ms * MS), (13, 2), *around, (66, [(1, 0), (2, 4), (3, 5), *more]), sequence=sequence)

    def write(self, *packets):
        (self.scratch / "trace").write_bytes(b"".join(packets))
        return "trace"

    def test_samples_have_the_names_that_their_sequence_gave_last(self):
        trace = self.write(
            bundle(0, switch(1, 0, 5), switch(9, 5, 0)),
            self.defaults((2, 100)),
            self.sample(2, self.tables("_ZN4demo3runEi")),
            self.sample(3, more=((4, 1), (16, 8))),
            self.sample(4, more=((17, 7),)),
            self.sample(4, more=((18, 1),)),
            self.defaults((2, 100)),
            self.sample(5, self.tables("main")),
        )
        wanted = {"t5;[a.so];demo::run;schedule": 20 * MS, "t5;[a.so];main;schedule": 10 * MS}
        self.assertEqual(self.flame(trace), wanted)
        for part in "1 of 3 stacks are cut short", "7 that the kernel dropped, and 1 that", ": /lib/a.so":
            self.assertIn(part, self.notes)
        rows = self.json("stats", trace)["tables"]["cpu_by_thread"]
        self.assertEqual([row["cpu_ns"] for row in rows if row["tid"] == 5], [8 * MS])

    def test_the_samples_of_two_tracepoints_are_kept_apart(self):
        trace = self.write(
            self.defaults((1, 3), (3, [(1, "sched:sched_switch")])),
            self.defaults((1, 4), (3, [(1, "kmem:kmalloc")]), sequence=3),
            self.sample(2, self.tables("first")),
            self.sample(3, self.tables("second"), sequence=3),
        )
        self.assertEqual(self.flame(trace), {"[unknown];[a.so];first;schedule": 3})
        self.assertEqual(self.flame(trace, "--event", "perf_sample_2"), {"[unknown];[a.so];second;schedule": 4})
        self.assertRegex(self.output("info", trace), "perf_sample_2 +kmem:kmalloc")
