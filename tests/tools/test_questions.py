"""Groups, lists, the hooks for threads, locks and memory, and the page of recipes."""

import csv
import io
import json
import math
import re
import struct
from collections import Counter, defaultdict

from recipes import PAGE, RECIPES, RecipeTest
from support import PREAMBLE, ROOT, SAMPLE, CommandTest

EVENTS = {
    "filler": "",
    "sched_switch": "s64 prev_tid; s64 prev_state; s64 next_tid;",
    "sched_waking": "s64 tid;",
    "syscall_entry_futex": "u64 uaddr; s64 op;",
    "syscall_exit_futex": "s64 ret;",
    "contention_begin": "hex lock_addr; u64 flags;",
    "contention_end": "hex lock_addr;",
    "kmem_kmalloc": "hex call_site; hex ptr; u64 bytes_alloc;",
    "kmem_cache_alloc": "hex call_site; hex ptr; u64 bytes_alloc;",
    "kmem_kfree": "hex ptr;",
    "x86_exceptions_page_fault_user": "",
    "sample": "s64 kind; s64 count; hex big;",
    "measure": "floating_point { exp_dig = 11; mant_dig = 53; } ratio;",
}
METADATA = (
    PREAMBLE
    + """typealias integer { size = 64; } := u64; typealias integer { size = 64; base = 16; } := hex;
    env { domain = "kernel"; };
    clock { name = steady; }; typealias integer { size = 64; map = clock.steady.value; } := time;
    stream { packet.context := struct { time timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;
                                        u64 events_discarded; u8 cpu_id; };
             event.header := struct { u8 id; time timestamp; }; };"""
    + "".join(
        f"event {{ id = {number}; name = {name}; fields := struct {{ {fields} }}; }};"
        for number, (name, fields) in enumerate(EVENTS.items())
    )
)
NUMBERS = {name: number for number, name in enumerate(EVENTS)}
SPIN, READ, MUTEX = 1, 2, 32
RUNNABLE, SLEEPING, BLOCKED = 0, 1, 2


def packet(cpu, events, discarded):
    body = b"".join(
        struct.pack("<BQ", NUMBERS[name], time)
        + b"".join(struct.pack("<d", v) if isinstance(v, float) else struct.pack("<Q", v % 2**64) for v in values)
        for time, name, *values in events
    )
    bits = (41 + len(body)) * 8
    return struct.pack("<5QB", events[0][0], events[-1][0], bits, bits, discarded, cpu) + body


class QuestionTest(CommandTest):
    def write_cpus(self, *cpus, end=1000, name="trace"):
        """Each CPU has events (time, name, values...), and (begin, "loss", end) where the tracer dropped some."""
        folder = self.write_trace(METADATA, name=name)
        (folder / "stream").unlink()
        for cpu, events in enumerate(cpus):
            stream, run, discarded = b"", [(0, "filler")], 0
            for event in events:
                if event[1] == "loss":
                    stream += packet(cpu, [*run, (event[0], "filler")], discarded)
                    discarded += 5
                    stream += packet(cpu, [(event[2], "filler")], discarded)
                    run = []
                else:
                    run.append(event)
                if len(run) == 1000:
                    stream, run = stream + packet(cpu, run, discarded), []
            (folder / f"cpu{cpu}").write_bytes(stream + packet(cpu, [*run, (end, "filler")], discarded))
        return folder

    def table(self, name, columns, *arguments):
        rows = self.json("stats", *arguments)["tables"][name]
        return [tuple(row[column] for column in columns.split()) for row in rows]

    def lines(self, *arguments):
        return [json.loads(line) for line in self.output(*arguments, "--format", "jsonl").splitlines()]

    def assert_same_on_any_threads(self, *arguments):
        self.assertEqual(self.output(*arguments, "-j", 1), self.output(*arguments, "-j", 5))


class Groups(QuestionTest):
    def groups(self, columns, trace, *options):
        return self.table("groups", columns, trace, *options)

    def test_groups_are_a_recount_of_the_events(self):
        chosen = (SAMPLE, "--event", "syscall_exit_write", "--event", "syscall_exit_read")
        values = defaultdict(list)
        for event in self.lines("print", *chosen, "--with-thread"):
            values[(event["thread"] or {}).get("comm"), event["name"], event["cpu"]].append(event["fields"]["ret"])
        options = ("--group-by", "comm, name", "--group-by", "cpu", "--value", "ret")
        self.assertCountEqual(
            self.groups("comm name cpu count min max total", *chosen, *options),
            [(*key, len(all), min(all), max(all), sum(all)) for key, all in values.items()],
        )
        self.assert_same_on_any_threads("stats", *chosen, *options, "--format", "json")

    def test_what_an_event_lacks_is_null(self):
        trace = self.write_cpus([(10, "sample", 7, 3, 0), (20, "sample", 7, 4, 0)])
        rows = self.groups("kind count total", trace, "--group-by", "kind", "--value", "count")
        self.assertEqual(rows, [(7, 2, 7), (None, 2, None)])

    def test_a_key_may_bear_the_name_of_a_figure_or_hold_a_comma(self):
        trace = self.write_cpus([(10, "sample", 7, 3, 0)])
        (row,) = self.json("stats", trace, "-e", "sample", "--group-by", 'count,name == "a,\\""')["tables"]["groups"]
        self.assertEqual(row, {"(count)": 3, 'name == "a,\\""': 0, "count": 1})

    def test_values_of_64_bits_are_exact_or_null(self):
        least, big = -(2**63), 2**64 - 1
        trace = self.write_cpus([(1, "sample", 0, least, big), (2, "sample", 0, 5, big - 1), (3, "sample", 1, 9, big)])
        chosen = (trace, "-e", "sample", "--group-by")
        signed = self.groups("min max total value_p50", *chosen, "kind", "--value", "count")
        self.assertEqual(signed, [(9, 9, 9, 9), (least, 5, least + 5, None)])
        self.assertEqual(
            self.groups("min max total", *chosen, "kind", "--value", "big"), [(big - 1, big, None), (big, big, big)]
        )
        pages = self.output("stats", *chosen, "big&~0xff", "-f", "csv")
        self.assertEqual(pages, "big&~0xff,count\n0xffffffffffffff00,3\n")

    def test_a_total_of_reals_does_not_depend_on_their_order(self):
        ratios = [1e30, 0.25, -1e30, math.nan, 0.5]
        trace = self.write_cpus([(time, "measure", ratio) for time, ratio in enumerate(ratios)])
        rows = self.groups("count min max total", trace, "-e", "measure", "--value", "ratio")
        self.assertEqual(rows, [(5, -1e30, 1e30, 0.75)])

    def test_intervals_count_from_the_first_event(self):
        trace = self.write_cpus([(time, "sample", 0, 0, 0) for time in (99, 100, 199, 450)])
        self.assertEqual(
            self.groups("time/100ns begin_ns count", trace, "-e", "sample", "--group-by", "time/100ns"),
            [(0, 0, 1), (1, 100, 2), (4, 400, 1)],
        )

    def test_groups_add_up_and_gate(self):
        one = self.write_cpus([(10, "sample", 7, 3, 0), (20, "sample", 8, -1, 0)], name="one")
        two = self.write_cpus([(10, "sample", 7, 30, 0)], end=2000, name="two")
        options = ("-e", "sample", "--group-by", "kind", "--value", "count")
        for trace in (one, two):
            self.output("stats", trace, *options, "-f", "json", "-o", f"{trace}.json")
        rows = self.json("combine", f"{one}.json", f"{two}.json")["tables"]["groups"]
        figures = [(row["kind"], row["count"], row["total"], row["value_p99"]) for row in rows]
        self.assertEqual(figures, [(7, 2, 33, 30), (8, 1, -1, None)])
        self.run_command("diff", one, two, *options, "--threshold", "groups[7].total > +100%", status=4)
        self.run_command("diff", f"{one}.json", two, "--threshold", "groups[7].total > +100%", status=4)
        self.output("batch", one, two, *options, "-o", "out")
        self.assertIn("Values of count by kind", self.output("report", one, *options, "-o", "/dev/stdout"))

    def test_a_mistake_is_shown_in_its_place(self):
        for options, message in (
            (("--group-by", "cpu,next_com"), r'--group-by: .*"next_com"; did you mean next_comm.*\n  next_com\n  \^'),
            (("--group-by", "cpu,,name"), r"expected a key\n  cpu,,name\n      \^"),
            (("--group-by", "cpu,cpu"), "twice"),
            (("--group-by", "time"), "time/100ms"),
            (("--group-by", "time/0ms"), "above 0"),
            (("--value", "ret + 1"), r"--value: .*no arithmetic\n  ret \+ 1\n      \^"),
            (("--value", "next_comm"), "text"),
            (("--group-by", "ret", "--event", "sched_switch"), "none of the chosen events"),
        ):
            self.assertRegex(self.error("stats", SAMPLE, *options, status=2), message)

    def test_a_million_groups_are_the_limit(self):
        metadata = PREAMBLE + "event { name = step; fields := struct { s64 number; }; };"
        trace = self.write_trace(metadata, struct.pack("<1000001q", *range(1_000_001)))
        self.assertIn("groups limit of 1,000,000", self.error("stats", trace, "--group-by", "number", status=2))
        self.assertIn("of 1,000,000", self.output("stats", trace, "--group-by", "number", "--filter", "number > 0"))


class Lists(QuestionTest):
    def test_calls_whose_exits_name_nothing_keep_their_own_names(self):
        metadata = (
            PREAMBLE
            + """env { machine = "x86_64"; };
            stream { packet.context := struct { u8 cpu_id; };
                     event.header := struct { u8 id; integer { size = 64; } timestamp; }; };
            event { id = 0; name = "kernel.syscall_entry"; fields := struct { s64 syscall_id; }; };
            event { id = 1; name = "kernel.syscall_exit"; fields := struct { s64 ret; }; };
            event { id = 2; name = "kernel.sched_schedule";
                    fields := struct { s64 prev_pid; s64 next_pid; s64 prev_state; }; };"""
        )
        getpid, gettid, sched_yield, pause, leave = (0, 39), (0, 186), (0, 24), (0, 34), (1, 0)
        events = [(2, 0, 5, 0), pause, (2, 5, 6, 1), getpid, leave, gettid, leave, sched_yield, (2, 6, 5, 0), leave]
        stream = b"".join(
            struct.pack(f"<BQ{len(fields)}q", kind, time, *fields) for time, (kind, *fields) in enumerate(events)
        )
        lines = self.output("list", "syscalls", self.write_trace(metadata, b"\0" + stream), "--format", "jsonl")
        calls = [(row["tid"], row["name"]) for row in map(json.loads, lines.splitlines())]
        self.assertEqual(calls, [(6, "getpid"), (6, "gettid"), (5, "pause")])

    def test_a_limit_ends_the_state_while_its_blocks_are_there(self):
        self.environment["MALLOC_PERTURB_"] = "165"
        for limit in (5002, 20003):
            self.assertEqual(self.json("stats", SAMPLE, "--limit", limit)["summary"]["events"], limit)
            self.assertIn("duration", self.output("list", "waits", SAMPLE, "--limit", limit))

    def test_rows_add_up_to_the_tables(self):
        for options in ((), ("--begin", "+1s", "--end", "+2s"), ("--comm", "writer")):
            tables = self.json("stats", SAMPLE, *options)["tables"]
            for kind, table in (
                ("waits", "sched_latency"),
                ("preemptions", "sched_preempted"),
                ("syscalls", "syscalls"),
                ("interrupts", "irqs"),
                ("requests", "block_latency"),
            ):
                durations = [row["duration_ns"] for row in self.lines("list", kind, SAMPLE, *options)]
                expected = [sum(row[column] for row in tables[table]) for column in ("count", "total_ns")]
                self.assertEqual([len(durations), sum(durations)], expected, (kind, options))
            busy = sum(row["duration_ns"] for row in self.lines("list", "slices", SAMPLE, *options) if row["tid"])
            self.assertEqual(busy, sum(row["busy_ns"] for row in tables["cpu_by_cpu"]))

    def test_calls_have_their_result_and_file(self):
        calls = self.lines("list", "syscalls", SAMPLE)
        written = [call["ret"] for call in calls if (call["name"], call["file"]) == ("write", "journal.bin")]
        self.assertEqual(sum(written), 4 << 20)
        self.assertEqual({call["error"] for call in calls if call["ret"] == -2}, {"ENOENT"})

    def test_every_format_has_the_same_rows_on_any_threads(self):
        rows = self.lines("list", "waits", SAMPLE)
        cells = [{name: "" if value is None else str(value) for name, value in row.items()} for row in rows]
        self.assertEqual(list(csv.DictReader(io.StringIO(self.output("list", "waits", SAMPLE, "-f", "csv")))), cells)
        text = [line.replace(".", "").split()[:2] for line in self.output("list", "waits", SAMPLE).splitlines()[1:]]
        times = [list(map(int, line)) for line in text]
        self.assertEqual(times, [[row["begin_ns"], row["duration_ns"]] for row in rows])
        for kind in ("slices", "syscalls"):
            self.assert_same_on_any_threads("list", kind, SAMPLE, "-f", "csv")

    def test_longer_than_leaves_out_what_is_just_as_long(self):
        trace = self.write_kernel_trace("trace", wait_ns=1000)
        self.assertEqual([row["tid"] for row in self.lines("list", "waits", trace, "--longer-than", "999ns")], [8])
        self.assertEqual(self.output("list", "waits", trace, "--longer-than", "1us", "-f", "csv").count("\n"), 1)

    def test_a_name_from_the_trace_stays_text(self):
        trace = self.write_kernel_trace("trace", comm=b'=a,"\x1b\xff')
        self.assertIn('=a,"\\x1b\\xff', self.output("list", "waits", trace).lower())
        self.assertEqual(self.lines("list", "waits", trace)[0]["comm"], '=a,"\x1b\ufffd')
        (row,) = csv.DictReader(io.StringIO(self.output("list", "waits", trace, "-f", "csv")))
        self.assertTrue(row["comm"].startswith("'=a,\""))

    def test_spans_are_those_of_the_table(self):
        options = (ROOT / "tests/recorded/kernel-ust.tar.xz", "--from", "*:request_begin", "--to", "*:request_end")
        rows = self.lines("list", "spans", *options)
        self.assertEqual(Counter(row["comm"] for row in rows), {"tcp-client": 120})
        self.assertEqual(self.table("spans", "total_ns", *options), [(sum(row["duration_ns"] for row in rows),)])

    def test_it_says_what_is_missing_or_mistaken(self):
        trace = self.write_kernel_trace("trace")
        self.assertIn("record block_rq_issue", self.error("list", "requests", trace, status=0))
        self.assertIn("--from", self.error("list", "spans", trace, status=0))
        for words, message in (
            (("wait", trace), "waits"),
            (("waits", trace, "--longer-than", "long"), "not a duration"),
            (("waits", trace, "--from", "+1s"), "--begin"),
            (("waits", trace, "--filter", "nothing"), "nothing"),
        ):
            output, errors = self.run_command("list", *words, status=2)
            self.assertEqual(output, "")
            self.assertIn(message, errors)

    def test_a_failure_to_write_is_no_fault_of_a_hook(self):
        self.assertRegex(self.error("list", "syscalls", SAMPLE, "-o", "/dev/full"), "^tracebraid: cannot write")
        process = self.start("list", "syscalls", SAMPLE)
        process.stdout.readline()
        process.stdout.close()
        self.assertEqual((process.stderr.read(), process.wait()), (b"", 0))


def switch(time, previous, following, state=SLEEPING):
    return time, "sched_switch", previous, state, following


class Threads(QuestionTest):
    def states(self, trace, *options):
        columns = "running_ns runnable_ns sleeping_ns blocked_ns unknown_ns"
        return self.table("thread_states", columns, trace, "--hook", "threads", "--tid", 8, *options)

    def test_a_threads_time_is_cut_by_its_states(self):
        events = [switch(10, 0, 8), switch(100, 8, 0, BLOCKED), (300, "sched_waking", 8), switch(340, 0, 8)]
        trace = self.write_cpus([*events, switch(400, 8, 9, RUNNABLE), switch(405, 9, 8), switch(500, 8, 0)])
        self.assertEqual(self.states(trace), [(245, 45, 500, 200, 0)])
        self.assertEqual(self.states(trace, "--begin", "200ns", "--end", "350ns"), [(10, 40, 0, 100, 0)])

    def test_a_sleep_is_unknown_from_a_loss_on(self):
        events = [switch(10, 0, 8), switch(100, 8, 0), (200, "loss", 300), (350, "sched_waking", 9)]
        self.assertEqual(self.states(self.write_cpus(events)), [(90, 0, 100, 0, 800)])


class Locks(QuestionTest):
    def futex_waits(self, *turns, operation=128):
        """In each turn, one thread waits 50 ns on the futex at 0x40, until another wakes it."""
        events = []
        for turn, (waiter, waker) in enumerate(turns, 1):
            at = 100 * turn
            events += [switch(at, 0, waiter), (at + 1, "syscall_entry_futex", 0x40, operation)]
            events += [switch(at + 2, waiter, waker), (at + 30, "sched_waking", waiter), switch(at + 40, waker, waiter)]
            events += [(at + 51, "syscall_exit_futex", 0), switch(at + 60, waiter, 0)]
        return self.json("stats", self.write_cpus(events), "--hook", "locks")

    def test_a_futex_is_contended_only_if_threads_take_turns(self):
        mutex = self.futex_waits((8, 9), (9, 8), (7, 9))
        (row,) = mutex["tables"]["locks"]
        figures = [row[name] for name in ("address", "count", "total_ns", "waiters", "waker_tid")]
        self.assertEqual(figures, [0x40, 3, 150, 3, 9])
        self.assertIn("3 threads took turns on the futex at 0x40", mutex["findings"][0])
        self.assertEqual(self.futex_waits((8, 9), (7, 9))["findings"], [])
        self.assertEqual(self.futex_waits((8, 9), operation=129)["tables"]["locks"], [])

    def kernel_locks(self, trace, *options):
        return self.table("kernel_locks", "address kind count total_ns", trace, "--hook", "locks", *options)

    def test_a_mutex_counts_from_its_first_begin_to_its_end_on_any_cpu(self):
        first = [switch(10, 0, 8), (100, "contention_begin", 0xA0, MUTEX | SPIN), (110, "contention_begin", 0xA8, SPIN)]
        first += [(115, "contention_end", 0xA8), (120, "contention_begin", 0xA0, MUTEX), switch(130, 8, 0, BLOCKED)]
        second = [switch(10, 0, 9), (140, "contention_end", 0xA0), switch(200, 9, 8), (210, "contention_end", 0xA0)]
        trace = self.write_cpus(first, second)
        self.assertEqual(self.kernel_locks(trace), [(0xA0, "mutex", 1, 110), (0xA8, "spinlock", 1, 5)])
        self.assertEqual(self.kernel_locks(trace, "--begin", "205ns"), [(0xA0, "mutex", 1, 110)])
        self.assertEqual(self.kernel_locks(trace, "--tid", 9), [])

    def test_a_text_trace_has_its_flags_by_name(self):
        (self.scratch / "trace.txt").write_text(
            "# tracer: nop\n"
            "sh-1 [000] ..... 1.000001: contention_begin: 00000000000000a0 (flags=SPIN|WRITE)\n"
            "sh-1 [000] ..... 1.000004: contention_end: 00000000000000a0 (ret=0)\n"
        )
        self.assertEqual(self.kernel_locks("trace.txt"), [(0xA0, "rwlock write", 1, 3000)])

    def test_another_cpus_loss_spares_only_a_wait_that_spins(self):
        waits = [switch(10, 0, 8), (100, "contention_begin", 0xA0, READ), (110, "contention_begin", 0xA8, SPIN)]
        waits += [(300, "contention_end", 0xA8), (310, "contention_end", 0xA0)]
        waits += [(400, "contention_begin", 0xA0, READ), (407, "contention_end", 0xA0)]
        waits += [(500, "contention_begin", 0xA8, SPIN), (510, "loss", 520)]
        waits += [switch(530, 0, 8), (540, "contention_end", 0xA8)]
        trace = self.write_cpus(waits, [(150, "loss", 200)])
        self.assertEqual(self.kernel_locks(trace), [(0xA8, "spinlock", 1, 190), (0xA0, "rwsem read", 1, 7)])


class Memory(QuestionTest):
    def memory(self, trace, *options):
        columns = "call_site count allocated_bytes held_bytes unknown_bytes"
        return self.table("kernel_memory", columns, trace, "--hook", "memory", *options)

    def test_page_faults_are_those_of_the_current_thread(self):
        fault = "x86_exceptions_page_fault_user"
        trace = self.write_cpus([(5, fault), switch(10, 0, 8), (20, fault), (30, fault)])
        self.assertEqual(self.table("page_faults", "tid count", trace, "--hook", "memory"), [(8, 2), (None, 1)])

    def test_memory_is_held_until_any_thread_frees_it_or_gets_it_again(self):
        first = [switch(5, 0, 8), *((10 + n, "kmem_kmalloc", 0xC0, n, 32) for n in range(4))]
        second = [switch(5, 0, 9), (20, "kmem_kfree", 1), (30, "kmem_kmalloc", 0xD0, 2, 64), (40, "kmem_kfree", 77)]
        trace = self.write_cpus(first, second)
        self.assertEqual(self.memory(trace), [(0xD0, 1, 64, 64, 0), (0xC0, 3, 96, 32, 0)])
        self.assertEqual(self.memory(trace, "--tid", 8), [(0xC0, 3, 96, 32, 0)])

    def test_memory_is_unknown_where_its_release_could_not_be_seen(self):
        events = [(10, "kmem_kmalloc", 0xC0, 1, 32), (300, "kmem_kmalloc", 0xC0, 2, 8), (310, "kmem_kfree", 77)]
        trace = self.write_cpus([*events, (320, "kmem_cache_alloc", 0xD0, 3, 64)], [(100, "loss", 200)])
        self.assertEqual(self.memory(trace), [(0xC0, 2, 40, 8, 32), (0xD0, 1, 64, 0, 64)])

    def test_pairs_hold_across_workers(self):
        count = 40_000
        first = [(10 + 2 * n, "kmem_kmalloc", 0xC0, 1 + n, 8) for n in range(count)]
        second = [(30_011 + 2 * n, "kmem_kfree", 1 + n) for n in range(count) if n % 100]
        trace = self.write_cpus(first, second, end=200_000)
        self.assertEqual(self.memory(trace, "-j", 5), [(0xC0, count, 8 * count, 8 * 400, 0)])

    def test_a_text_trace_has_its_call_sites_by_name(self):
        line = "sh-1 [000] ..... 1.00000{}: kmalloc: call_site=grow+0x63/0x230 ptr=00000000a1b2c3d{} bytes_alloc=8\n"
        free = "sh-1 [000] ..... 1.000003: kfree: call_site=drop+0x9d/0xb0 ptr=00000000a1b2c3d1\n"
        (self.scratch / "trace.txt").write_text("# tracer: nop\n" + line.format(1, 1) + line.format(2, 2) + free)
        rows = self.table("kernel_memory", "call_site symbol count held_bytes", "trace.txt", "--hook", "memory")
        self.assertEqual(rows, [(None, "grow+0x63/0x230", 2, 8)])


class Recipes(RecipeTest):
    def test_each_shows_what_it_prints(self):
        self.assertEqual(len(RECIPES), len(re.findall("^## ", PAGE, re.MULTILINE)))
        # test_python.py and arrow_consumers.py run those that need the module.
        self.assert_recipes_hold([recipe for recipe in RECIPES if recipe[0] == "sh"])
