from kernel_text import KernelText
from report_support import ReportTest
from selenium.webdriver.common.keys import Keys
from support import SAMPLE
from timeline_support import listed, serve, write_long_trace, write_turns

ORIGIN = "return data.origin"
IS_SETTLED = "return !pageTimeline.nextFrame && !pageTimeline.source.isAsking"
ROWS = "return pageTimeline.layout.entries.map((entry) => entry.heading ?? entry.row.name)"
# Where a moment of a row's strip lies in the window, and the colour that is drawn there.
PLACE = """const [name, time, strip] = arguments;
    const { layout, painter, canvas, scroller } = pageTimeline;
    const entry = layout.entries.find(({ row }) => row?.name === name);
    const x = time === null ? 30 : painter.xOf(time);
    const y = timelineHeader + entry.top + entry.strips[strip].top + 1 - scroller.scrollTop;
    const { left, top } = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.floor(x), -y);
    const colour = [...copy.getImageData(0, 0, 1, 1).data];
    return [{ x: left + x, y: top + y + 1 }, colour];"""


class Timeline(ReportTest):
    def open(self, trace, *arguments, is_served=False, **options):
        if is_served:
            super().open(self.write_kernel_trace("small"), **options)
            self.browser.get(serve(self, trace, *arguments))
        else:
            super().open(trace, *arguments, **options)
        self.script("pageTimeline.section.scrollIntoView()")

    def script(self, text, *arguments):
        self.wait_until(lambda: self.browser.execute_script(IS_SETTLED))
        return self.browser.execute_script(text, *arguments)

    def show(self, begin, end, **more):
        self.script("showTimeline(arguments[0])", {"begin": begin, "end": end, **more})

    def view(self):
        return self.script("return [pageTimeline.view.begin, pageTimeline.view.end].map(Math.round)")

    def place(self, row, time=None, strip=0):
        return self.script(PLACE, row, time, strip)[0]

    def mouse(self, kind, place, **more):
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": f"mouse{kind}", **place, **more})

    def tip(self, *where):
        self.mouse("Moved", self.place(*where))
        return self.text(".timeline-tip")

    def click(self, *where):
        place = self.place(*where)
        for kind in ("Pressed", "Released"):
            self.mouse(kind, place, button="left", clickCount=1)

    def keys(self, *keys):
        self.find(".timeline-scroller")[0].send_keys(*keys)

    def hand_over(self):
        """t1's request waits for t2, which t3 keeps off the CPU."""
        text = KernelText().switch(0, 1).mark(1000, "B|1|request").hand_over(2000, 2).wake(2500, 3)
        text.switch(3000, 3, "R").switch(8000, 2).hand_over(9000, 1).mark(9500, "E|1").switch(10_000, 0)
        return text.save(self.scratch / "trace.txt")

    def assert_shows_the_listed_slices(self, trace, begin, end):
        self.show(begin, end)
        origin = int(self.script(ORIGIN))
        rows = listed(self, "slices", trace, "--begin", f"+{begin}ns", "--end", f"+{end}ns")
        expected = sorted([int(row[name]) for name in ("cpu", "begin_ns", "duration_ns", "tid")] for row in rows)
        shown = self.script(
            """const { source, view } = pageTimeline;
            return source.rows.filter((row) => row.isCpu).flatMap((row) => source.boxes(row, laneKinds.slices, view))
              .map((box) => [box.row.number, Math.max(box.begin, view.begin), Math.min(box.end, view.end),
                             Number(box.label.name.match(/(\\d+)\\)$/)?.[1] ?? 0)])"""
        )
        self.assertGreater(len(expected), 10)
        self.assertEqual([[cpu, origin + first, last - first, tid] for cpu, first, last, tid in shown], expected)

        wide = [one for one in expected if one[2] > (end - begin) / 150 and one[3]]
        self.assertTrue(wide)
        for cpu, first, length, tid in wide[:5]:
            where = (f"CPU {cpu}", first - origin + length / 2, 0)
            self.assertRegex(self.tip(*where), rf"^.* \({tid}\)\n")
            self.assertNotEqual(self.script(PLACE, *where)[1][:3], [252, 252, 250])

    def test_two_milliseconds_show_the_slices_that_list_gives(self):
        for is_served in (False, True):
            with self.subTest(is_served=is_served):
                self.open(SAMPLE, is_served=is_served)
                self.assert_shows_the_listed_slices(SAMPLE, 1_700_000_000, 1_702_000_000)

    def test_a_long_trace_is_exact_when_served_and_its_file_says_that_it_is_not(self):
        trace = write_long_trace(self)
        self.open(trace, is_served=True)
        self.assert_shows_the_listed_slices(trace, 100_000_000, 102_000_000)
        self.open(trace)
        self.show(100_000_000, 102_000_000)
        self.assertRegex(self.tip("CPU 0", 101_000_000), r"^\d+ slices")
        self.assertRegex(self.text("#timeline .is-coarse"), "Merged if under .*slices.*Not in this file: calls, events")
        self.assertEqual(self.commands("#timeline", "view"), [["view", str(trace)]])

    def test_a_span_shows_its_path_and_a_wait_its_waker(self):
        for is_served in (False, True):
            with self.subTest(is_served=is_served):
                self.open(self.hand_over(), is_served=is_served)
                self.click("t1 (1)", 5_000_000, 1)
                self.wait_until(lambda: self.find(".timeline-events"))
                self.assertEqual(self.script(ROWS)[:5], ["Chosen", "t1 (1)", "t2 (2)", "t3 (3)", "CPUs"])
                self.assertEqual(self.text(".timeline-choice li"), "t2 (2): runnable (CPU 0), behind t3 (3)\n5 ms")
                self.assertRegex(self.text(".timeline-events"), r"^\+0.001000000 s  CPU 0  \w+")

                self.click("t3 (3)", 2_750_000)
                self.wait_until(lambda: "sched_waking" in self.text(".timeline-choice"))
                self.assertRegex(self.text(".timeline-choice"), r"^waiting for CPU 0 .*500 µs.*woken by t2 \(2\)")
                self.assertEqual(self.script(ROWS)[:4], ["Chosen", "t3 (3)", "t2 (2)", "CPU 0"])

    def test_back_undoes_a_zoom_and_a_choice_and_a_link_shows_the_same(self):
        self.open(self.hand_over())
        self.press("Zoom the timeline in")
        self.show(3_000_000, 8_000_000, tid=2)
        link = self.browser.current_url
        for view in ([2_500_000, 7_500_000], [0, 10_000_000]):
            self.browser.back()
            self.assertEqual((self.view(), self.text(".timeline-choice")), (view, ""))
        self.browser.get("about:blank")
        self.browser.get(link)
        self.assertEqual(self.view(), [2_375_000, 8_625_000])
        self.assertIn("waiting for CPU 0", self.text(".timeline-choice"))
        self.browser.get(link.split("#")[0] + "#timeline=9_1e99_x")
        self.assertEqual(self.view(), [0, 10_000_000])

    def test_the_keyboard_zooms_moves_chooses_and_pins(self):
        self.open(self.hand_over())
        self.keys("+", Keys.ARROW_RIGHT)
        self.assertEqual(self.view(), [3_500_000, 8_500_000])
        self.keys(Keys.HOME, Keys.ARROW_DOWN, ".", ".", ".", ",")
        self.assertRegex(self.text(".timeline-choice"), r"^t2 \(2\) then preempted; CPU 0, for 1 ms from \+0.002")
        self.keys("f", "p", Keys.ESCAPE)
        self.assertEqual(self.view(), [1_875_000, 3_125_000])
        self.assertEqual(self.script(ROWS)[:3], ["Pinned", "CPU 0", "CPUs"])

    def test_the_mouse_and_fingers_zoom_and_move(self):
        self.open(self.hand_over(), has_touch=True)
        for kind, times in (("Start", (4, 5)), ("Move", (3, 7)), ("End", ())):
            points = [{"id": id, **self.place("CPU 0", time * 10**6)} for id, time in enumerate(times)]
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        self.assertAlmostEqual(self.view()[1] - self.view()[0], 2_500_000, delta=50_000)

        self.show(2_000_000, 4_000_000)
        start, end = self.place("CPU 0", 3_500_000), self.place("CPU 0", 2_500_000)
        for kind, place in (("Pressed", start), ("Moved", end), ("Released", end)):
            self.mouse(kind, place, button="left", buttons=1)
        self.assertAlmostEqual(self.view()[0], 3_000_000, delta=5000)
        self.mouse("Wheel", end, deltaX=0, deltaY=-50, modifiers=2)
        self.wait_until(lambda: self.view()[1] - self.view()[0] < 1_500_000)

    def test_threads_are_found_and_pinned(self):
        self.open(SAMPLE)
        self.find("#timeline input")[0].send_keys("WRITER (18")
        self.assertEqual(self.script(ROWS)[1:3], ["writer (189)", "CPUs"])
        self.click("writer (189)")
        self.find("#timeline input")[0].send_keys("x")
        self.assertEqual(self.script(ROWS)[:2], ["Pinned", "writer (189)"])
        self.assertRegex(self.script(ROWS)[2], r"^0 of \d+ threads found")

    def test_a_filtered_page_does_not_show_a_busy_cpu_as_idle(self):
        for is_served in (False, True):
            with self.subTest(is_served=is_served):
                self.open(self.hand_over(), "--comm", "t2", is_served=is_served)
                self.assertEqual(self.script(ROWS), ["CPUs", "CPU 0", "Threads", "t2 (2)"])
                self.assertRegex(self.tip("CPU 0", 2_500_000), r"^t2 \(2\)")
                self.assertEqual(self.tip("CPU 0", 5_000_000), "Left out by the filter, or unknown")
                self.assertIn("Only what the filter selects.", self.text("#timeline"))

    def test_hostile_names_stay_text(self):
        name = "</script><img src=x onerror=alert(1)><!--"
        trace = self.write_kernel_trace("hostile", wait_ns=10**8, comm=name.encode(), other_event=name)
        for is_served in (False, True):
            with self.subTest(is_served=is_served):
                self.open(trace, is_served=is_served)
                self.click(f"{name} (8)", 5 * 10**8)
                self.assertIn(name, self.tip(f"{name} (8)"))
                self.wait_until(lambda: self.find(".timeline-events"))
                self.assertIn(name, self.text(".timeline-events"))
                self.assertEqual(self.find("img"), [])

    def test_only_the_rows_in_sight_are_asked_for_among_very_many(self):
        self.open(write_turns(self, turns=200, cpus=512, threads=200), is_served=True)
        self.assertEqual(self.script("return pageTimeline.source.rows.length"), 512 + 512 * 200)
        self.script("pageTimeline.scroller.scrollTop = 1e9")
        last = "pageTimeline.layout.entries.at(-1).row"
        self.wait_until(lambda: self.script(f"return pageTimeline.source.closeUps[0]?.has({last})"))
        self.assertLess(self.script("return pageTimeline.source.closeUps[0].rowIds.size"), 100)
        self.assertEqual(self.script(f"return {last}.name"), self.tip(self.script(f"return {last}.name")))

    def test_a_trace_without_a_kernel_has_rows_for_its_events(self):
        self.open(self.unpack("kernel-ust") / "ust")
        self.keys(Keys.ARROW_DOWN, ".")
        self.assertRegex(self.text(".timeline-choice"), r"^\w+:\w+ CPU \d, at \+")
