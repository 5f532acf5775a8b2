import shlex
import struct

from report_support import ReportTest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait
from support import PREAMBLE, SAMPLE

INKED_PIXELS = """return [...document.querySelectorAll(".plot canvas")]
    .filter((canvas) => canvas.checkVisibility()).map((canvas) =>
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.filter(Boolean).length)"""


class Report(ReportTest):
    def write_switches(self, switches, cpus=1):
        """On each CPU, a switch to each tid in turn, a microsecond apart. Tids differ between CPUs."""
        metadata = (
            PREAMBLE
            + """
            stream { packet.context := struct { integer { size = 16; } cpu_id; };
                     event.header := struct { integer { size = 64; } timestamp; }; };
            event { name = sched_switch; fields := struct { s64 prev_tid; s64 prev_state; s64 next_tid; }; };"""
        )
        trace = self.write_trace(metadata)
        (trace / "stream").unlink()
        for cpu in range(cpus):
            tids = range(1 + cpu * switches, 1 + (cpu + 1) * switches)
            events = (struct.pack("<Qqqq", 1000 * turn, tid - 1, 0, tid) for turn, tid in enumerate(tids))
            (trace / f"stream{cpu}").write_bytes(struct.pack("<H", cpu) + b"".join(events))
        return trace

    def test_the_sample_names_the_cause_and_draws_its_charts(self):
        self.open(SAMPLE)
        self.assertIn("because rt-hog", self.text("#findings"))
        self.assertIn("Busiest moment: +", self.text("#findings"))
        self.assertIn("no losses", self.text("#limits"))
        self.assertIn("--begin 1798702751.955018625 --end 1798702752.030836152", self.find("#waits pre")[0].text)
        inked = self.browser.execute_script(INKED_PIXELS)
        self.assertGreaterEqual(len(inked), 7)
        self.assertGreater(min(inked), 5000)

    def test_tables_sort_and_search(self):
        self.open(SAMPLE)
        table = "#table-sched_latency"
        self.expand(table)
        self.find(f"{table} th button")[2].click()
        self.assertEqual([cell.text for cell in self.find(f"{table} td")[:3]], ["187", "ping", "2,932"])
        self.find(f"{table} input")[0].send_keys("CONTROL")
        self.assertEqual([row.text.split()[1] for row in self.find(f"{table} tbody tr")], ["control-loop"])
        found = {"writer (189)": ["writer"], "writer (18": ["writer"], "2932": ["ping"], "75.8 ms": ["control-loop"]}
        for words, names in {**found, "293": [], "writer (18)": []}.items():
            self.find(f"{table} input")[0].send_keys(Keys.CONTROL, "a", Keys.NULL, words)
            self.assertEqual([row.text.split()[1] for row in self.find(f"{table} tbody tr")], names)
        self.assertEqual(self.text(f"{table} .outcome"), "No row matches.")

    def test_a_dragged_interval_has_the_figures_of_the_command_that_it_offers(self):
        self.open(SAMPLE)
        track = self.find("#overview .cover")[0]
        drag = webdriver.ActionChains(self.browser).move_to_element(track).click_and_hold()
        drag.move_by_offset(track.size["width"] // 4, 0).release().perform()
        self.assertRegex(self.text("#choice h3"), r"^\+1\.2\d* s to \+1\.9\d* s")

        results = self.json(*shlex.split(self.text("#choice pre"))[1:])
        self.assertIn(f" {results['summary']['events']:,} events", self.text("#choice .figures"))
        top = results["tables"]["cpu_by_thread"]
        busiest = max((row for row in top if row["tid"]), key=lambda row: row["cpu_ns"])
        self.assertEqual(
            self.text("#choice li").split(),
            [busiest["comm"], f"({busiest['tid']})", f"{busiest['cpu_ns'] / 1e6:.3g}", "ms"],
        )
        for line in self.find("#choice pre, #waits pre"):
            self.output(*shlex.split(line.text)[1:])

    def test_hovering_gives_values_and_a_mark_chooses_its_wait(self):
        self.open(SAMPLE)
        tip = self.tip_at(self.find(".load canvas")[0])
        self.assertRegex(tip, r"CPU \d: \d+% busy\nAll CPUs: \d+% busy\n.* events/s")
        self.find(".mark")[0].click()
        self.assertRegex(self.text("#choice h3"), r"^\+1\.83\d* s to \+1\.92\d* s")
        self.assertIn("rt-hog (185)", self.text("#choice"))

    def test_the_keys_choose_an_interval_and_copy_its_command(self):
        self.open(SAMPLE)
        self.find("#overview")[0].send_keys(Keys.HOME, Keys.RIGHT)
        first = self.browser.current_url
        self.find("#overview")[0].send_keys(Keys.SHIFT, Keys.RIGHT, Keys.RIGHT)
        self.assertTrue(self.browser.current_url.endswith(f"#intervals=1-{int(first.split('-')[-1]) + 2}"))

        webdriver.ActionChains(self.browser).send_keys(Keys.TAB, Keys.TAB, Keys.ENTER).perform()
        status = self.find("#status")[0]
        WebDriverWait(self.browser, 60).until(lambda _: "Copied" in status.get_attribute("textContent"))
        search = self.find("#tables input")[0]
        search.send_keys(Keys.CONTROL, "v")
        self.assertEqual(search.get_attribute("value"), self.text("#choice pre"))

    def test_after_back_the_menus_and_the_interval_agree_with_their_figures(self):
        self.open(SAMPLE)
        # A page that listens for this is loaded anew on Back, and not kept alive.
        self.browser.execute_script("addEventListener('unload', () => {})")
        self.find("#overview")[0].send_keys(Keys.END)
        interval = self.text("#choice h3")
        figures = {"All": self.text("#distributions select + p")}
        menu = Select(self.find("#distributions select")[0])
        menu.select_by_index(1)
        figures[menu.first_selected_option.text] = self.text("#distributions select + p")
        self.assertEqual(len(set(figures.values())), 2)
        self.browser.get("about:blank")
        self.browser.back()
        menu = Select(self.find("#distributions select")[0])
        self.assertEqual(menu.first_selected_option, menu.options[1])
        self.assertEqual(self.text("#distributions select + p"), figures[menu.first_selected_option.text])
        self.assertEqual(self.text("#choice h3"), interval)

    def test_a_partial_report_says_so_before_any_figure(self):
        for option in ("--begin=+1s", "--event=sched_switch", "--limit=5000", "--tid=184"):
            self.open(SAMPLE, option)
            self.assertIn(f"partial. It covers only what was chosen with {option}", self.text(".finding"))

    def test_a_wait_is_not_laid_to_a_thread_that_held_little_of_it(self):
        trace = self.write_kernel_trace("trace")
        switches = [(1000, 0, 5), (3000, 5, 6), (4000, 6, 7), (5000, 7, 8)]
        events = [struct.pack("<BQqqq", 1, time, before, 1, after) for time, before, after in switches]
        events.insert(1, struct.pack("<BQ7sq", 0, 2000, b"worker", 8))
        (trace / "stream").write_bytes(b"\0" + b"".join(events))
        self.open(trace)
        self.assertRegex(self.text("#waits summary"), r"(?s)^3 µs worker \(8\).*No thread is known to have held")
        self.assertEqual(self.find("#waits .lanes")[0].get_attribute("aria-label").count("for 1 µs"), 3)

    def test_the_slowest_span_has_the_path_that_why_finds(self):
        spans = ("--from", "workload:request_begin", "--to", "workload:request_end")
        self.open(self.unpack("kernel-ust"), *spans)
        steps = self.json(*shlex.split(self.text("#causes pre"))[1:])["tables"]["path"]
        threads = {f"{step['comm']} ({step['tid']})" for step in steps}
        threads |= {f"{step['blame_comm']} ({step['blame_tid']})" for step in steps if step["blame_tid"]}
        lanes = {name.text for name in self.find("#causes [open] .lane-name > :first-child")}
        self.assertEqual(lanes - {"idle"}, threads)
        self.assertIn("Spans", self.text("#overview"))
        self.assertIn("--from=workload:request_begin", self.text("#choice pre"))

    def test_every_control_has_a_name_of_its_own(self):
        self.open(SAMPLE)
        self.browser.execute_script("document.querySelectorAll('details').forEach((one) => (one.open = true))")
        WebDriverWait(self.browser, 60).until(lambda _: self.find("#tables details:last-of-type input"))
        names = self.browser.execute_script(
            "return [...document.querySelectorAll('button, input, select')].map((one) => one.ariaLabel)"
        )
        self.assertNotIn(None, names)
        self.assertEqual(len(set(names)), len(names))

    def test_a_phone_shows_the_name_and_the_main_figure_first(self):
        self.open(SAMPLE, width=390)
        self.expand("#table-sched_latency")
        self.assertEqual([cell.text for cell in self.find("#table-sched_latency td")[:2]], ["control-loop", "75.8 ms"])
        self.assertLessEqual(self.browser.execute_script("return document.documentElement.scrollWidth"), 390)

    def test_many_cpus_and_threads_give_a_small_page_that_says_what_it_leaves_out(self):
        self.open(self.write_switches(200, cpus=512))
        self.assertLess((self.scratch / "report.html").stat().st_size, 2_000_000)
        self.assertIn("512 CPUs: 100% busy", self.text("#choice .figures"))
        self.expand("#table-cpu_by_thread")
        self.assertRegex(self.text("#table-cpu_by_thread .outcome"), r"only the first [\d,]+ of 10\d,\d+ rows")
        self.assertRegex(self.find("option")[-1].text, r"[\d,]+ more rows are not in this menu")

    def test_hostile_names_stay_text(self):
        hostile = "</script><img src=x onerror=document.title='hit'><!--<script>/*@library*/"
        self.open(self.write_kernel_trace("<img src=y>", comm=hostile.encode(), other_event=hostile))
        self.assertIn(hostile, self.text("#findings"))
        self.assertEqual(shlex.split(self.text("#choice pre"))[2], str(self.scratch / "<img src=y>"))
        self.assertIn(f"{hostile} (8)", self.find("#waits .lane-name")[0].get_attribute("textContent"))
        self.assertEqual((self.find("img"), self.browser.title), ([], "<img src=y> – Tracebraid report"))

    def test_a_trace_without_kernel_events_shows_what_it_has(self):
        self.open(self.unpack("kernel-ust") / "ust")
        self.assertEqual(len(self.browser.execute_script(INKED_PIXELS)), 1)
        self.assertIn("no sched_switch events", self.text("#time"))
        self.assertIn("cannot show waits", self.text("#waits"))
        self.expand("#table-events_by_name")
        self.assertIn("workload:request_begin", self.find("#table-events_by_name")[0].text)

    def test_frequencies_and_counters_share_the_time_axis(self):
        lines = [f"cpu_frequency: state={khz} cpu_id={cpu}" for khz, cpu in ((300000, 0), (300000, 1), (2000000, 2))]
        lines += ["tracing_mark_write: C|5|queue|3", "tracing_mark_write: C|5|<b>heap</b>|7000"]
        text = "".join(f" a-5 [000] ..... 1.000000: {line}\n" for line in lines)
        (self.scratch / "text").write_text(text + " a-5 [000] ..... 2.000000: tracing_mark_write: the end\n")
        self.open("text")

        def tip_on(chart):
            return self.tip_at(self.find(f"{chart} canvas")[0])

        self.assertIn("CPU 0–1: 300 MHz\nCPU 2: 2 GHz", tip_on(".frequencies"))
        self.assertIn("queue (5): 3", tip_on(".counter"))
        Select(self.find("#counter")[0]).select_by_index(1)
        self.assertIn("<b>heap</b> (5): 7k", tip_on(".counter"))
