import csv
import io
import shutil

from support import PREAMBLE, SAMPLE, SAMPLE_EVENTS, CommandTest


class Stats(CommandTest):
    def test_the_summary_leads_with_the_longest_wait_and_fits_two_screens(self):
        lines = self.output("stats", SAMPLE).splitlines()
        self.assertIn("control-loop (184), at real-time priority 50, waited 75.8 ms for CPU 3", lines[2])
        self.assertIn("because rt-hog (185) held it", lines[2])
        self.assertLess(len(lines), 50)

    def test_output_is_the_same_for_any_thread_count(self):
        for command in (["stats", "-f", "json"], ["print"]):
            self.assertEqual(len({self.output(*command, SAMPLE, "--threads", threads) for threads in (1, 2, 9)}), 1)

    def test_text_csv_and_json_hold_the_same_rows(self):
        tables = self.json("stats", SAMPLE)["tables"]
        self.output("stats", SAMPLE, "--format", "csv", "-o", "csv")
        self.assertEqual({path.stem for path in (self.scratch / "csv").iterdir()}, tables.keys())
        for name, rows in filter(lambda table: table[1], tables.items()):
            read = list(csv.DictReader(io.StringIO((self.scratch / f"csv/{name}.csv").read_text())))
            self.assertEqual(
                read, [{key: "" if row[key] is None else str(row[key]) for key in read[0]} for row in rows]
            )
            lines = self.output("stats", SAMPLE, "--table", name, "--top", 0).split("\n\n")[1].splitlines()[2:]
            self.assertEqual(len(lines), len(rows))
            if name == "block_latency":
                rows = [{"dev": "%d:%d" % divmod(row["dev"], 1 << 20)} for row in rows]
            first = next(iter(rows[0]))
            self.assertTrue(all(line.strip().startswith(str(row[first])) for line, row in zip(lines, rows)), name)

    def test_every_spelling_of_a_time_means_the_same(self):
        def count(time):
            return self.json("stats", SAMPLE, "--hook", "counts", "--begin", time)["summary"]["events"]

        expected = count("1798702751.116143923")
        self.assertTrue(0 < expected < SAMPLE_EVENTS)
        self.environment["TZ"] = "CET-1"
        for time in (
            "+1s",
            "+1000 ms",
            "-1.547235271",
            "\u22121.547235271s",
            "1798702751116143923ns",
            "[08:39:11.116143923] ",
            "2026-12-31 08:39:11,116143923",
            "2026-12-31T07:39:11.116143923Z",
            "2026-12-31T02:09:11.116143923-05:30",
        ):
            self.assertEqual(count(time), expected, time)
        for wrong in ("1,5", "2026-02-30 10:00", "noon"):
            self.assertIn("is not a time", self.error("stats", SAMPLE, "--begin", wrong, status=2))

    def test_a_table_that_cannot_be_filled_says_what_to_record(self):
        text = self.output("stats", self.write_kernel_trace("small"))
        self.assertIn("For block_latency, record block_rq_issue and block_rq_complete.", text)
        self.assertEqual(
            list(self.json("stats", self.unpack("kernel-ust") / "ust")["tables"]), ["events_by_name", "events_by_cpu"]
        )

    def test_damage_gives_status_3_and_is_in_the_json(self):
        copy = shutil.copytree(SAMPLE, self.scratch / "copy")
        with open(copy / "kernel/channel0_3", "r+b") as file:
            file.truncate(40_000)
        self.assertIn("channel0_3: at byte 32768: the block claims", self.error("stats", copy, status=3))
        gap, rest = self.json("stats", copy, status=3)["gaps"]
        self.assertIn("its index lists 10 more blocks", rest["cause"])
        self.assertEqual((gap["kind"], gap["cpu"], gap["offset"], gap["end_ns"]), ("damaged", 3, 32768, None))

    def test_wrong_usage_gives_status_2_and_near_matches(self):
        self.assertIn("did you mean state or stats", self.error("stast", SAMPLE, status=2))
        self.assertIn("did you mean --threads", self.error("stats", SAMPLE, "--thread", 2, status=2))
        self.assertIn("did you mean sched", self.error("stats", SAMPLE, "--hook", "shed", status=2))
        self.assertIn("did you mean sched_switch", self.error("print", SAMPLE, "--event", "sched_swich", status=2))
        self.assertIn("CSV holds one table", self.error("stats", SAMPLE, "--format", "csv", status=2))

    def test_output_never_lands_in_a_trace_and_replaces_a_file_only_when_complete(self):
        trace = self.write_kernel_trace("small")
        self.assertIn("among the files of the trace", self.error("report", trace, "-o", trace / "stream", status=2))
        (self.scratch / "kept").write_text("old")
        self.error("export", trace, "--filter", "nonsense", "-o", "kept", status=2)
        self.assertEqual(
            [(path.name, path.read_text()) for path in self.scratch.iterdir() if path.is_file()], [("kept", "old")]
        )

    def test_state_answers_for_several_moments(self):
        tables = self.json("state", SAMPLE, "--at", "1798702752", "--at", "+0.3s")["tables"]
        running = {(row["time_ns"], row["cpu"]): row["comm"] for row in tables["cpus"]}
        self.assertEqual((running[1798702752 * 10**9, 3], running[1798702750416143923, 1]), ("rt-hog", "spinner"))
        self.assertIn("the events run from", self.error("state", SAMPLE, "--at", "1.5", status=2))

    def test_info_shows_types_blocks_and_bytes(self):
        trace = self.write_kernel_trace("small")
        self.assertIn("{ comm: string, tid: s64 }", self.output("info", trace))
        self.assertEqual(
            sum(row["events"] for row in self.json("info", SAMPLE, "--blocks")["tables"]["blocks"]), SAMPLE_EVENTS
        )
        last = self.json("info", trace, "--dump", "stream:0")["tables"]["dump"][-1]
        self.assertEqual(
            (last["offset"], last["name"], last["bytes_hex"]), (91, "other", "02 00 ca 9a 3b 00 00 00 00 | ")
        )

    def test_tid_pid_and_comm_give_a_threads_own_rows(self):
        whole = self.json("stats", SAMPLE)["tables"]
        for option in (("--tid", 184), ("--comm", "control-l??p"), ("--filter", 'comm =~ "c[o]ntrol-*"')):
            tables = self.json("stats", SAMPLE, *option)["tables"]
            self.assertEqual([(row["tid"], row["cpu_ns"]) for row in tables["cpu_by_thread"]], [(184, 180_067_230)])
            self.assertEqual(tables["sched_worst"][0], whole["sched_worst"][0], option)
            self.assertEqual({row["tid"] for row in tables["sched_latency"] + tables["sched_preempted"]}, {184})
        process = max(whole["cpu_by_process"], key=lambda row: row["threads"])
        self.assertEqual(self.json("stats", SAMPLE, "--pid", process["pid"])["tables"]["cpu_by_process"], [process])

    def test_a_filter_of_a_thousand_tids_needs_little_memory(self):
        expression = " || ".join(f"tid == {tid}" for tid in (184, *range(10_000, 10_999)))
        tables = self.json("stats", SAMPLE, "--filter", expression, "--threads", 1, memory=200 << 20)["tables"]
        self.assertEqual([row["tid"] for row in tables["cpu_by_thread"]], [184])

    def test_a_filter_finds_an_application_context(self):
        metadata = (
            PREAMBLE
            + """stream { event.context := struct { enum : u8 { _int64, _string } _app_shop_cart_tag;
                     variant <_app_shop_cart_tag> { s64 _int64; string _string; } __app_shop_cart; }; };
                 event { name = sale; fields := struct { u8 item; }; };"""
        )
        trace = self.write_trace(metadata, b"\0" + (7).to_bytes(8, "little") + b"\x01" + b"\x01red\0\x02")
        for expression, item in (("$app.shop:cart == 7", 1), ('$app.shop:cart == "r*"', 2)):
            (line,) = self.output("print", trace, "--filter", expression).splitlines()
            self.assertIn(f"item = {item}", line)

    def test_a_disk_is_shown_by_its_major_and_minor_number(self):
        self.assertIn("254:0  read", self.output("stats", SAMPLE, "--table", "block_latency"))

    def test_hooks_lists_options(self):
        self.assertIn("--option sched.worst=10", self.output("hooks"))

    def test_each_row_of_bench_follows_from_the_trace_and_its_measured_time(self):
        tables = self.json("bench", SAMPLE, "--threads", 2)["tables"]
        stages = ("read", "decode", "count", "merge and dispatch", "all statistics")
        rows = {(row["stage"], row["threads"]): row for row in tables["throughput"]}
        self.assertEqual(list(rows), [(stage, threads) for stage in stages for threads in (1, 2)])
        stream_bytes = sum(path.stat().st_size for path in (SAMPLE / "kernel").glob("channel*"))
        for (stage, _), row in rows.items():
            self.assertAlmostEqual(row["million_events_per_s"] * row["time_ns"] / 1000, SAMPLE_EVENTS, delta=1)
            # The padding of packets is not read.
            self.assertTrue(0.8 < row["megabytes_per_s"] * row["time_ns"] / 1000 / stream_bytes <= 1, row)
            self.assertTrue(row["serial_percent"] is None if stage == "read" else 0 < row["serial_percent"] < 100, row)

        jobs = {row["job"]: row["time_ns"] for row in tables["jobs"]}
        self.assertTrue(all(jobs[job] > 0 for job in ("open and decode", "merge and thin", "deliver", "advance")), jobs)
        self.assertEqual([row["cores"] for row in tables["projection"]], [4, 8, 16, 32, 64])
        for row in tables["projection"]:
            self.assertGreater(row["projected_ns"], jobs["open, build and finish"])
            self.assertLess(row["projected_speedup"], row["cores"])
