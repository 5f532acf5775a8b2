"""The Python module, with Debian's pandas. The Arrow streams are tested in arrow_consumers.py."""

import os
import signal
import struct
import subprocess
import sys
import tarfile
import warnings
from concurrent.futures import ThreadPoolExecutor

import pandas
from python_support import FLAG_ROWS, MIXED_ROWS, ModuleTest, manual_examples, tracebraid
from recipes import RECIPES, RecipeTest
from support import BUILD, PREAMBLE, ROOT, SAMPLE, SAMPLE_EVENTS


def rows_of(frame):
    """With None for each null."""
    columns = {name: [None if value is pandas.NA else value for value in frame[name].tolist()] for name in frame}
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


class Questions(ModuleTest):
    REQUESTS = {"from_": "request_begin", "to": "request_end", "key": "id"}

    def test_watch_gives_intervals_that_add_up(self) -> None:
        watch = tracebraid.watch(SAMPLE, "sched", every="1s", comm="control-loop")
        intervals = list(watch)
        self.assertEqual([one.end + 1 - one.begin for one in intervals[:-1]], [10**9, 10**9])
        whole = tracebraid.open(SAMPLE).stats("sched", comm="control-loop")
        self.assertEqual(sum(one.events for one in intervals), whole.events)
        totals = (results["sched_latency"].to_pandas().total_ns.sum() for results in (watch.totals(), whole))
        self.assertEqual(*totals)

    def test_a_short_name_finds_the_same_events_everywhere(self):
        for folder, short, full in (
            ("causes-perf", "sched_switch", "sched:sched_switch"),
            ("causes-lttng", "request_begin", "causes:request_begin"),
        ):
            path = ROOT / "tests/recorded" / f"{folder}.tar.xz"
            trace = tracebraid.open(path)
            count = len(trace.events(full).to_pandas())
            self.assertGreater(count, 0)
            self.assertEqual(trace.events(short).to_pandas().name.tolist(), [full] * count)
            self.assertEqual(len(trace.events(filter=f'name == "{short}"').to_pandas()), count)
            self.assertEqual(len(self.csv_rows("print", path, "--event", short)), count)

    def test_why_gives_the_sentence_and_the_path(self) -> None:
        answer = tracebraid.open(BUILD / "causes-lttng").why(**self.REQUESTS)
        self.assertRegex(answer.findings[0], "^request 25 took 59.7 ms")
        self.assertEqual(answer["causes"].to_pandas().total_ns.sum(), 59_735_370)
        with self.assertRaisesRegex(tracebraid.Error, "nothing to explain"):
            tracebraid.open(SAMPLE).why(call="fsink")

    def test_state_shows_who_ran_at_each_moment(self) -> None:
        cpus = tracebraid.open(SAMPLE).state(["1798702752", 1_798_702_752_010_000_000])["cpus"].to_pandas()
        self.assertEqual(cpus[cpus.cpu == 3].comm.tolist(), ["rt-hog", "rt-hog"])

    def test_a_spans_key_joins_with_the_field_of_its_events(self) -> None:
        trace = tracebraid.open(BUILD / "causes-lttng")
        spans = trace.list("spans", **self.REQUESTS).to_pandas()
        joined = spans.merge(trace.events("*:request_begin").to_pandas(), left_on="key", right_on="id")
        self.assertEqual((len(joined), joined.begin_ns.tolist()), (40, joined.time_ns.tolist()))


class Events(ModuleTest):
    def test_switches_are_those_of_the_command(self):
        frame = tracebraid.open(SAMPLE).events("sched_switch", with_thread=True).to_pandas()
        printed = self.csv_rows("print", SAMPLE, "--event", "sched_switch", "--fields", "*", "--with-thread")
        self.assertGreater(len(printed), 10_000)
        self.assert_same_rows(rows_of(frame), printed)

    def test_each_way_to_narrow_is_that_of_the_command(self):
        trace = tracebraid.open(SAMPLE)
        for keywords, words in (
            ({"filter": "cpu == 3", "begin": "+1s"}, ["--filter", "cpu == 3", "--begin", "+1s"]),
            ({"comm": "control-*", "end": "-1s"}, ["--comm", "control-*", "--end", "-1s"]),
            ({"tid": [184, 185], "limit": 50}, ["--tid", 184, "--tid", 185, "--limit", 50]),
            ({"pid": 183}, ["--pid", 183]),
        ):
            with self.subTest(keywords):
                frame = trace.events("sched_*", fields="next_comm", with_thread=True, **keywords).to_pandas()
                printed = self.csv_rows(
                    "print", SAMPLE, "--event", "sched_*", "--fields", "next_comm", "--with-thread", *words
                )
                self.assertTrue(printed)
                self.assert_same_rows(rows_of(frame), printed)

    def test_a_time_from_a_dataframe_bounds_a_range_exactly(self):
        trace = tracebraid.open(SAMPLE)
        times = trace.events(fields=[]).to_pandas().time_ns
        self.assertEqual((len(times), (times.min(), times.max())), (SAMPLE_EVENTS, trace.span))
        part = trace.events(fields=[], begin=times[1000], end=times[2000]).to_pandas()
        self.assertEqual(list(part), ["time_ns", "cpu", "name"])
        self.assertEqual(part.time_ns.tolist(), times[times.between(times[1000], times[2000])].tolist())

    def test_values_are_exact_and_a_field_that_an_event_lacks_is_null(self):
        frame = tracebraid.open(self.write_mixed_trace()).events().to_pandas()
        frame["ratio"] = frame.ratio.astype(object).where(frame.ratio.notna(), None)
        self.assertEqual(rows_of(frame), MIXED_ROWS)
        self.assertEqual([str(frame[name].dtype) for name in ("time_ns", "address")], ["int64", "UInt64"])

    def test_booleans_and_blobs_keep_their_types(self):
        frame = tracebraid.open(self.write_flags_trace()).events().to_pandas()
        self.assertEqual((rows_of(frame[["on", "raw"]]), str(frame.on.dtype)), (FLAG_ROWS, "boolean"))

    def test_signed_and_unsigned_values_get_a_64_bit_column_if_they_fit(self):
        events = tracebraid.open(self.write_mixed_trace()).events
        for condition, dtype, values in (("!= 1", "uint64", [2**64 - 1]), ("== 1", "int64", [-(2**63)])):
            column = events(filter=f"kind {condition}").to_pandas().ret
            self.assertEqual((str(column.dtype), column.tolist()), (dtype, values))

    def test_nulls_that_start_late_in_a_long_trace_are_in_their_rows(self):
        frame = tracebraid.open(self.write_long_trace(300_000, then_others=7)).events().to_pandas()
        self.assertEqual(frame.number[:300_000].tolist(), [number % 250 for number in range(300_000)])
        self.assertEqual(frame.number.isna().tolist(), [False] * 300_000 + [True] * 7)

    def test_strings_that_repeat_or_nearly_do_stay_in_their_rows(self):
        texts = [b"", b"a\xffb", *(b"a%dmiddle%dz" % (number % 7, number % 3) for number in range(40))] * 500
        trace = self.write_trace(PREAMBLE + "event { name = word; fields := struct { string text; }; };",
                                 b"".join(text + b"\0" for text in texts))
        frame = tracebraid.open(trace).events().to_pandas()
        self.assertTrue(frame.text.tolist() == [text.decode(errors="replace") for text in texts])

    def test_no_events_make_an_empty_dataframe_with_all_columns(self):
        rows = tracebraid.open(SAMPLE).events("sched_switch", filter="next_tid == 99999999")
        frame = rows.to_pandas()
        self.assertEqual((len(frame), list(frame)), (0, rows.columns))
        self.assertIn("next_comm", rows.columns)

    def test_the_rows_are_the_same_on_one_thread_and_in_readings_at_once(self):
        alone = tracebraid.open(SAMPLE, threads=1).events("s*", with_thread=True).to_pandas()
        rows = tracebraid.open(SAMPLE).events("s*", with_thread=True)
        with ThreadPoolExecutor(3) as pool:
            for frame in pool.map(lambda _: rows.to_pandas(), range(3)):
                self.assertTrue(frame.equals(alone))


class ListsAndTables(ModuleTest):
    def test_lists_are_those_of_the_command(self):
        trace = tracebraid.open(SAMPLE)
        for kind in ("waits", "preemptions", "slices", "syscalls", "interrupts"):
            with self.subTest(kind):
                listed = self.csv_rows("list", kind, SAMPLE, "--longer-than", "10us")
                self.assertTrue(listed)
                self.assert_same_rows(rows_of(trace.list(kind, longer_than="10us").to_pandas()), listed)

    def test_a_wait_can_be_worked_out_by_eye(self):
        waits = tracebraid.open(self.write_kernel_trace("trace", 700, b"caf\xc3")).list("waits").to_pandas()
        self.assertEqual(
            rows_of(waits[["begin_ns", "duration_ns", "cpu", "tid", "comm"]]),
            [{"begin_ns": 2000, "duration_ns": 700, "cpu": 0, "tid": 8, "comm": "caf\ufffd"}],
        )

    def test_a_list_that_the_trace_cannot_fill_says_what_to_record(self):
        with self.assertWarnsRegex(tracebraid.TraceWarning, "record block_rq_issue"):
            self.assertEqual(len(tracebraid.open(self.write_kernel_trace("trace")).list("requests").to_pandas()), 0)

    def test_tables_are_those_of_the_command(self):
        results = tracebraid.open(SAMPLE).stats(comm="control-loop")
        saved = self.json("stats", SAMPLE, "--comm", "control-loop")
        self.assertEqual((set(results), results.events), (set(saved["tables"]), saved["summary"]["events"]))
        self.assertEqual(results.findings, saved["findings"])
        for name in ("sched_latency", "sched_worst"):
            shown = self.csv_rows("stats", SAMPLE, "--comm", "control-loop", "--table", name)
            self.assertTrue(shown)
            self.assert_same_rows(rows_of(results[name].to_pandas()), shown)

    def test_groups_are_those_of_the_command(self):
        results = tracebraid.open(SAMPLE).stats(event="sched_switch", group_by=["cpu", "next_comm"], value="next_tid")
        words = ("--event", "sched_switch", "--group-by", "cpu,next_comm", "--value", "next_tid")
        self.assert_same_rows(rows_of(results["groups"].to_pandas()), self.csv_rows("stats", SAMPLE, *words))

    def test_spans_are_those_of_the_command(self):
        with self.assertWarnsRegex(tracebraid.TraceWarning, "could not be paired"):
            spans = tracebraid.open(SAMPLE).list("spans", from_="sched_switch").to_pandas()
        self.assertGreater(len(spans), 8192, "more than one batch")
        self.assert_same_rows(rows_of(spans), self.csv_rows("list", "spans", SAMPLE, "--from", "sched_switch"))

    def test_the_manuals_examples_run(self):
        (self.scratch / "sample-kernel").symlink_to(SAMPLE)
        examples = [example for example in manual_examples() if "duckdb" not in example]
        self.assertIn("control-loop", self.python_output("".join(examples)))

    def test_a_plugins_hooks_run(self):
        results = tracebraid.open(SAMPLE).stats(plugins=BUILD / "examples/writers.so")
        self.assertIn(["writer", 4194304], results["writers"].to_pandas().values.tolist())


class BadInput(ModuleTest):
    def test_a_mistake_raises_the_commands_message_before_anything_is_read(self):
        trace = tracebraid.open(SAMPLE)
        for message, ask in (
            ("did you mean sched_switch", lambda: trace.events("sched_swich")),
            ("did you mean next_comm", lambda: trace.events("sched_switch", fields=["next_com"])),
            (r"\^", lambda: trace.events(filter="cpu == == 3")),
            ("nxt_tid", lambda: trace.list("waits", filter="nxt_tid == 3")),
            ("is not a time", lambda: trace.events(begin="soon")),
            ("did you mean waits", lambda: trace.list("wait")),
            ("not a duration", lambda: trace.list("waits", longer_than="long")),
            ("did you mean sched", lambda: trace.stats("shed")),
            ("the list is empty", lambda: trace.events(tid=[])),
            ("threads must be", lambda: tracebraid.open(SAMPLE, threads=0)),
        ):
            with self.subTest(message), self.assertRaisesRegex(tracebraid.UsageError, message):
                ask()
        with self.assertRaisesRegex(TypeError, "whole nanoseconds"):
            trace.events(begin=1.5)

    def test_a_missing_table_is_a_missing_key(self):
        results = tracebraid.open(SAMPLE).stats("sched")
        self.assertNotIn("sched_latensy", results)
        with self.assertRaisesRegex(KeyError, "^there is no table .* did you mean sched_latency"):
            results["sched_latensy"]

    def test_a_path_need_not_be_utf8(self):
        folder = self.scratch / os.fsdecode(b"caf\xe9")
        with self.assertRaisesRegex(tracebraid.Error, "caf\ufffd"):
            tracebraid.open(folder)
        self.write_mixed_trace().rename(folder)
        self.assertEqual(len(tracebraid.open(folder).events().to_pandas()), 2)

    def test_each_damage_warns_once_in_the_callers_name(self):
        trace = tracebraid.open(self.write_damaged_trace())
        said = self.error("stats", self.scratch / "damaged", status=3).splitlines()
        for read in (trace.events(fields=[]).to_pandas, trace.list("waits").to_pandas, trace.stats):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                read()
            damage = [one for one in caught if one.category is tracebraid.DamageWarning]
            self.assertEqual([f"tracebraid: {one.message}" for one in damage], said)
            self.assertEqual({one.filename for one in damage}, {__file__})

    def test_the_first_losses_are_described_and_all_are_counted(self):
        metadata = """stream { packet.context := struct { u8 packet_size; u8 events_discarded; };
                               event.header := struct { u8 timestamp; }; };
            event { name = step; };"""
        stream = b"".join(struct.pack("BBB", 24, 3 * number, number) for number in range(9))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            frame = tracebraid.open(self.write_trace(PREAMBLE + metadata, stream)).events().to_pandas()
        self.assertEqual((len(frame), [one.category for one in caught]), (9, [tracebraid.LossWarning] * 6))
        self.assertEqual(str(caught[-1].message), "the tracer lost events in 8 places in all")

    def test_damage_can_be_made_an_error(self):
        with self.assertRaises(tracebraid.DamageWarning):
            tracebraid.open(self.write_damaged_trace()).events(fields=[]).to_pandas()

    def test_a_trace_that_cannot_be_opened_beside_a_good_one_warns(self):
        self.write_mixed_trace()
        self.write_trace("/* CTF 1.8 */ trace {", name="broken")
        with self.assertWarnsRegex(tracebraid.DamageWarning, "broken"):
            tracebraid.open(self.scratch)


class Process(ModuleTest):
    def test_ctrl_c_ends_a_pass(self):
        trace = self.write_huge_trace()
        for call in ("events(filter='number > 250').to_pandas()", "stats('counts')"):
            self.assertEqual(self.interrupt(trace, f"trace.{call}"), "KeyboardInterrupt")

    def test_ctrl_c_ends_a_wait_for_a_pipe(self):
        os.mkfifo(self.scratch / "pipe")
        with self.start_python("tracebraid.open('pipe')", stderr=subprocess.PIPE) as process:
            with open(self.scratch / "pipe", "wb"):
                process.send_signal(signal.SIGINT)
                self.assertIn("KeyboardInterrupt", process.communicate(timeout=60)[1])

    def test_an_archive_is_cleaned_up_even_if_its_trace_is_never_freed(self):
        with tarfile.open(self.scratch / "trace.tar", "w") as archive:
            archive.add(self.write_mixed_trace(), "trace")
        script = """import ctypes, os
            trace = tracebraid.open('trace.tar')
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(trace))
            print(len(os.listdir('tmp')), 'pandas' in sys.modules)"""
        self.assertEqual(self.python_output(script), "1 False\n")
        self.assertEqual(os.listdir(self.scratch / "tmp"), [])

    def test_a_trace_outlives_a_forked_child_and_a_change_of_folder(self):
        with tarfile.open(self.scratch / "packed.tar", "w") as archive:
            archive.add(SAMPLE, "sample")
        (self.scratch / "link").symlink_to(SAMPLE)
        script = """if True:
            import os, sys, tracebraid
            traces = [tracebraid.open(path) for path in ("packed.tar", "link")]
            if os.fork() == 0:
                sys.exit(0)
            os.wait()
            os.chdir("/")
            print(*(trace.stats("counts").events for trace in traces))"""
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=self.scratch, env=self.environment)
        self.assertEqual(printed.split(), [b"%d" % SAMPLE_EVENTS] * 2)
        self.assertEqual(list((self.scratch / "tmp").iterdir()), [])


class Recipes(RecipeTest):
    def test_those_for_pandas_show_what_they_print(self):
        chosen = [recipe for recipe in RECIPES if recipe[0] == "python" and "duckdb" not in recipe[1]]
        self.assert_recipes_hold(chosen)
