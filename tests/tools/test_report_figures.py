"""What the page shows is true, and stands where its axes and headings say."""

import math
import re
import struct

from kernel_text import KernelText
from report_support import ReportTest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select
from support import PREAMBLE, SAMPLE

TICKS = """const { x } = Chart.getChart(document.querySelector(arguments[0])).scales;
    return x.ticks.map(({ label }, index) => [label, x.getPixelForTick(index)])"""


class Figures(ReportTest):
    def write_full_cpu(self):
        """Thread 1 runs for the first quarter of 200 ms, and thread 2 for the rest."""
        text = KernelText().switch(0, 1).wake(40_000, 2).switch(50_000, 2).mark(150_000, "hello")
        return text.switch(200_000, 0).save(self.scratch / "text")

    def write_host(self, host, step_ns, end_ns=200_000_000):
        """Threads 5 and 6 wake each other and take turns on one CPU."""
        metadata = PREAMBLE + f'env {{ hostname = "{host}"; }};'
        metadata += """
            clock { name = monotonic; uuid = "00000000-0000-0000-0000-000000000001"; absolute = true; };
            stream { packet.context := struct { u8 cpu_id; }; event.header := struct {
                u8 id; integer { size = 64; map = clock.monotonic.value; } timestamp; }; };
            event { id = 0; name = sched_waking; fields := struct { s64 tid; }; };
            event { id = 1; name = sched_switch; fields := struct { s64 prev_tid; s64 prev_state; s64 next_tid; }; };"""
        stream = b"\0"
        for turn, time in enumerate(range(0, end_ns + 1, step_ns)):
            before, after = (5, 6) if turn % 2 else (6, 5)
            stream += struct.pack("<BQqBQqqq", 0, 10**9 + time, after, 1, 10**9 + time + 1000, before, 1, after)
        return self.write_trace(metadata, stream, f"hosts/{host}").parent

    def test_a_full_cpu_is_busy_under_every_filter(self):
        trace = self.write_full_cpu()
        for option in ("--comm=t1", "--tid=1", "--event=sched_waking", "--filter=tid == 1", "--filter=next_pid == 2"):
            with self.subTest(option):
                self.open(trace, option)
                self.assertIn("CPU 0: 100% busy", self.tip_at(self.find(".load canvas")[0], 0.6, 0.8))
                self.assertIn("(1 CPU, 100% busy)", self.text("#findings"))
                self.choose(0, 199)
                self.assertIn("1 CPU: 100% busy", self.text("#choice .figures"))
                self.assertIn("All threads, by CPU time\nt2 (2)\n150 ms\nt1 (1)\n50 ms", self.text("#choice"))

    def test_a_filter_on_threads_shows_their_share_beside_the_load(self):
        self.open(self.write_full_cpu(), "--comm=t1")
        self.choose(0, 199)
        self.assertIn("100% busy; the filter selects 25%.", self.text("#choice .figures"))
        self.assertIn("Selected threads, by CPU time\nt1 (1)\n50 ms\nAll", self.text("#choice"))

    def test_a_filter_leaves_the_load_of_a_recording_as_it_is(self):
        loads = "return overview.hosts.map(({ busy, unknown, cpus }) => [busy, unknown, cpus]).concat(overview.threads)"
        for range_ in ((), ("--begin=+1s", "--end=+2s")):
            self.open(SAMPLE, *range_)
            whole = self.browser.execute_script(loads)
            self.open(SAMPLE, *range_, "--comm=ping")
            self.assertEqual(self.browser.execute_script(loads), whole)

    def test_a_filtered_pass_that_stops_early_has_the_load_up_to_there(self):
        self.open(self.write_full_cpu(), "--comm=t2", "--limit=1")
        self.find("#overview")[0].send_keys(Keys.HOME, Keys.SHIFT, Keys.END)
        self.assertIn("(150 ms)", self.text("#choice h3"))
        self.assertIn("1 CPU: 100% busy; the filter selects 67%.", self.text("#choice .figures"))

    def test_each_host_has_its_own_event_rate(self):
        self.write_host("near", 100_000)
        self.open(self.write_host("far", 500_000))
        for host, rate in (("near", "20k"), ("far", "4k")):
            for part in (".load", ".rate"):
                tip = self.tip_at(self.find(f"{part}[data-host={host}] canvas")[0])
                self.assertTrue(tip.endswith(f"\n{rate} events/s on {host}"), tip)
        self.assertIn("24k events/s on all hosts", self.tip_at(self.find(".rate canvas")[-1]))
        self.assertIn(", 50% of all, with the hosts added up.", self.text("#findings"))
        for why in self.commands("#waits", "why") + self.commands("#choice", "why"):
            self.assertRegex(self.output(*why), r"^In these .* of thread [56]: ")

    def test_a_host_that_stopped_recording_is_striped_alone(self):
        self.write_host("near", 500_000)
        self.open(self.write_host("far", 500_000, end_ns=100_000_000))
        stripes = self.browser.execute_script("return overview.rates.map(({ name, stripes }) => [name, stripes])")
        self.assertEqual(dict(stripes), {"far": [[100_001_000, 200_001_000]], "near": []})

    def test_the_worst_mark_lies_above_lesser_ones(self):
        text = KernelText().switch(0, 1).wake(100_000, 2).wake(100_100, 3).wake(100_200, 4)
        text.switch(100_300, 4).switch(100_400, 3).switch(100_500, 2).switch(9_000_000, 0)
        self.open(text.save(self.scratch / "text"))
        worst, *_, least = self.find(".mark")
        self.assertEqual({self.tip_at(worst, down=down) for down in (0.1, 0.5, 0.9)}, {"t2 (2): 500 µs"})
        self.assertEqual(self.tip_at(least, down=0.8), "t3 (3): 300 µs")

    def test_a_histogram_has_its_labels_and_its_p99_on_one_scale(self):
        text = KernelText().switch(0, 1)
        for turn, wait in enumerate([20] + [165] * 200 + [300]):
            text.wake(1000 * turn + 1, 2 - turn % 2).switch(1000 * turn + 1 + wait, 2 - turn % 2)
        self.open(text.save(self.scratch / "text"))
        canvas = self.find("#distributions canvas")[0]
        ticks = dict(self.browser.execute_script(TICKS, "#distributions canvas"))
        # The mark is found by its colour.
        mark = self.browser.execute_script(
            """const { data } = arguments[0].getContext("2d").getImageData(0, 20, arguments[0].width, 1);
               return data.findIndex((red, at) => at % 4 === 0 && red === 0xa8 && data[at + 1] === 0x48) / 4""",
            canvas,
        )
        doubling = (ticks["262 µs"] - ticks["65.5 µs"]) / 2
        low = ticks["262 µs"] - doubling
        self.assertAlmostEqual(mark + 1, low + doubling * math.log2(165 / 131.072), delta=3)
        for pixel, tip in ((low + 3, "131 µs to under 262 µs: 200"), (low - 3, "65.5 µs to under 131 µs: 0")):
            self.assertEqual(self.tip_at(canvas, pixel / canvas.size["width"]), tip)

    def open_loss(self):
        """Nothing is known from 100 to 100.25 ms, which is a quarter of an interval."""
        text = KernelText().switch(0, 1).switch(100_000, 2)
        text.text += "CPU:0 [LOST 7 EVENTS]\n"
        self.open(text.switch(100_250, 1).switch(200_000, 0).save(self.scratch / "text"))

    def test_a_cell_is_striped_as_far_as_it_is_unknown(self):
        self.open_loss()
        column = self.browser.execute_script(
            """const chart = Chart.getChart(document.querySelector(".load canvas"));
               const { data } = chart.ctx.getImageData(chart.scales.x.getPixelForValue(100.5e6), 0, 1, 20);
               return Array.from({ length: 20 }, (_, row) => data[4 * row] > data[4 * row + 2] ? "?" : "#").join("")"""
        )
        self.assertEqual(column, "?" * 5 + "#" * 15)

    def test_gaps_are_listed_in_the_times_of_the_axis(self):
        self.open_loss()
        self.find("#limits summary")[0].click()
        self.assertIn("from +0.100000001 s to +0.100250000 s", self.text("#limits pre"))

    def test_the_offered_why_has_an_answer_within_the_filter(self):
        for options in ((), ("--comm=control-loop",), ("--event=sched_switch",)):
            self.open(SAMPLE, *options)
            answers = []
            for interval in range(5, 200, 20):
                self.choose(interval, interval)
                answers += [self.json(*why)["findings"][0] for why in self.commands("#choice", "why")]
            self.assertGreaterEqual(len(answers), 7)
            if "--comm=control-loop" in options:
                self.assertEqual({re.search(r" of (.*?): ", one)[1] for one in answers}, {"control-loop (184)"})

    def test_no_why_is_offered_for_threads_that_the_filter_leaves_out(self):
        self.open(self.write_full_cpu(), "--comm=nobody")
        self.choose(0, 199)
        self.assertEqual(self.commands("#choice", "why"), [])

    def test_why_is_offered_for_the_longest_wait_or_else_the_busiest_thread(self):
        self.open(self.write_full_cpu())
        self.choose(45, 45)
        self.assertIn("t1 (1) kept t2 (2) off CPU 0 for 10.0 ms", self.output(*self.commands("#choice", "why")[0]))
        self.choose(100, 109)
        self.assertIn("t2 (2) ran for 10.0 ms", self.output(*self.commands("#choice", "why")[0]))

    def test_a_search_for_a_span_finds_that_span_alone(self):
        text = KernelText().switch(0, 34)
        for turn, key in enumerate((3, 34, 134, 340)):
            text.event(34_000 + 100 * turn, f"request: id={key}").event(34_034 + 100 * turn, f"reply: id={key}")
        self.open(text.save(self.scratch / "text"), "--from=request", "--to=reply", "--key=id")
        table = "#table-spans_slowest"
        self.expand(table)
        for words, keys in (("request 34", ["34"]), ("request 3", ["3"]), ("340", ["340"]), ("request 4", [])):
            self.find(f"{table} input")[0].send_keys(Keys.CONTROL, "a", Keys.NULL, words)
            self.assertEqual([cell.text for cell in self.find(f"{table} td:nth-child(2)")], keys, words)

    def test_a_trace_without_spans_says_how_to_get_them_and_has_empty_tables_last(self):
        self.open(self.unpack("kernel-ust") / "ust")
        self.assertIn("--from and --to", self.text("#causes"))
        (report,) = (words for words in self.commands("#causes", "report") if "--to=workload:request_end" in words)
        self.output(*report)
        self.assertIn("Slowest span: request took 24.4 ms", (self.scratch / "spans.html").read_text())

        self.open(SAMPLE)
        are_empty = [summary.text.endswith(" 0 rows") for summary in self.find("#tables summary")]
        self.assertEqual((are_empty, are_empty[0], are_empty[-1]), (sorted(are_empty), False, True))

    def test_back_undoes_one_choice_at_a_time(self):
        self.open(SAMPLE)
        table = "#table-sched_latency"
        self.expand(table)
        overview = self.find("#overview")[0]

        def shown():
            return [self.text(part) for part in ("#choice h3", "#distributions select + p", f"{table} tbody")]

        states = [shown()]
        for act in (
            overview.click,
            lambda: overview.send_keys(Keys.PAGE_DOWN),
            lambda: Select(self.find("#distributions select")[0]).select_by_index(2),
            lambda: self.press("count: sort sched_latency"),
            lambda: self.find(f"{table} input")[0].send_keys("ping"),
            lambda: self.press("On the overview: case 1 of sched_worst"),
        ):
            act()
            self.assertNotEqual(shown(), states[-1])
            states.append(shown())
        for state in reversed(states[:-1]):
            self.browser.back()
            self.wait_until(lambda: shown() == state)
        for state in states[1:]:
            self.browser.forward()
            self.wait_until(lambda: shown() == state)
        self.browser.refresh()
        self.assertEqual(shown(), states[-1])

    def test_an_address_with_nonsense_shows_the_plain_page(self):
        self.open(SAMPLE)
        plain = self.text("#choice h3"), self.text("#distributions select + p")
        self.browser.get(self.browser.current_url + "#intervals=9-3&histogram1=1e9&case=%22%5D&sort.cpu_by_cpu=-x")
        self.browser.refresh()
        self.assertEqual((self.text("#choice h3"), self.text("#distributions select + p")), plain)

    def test_a_finger_gets_values(self):
        self.open(SAMPLE, width=390, has_touch=True)
        for part, value in (
            (".load canvas", r"CPU \d: \d+% busy"),
            (".mark", r"control-loop \(184\): 75.8 ms"),
            ("#waits .lane-bar.is-holding", r"rt-hog \(185\)\nkeeping control-loop"),
            ("#distributions canvas", r" to under .*: \d"),
        ):
            self.tap(self.find(part)[0])
            self.assertRegex(self.text("#tip"), value)
            self.assertLessEqual(self.browser.execute_script("return document.documentElement.scrollWidth"), 390)
        self.tap(self.find("h1")[0])
        self.assertEqual(self.text("#tip"), "")

    def test_a_phone_keeps_the_names_in_sight(self):
        self.open(SAMPLE, width=390)
        self.expand("#table-sched_latency")
        scroller, name = self.find("#table-sched_latency .scroller")[0], self.find("#table-sched_latency td")[0]
        scroll = "arguments[0].scrollLeft = 999; return arguments[0].scrollLeft"
        self.assertGreater(self.browser.execute_script(scroll, scroller), 100)
        self.assertEqual((name.text, name.location["x"]), ("control-loop", scroller.location["x"]))

    def test_every_axis_has_two_ticks_on_a_phone(self):
        self.open(SAMPLE, "--begin=+1.839123s", "--for=31us", width=320)
        self.assertGreaterEqual(len(self.browser.execute_script(TICKS, ".rate canvas")), 2)
        counts = self.browser.execute_script(
            """const counts = new Set();
               for (let length = 2; length < 1e13; length *= 1.07)
                 for (const begin of [0, 0.3 * length, 1839123456])
                   counts.add(roundTimes(begin, begin + length, 2).length);
               return [...counts]"""
        )
        self.assertEqual(counts, [2])
