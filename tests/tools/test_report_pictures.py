"""The pictures of the worst cases, and the ways that lead to them."""

from kernel_text import FUTEX_WAIT, KernelText
from report_support import ReportTest
from selenium.webdriver import ActionChains, Keys
from support import SAMPLE

LANES = """return [...document.querySelectorAll(`${arguments[0]} .lane:not(.lane-axis)`)].map((lane) => [
    lane.querySelector(".lane-name > span").textContent,
    [...lane.querySelectorAll(".lane-bar")].map(({ className, style }) =>
        [className.split("is-")[1], Math.round(parseFloat(style.left)), Math.round(parseFloat(style.width))])])"""


class Pictures(ReportTest):
    def lanes(self, case):
        """Each bar has its kind, and its start and length as percentages of the case."""
        return dict(self.browser.execute_script(LANES, f"#case-{case}"))

    def write_inversion(self):
        """Thread 1 sleeps 10 ms on a lock of thread 2, which thread 3 keeps off the CPU for 8 ms."""
        text = KernelText({1: 10, 3: 50}).switch(0, 2).hand_over(500, 1, "R").event(900, FUTEX_WAIT).switch(1000, 2)
        text.hand_over(2000, 3, "R").switch(10_000, 2).hand_over(11_000, 1, "R")
        return text.event(11_100, "sys_exit: NR 202 = 0").switch(12_000, 2).save(self.scratch / "text")

    def test_an_inversion_shows_the_sleeper_the_owner_and_the_thread_in_the_middle(self):
        self.open(self.write_inversion(), "--architecture=x86_64")
        expected = {
            "t1 (1)": [["waiting", 0, 100]],
            "t2 (2)": [["running", 0, 10], ["runnable", 10, 80], ["running", 90, 10]],
            "t3 (3)": [["holding", 10, 80]],
        }
        self.assertEqual(list(self.lanes("inversions-1").items()), list(expected.items()))
        roles = [facts.text.split(",")[0].split(" ·")[0] for facts in self.find("#case-inversions-1 .lane-name .hint")]
        self.assertEqual(roles, ["sleeper", "owner", "in the middle"])
        self.assertIn("in the middle, real-time 49 · in the way 8 ms", self.text("#case-inversions-1 .lanes"))
        sentence = "t1 (1) waited for t2 (2), which t3 (3) kept off CPU 0 for 8.00 ms."
        self.assertEqual(self.text("#case-inversions-1 .sentence"), sentence)
        tip = self.tip_at(self.find("#case-inversions-1 .lane-bar.is-holding")[0])
        self.assertIn("t3 (3)\nkeeping t2 (2) off CPU 0: 8 ms", tip)

    def test_each_thread_of_a_chain_waits_as_long_as_the_path_is_below_it(self):
        text = KernelText().switch(0, 1).mark(1000, "B|1|job").hand_over(2000, 2).hand_over(3000, 3)
        text.hand_over(7000, 2).hand_over(9000, 1).mark(11_000, "E|1")
        self.open(text.save(self.scratch / "text"))
        expected = {
            "t1 (1)": [["running", 0, 10], ["waiting", 10, 70], ["running", 80, 20]],
            "t2 (2)": [["running", 10, 10], ["waiting", 20, 40], ["running", 60, 20]],
            "t3 (3)": [["running", 20, 40]],
        }
        self.assertEqual(self.lanes("spans_slowest-1"), expected)

    def test_spans_that_begin_together_have_each_its_own_path(self):
        text = KernelText().switch(0, 1).mark(1000, "B|1|outer").mark(1000, "B|1|inner").mark(2000, "E|1")
        self.open(text.hand_over(3000, 2).hand_over(4000, 1).mark(5000, "E|1").save(self.scratch / "text"))
        self.expand("#case-spans_slowest-2")
        self.assertEqual(list(self.lanes("spans_slowest-1")), ["t1 (1)", "t2 (2)"])
        self.assertEqual(self.lanes("spans_slowest-2"), {"t1 (1)": [["running", 0, 100]]})

    def test_the_blamed_thread_has_a_row_at_the_end_of_a_long_chain(self):
        text = KernelText().switch(0, 1).mark(100, "B|1|job")
        for tid in range(2, 21):
            text.hand_over(100 + tid, tid)
        text.hand_over(200, 99, "R").switch(9200, 20)
        for tid in range(19, 0, -1):
            text.hand_over(9300 - tid, tid)
        self.open(text.mark(10_100, "E|1").save(self.scratch / "text"))
        lanes = self.lanes("spans_slowest-1")
        self.assertEqual((list(lanes)[0], list(lanes)[-1], len(lanes)), ("t1 (1)", "9 more", 13))
        self.assertEqual(lanes["t99 (99)"], [["holding", 1, 90]])
        self.assertRegex(self.tip_at(self.find("#causes .lane-bar")[-1]), r"^9 more\nt\d+ \(\d+\), running: 1 µs")

    def test_a_path_that_often_goes_down_a_long_chain_stays_small(self):
        text = KernelText().switch(0, 1).mark(10, "B|1|job")
        for turn in range(90):
            for step, tid in enumerate([*range(2, 12), *range(10, 0, -1)]):
                text.hand_over(100 + 200 * turn + step + 90 * (step >= 10), tid)
        self.open(text.mark(20_100, "E|1").save(self.scratch / "text"))
        self.assertLessEqual(len(self.find("#case-spans_slowest-1 .lane-bar")), 700)
        self.assertIn("t11 (11)\nrunning 8.19 ms", self.text("#case-spans_slowest-1 .lanes"))
        self.assertIn("Too short to draw", self.text("#case-spans_slowest-1 .legend"))

    def test_every_kind_of_bar_looks_different_and_a_timer_is_named(self):
        text = KernelText().switch(0, 1).mark(1000, "B|1|job").switch(2000, 0)
        text.event(9990, "hrtimer_expire_entry: hrtimer=00000000aabbccdd function=hrtimer_wakeup now=1")
        text.wake(10_000, 1).event(10_000, "hrtimer_expire_exit: hrtimer=00000000aabbccdd").switch(10_000, 1)
        self.open(text.mark(11_000, "E|1").save(self.scratch / "text"))
        self.assertIn(["timer", 10, 80], self.lanes("spans_slowest-1")["t1 (1)"])
        self.assertIn("asleep on a timer", self.text("#causes .legend"))
        looks = self.browser.execute_script(
            """return Object.keys(barKinds).map((kind) =>
                 getComputedStyle(element(document.body, "p", "", `is-${kind}`))).map((one) =>
                 one.background + one.boxShadow)"""
        )
        self.assertEqual(len(set(looks)), 11)

    def test_a_wait_shows_the_waiter_above_those_who_held_its_cpu(self):
        self.open(self.write_inversion(), "--architecture=x86_64")
        expected = {"t2 (2)": [["runnable", 0, 100]], "t3 (3)": [["holding", 0, 100]]}
        self.assertEqual(self.lanes("sched_preempted_worst-1"), expected)

    def test_a_finding_leads_to_its_picture_and_back(self):
        self.open(self.write_inversion(), "--architecture=x86_64")
        self.find("#case-inversions-1 summary")[0].click()
        self.browser.execute_script("scrollTo(0, 0)")
        self.assertIn("Priority inversion", self.text("#findings .finding"))
        self.press("See the cause: finding 1")
        self.assertTrue(self.find("#case-inversions-1")[0].get_attribute("open"))
        self.assertEqual(self.browser.switch_to.active_element, self.find("#case-inversions-1 summary")[0])
        self.assertGreater(self.browser.execute_script("return scrollY"), 0)
        self.browser.back()
        self.wait_until(lambda: self.browser.execute_script("return scrollY") == 0)

    def close_ups(self, selector):
        script = """const asked = [];
            showTimeline = (what) => asked.push([what.tid ?? null, what.end - what.begin]);
            for (const one of document.querySelectorAll(`${arguments[0]} [aria-label^=Close-up]`)) one.click();
            return asked"""
        return self.browser.execute_script(script, selector)

    def test_each_finding_and_case_asks_for_the_close_up_of_its_own_thread_and_time(self):
        self.open(self.write_inversion(), "--architecture=x86_64")
        self.assertEqual(self.close_ups("#findings")[:2], [[1, 10_000_000], [2, 8_000_000]])
        self.assertEqual(self.close_ups("#causes"), [[1, 10_000_000]])

        self.open(SAMPLE)
        findings = self.json("stats", SAMPLE)["findings"]
        self.assertEqual(len(self.close_ups("#findings")), len(findings) + 1)
        self.assertEqual(self.close_ups("#findings")[0], [184, 75_817_527])

    def test_the_keyboard_reaches_a_close_up_and_back_returns_from_it(self):
        self.open(self.write_inversion(), "--architecture=x86_64")
        ActionChains(self.browser).send_keys(Keys.TAB, Keys.TAB).perform()
        self.assertEqual(self.browser.switch_to.active_element.accessible_name, "Close-up: finding 1")
        ActionChains(self.browser).send_keys(Keys.ENTER).perform()
        self.assertEqual(self.browser.switch_to.active_element.accessible_name, "Timeline")
        self.wait_until(lambda: "behind t3 (3)" in self.text("#timeline"))
        self.browser.back()
        self.wait_until(lambda: "behind t3 (3)" not in self.text("#timeline"))
        self.wait_until(lambda: self.browser.execute_script("return scrollY") == 0)

    def test_a_page_without_a_timeline_offers_no_close_up(self):
        self.open(self.unpack("kernel-ust") / "ust")
        (close_up,) = self.find(".close-up")
        self.assertEqual(close_up.is_displayed(), self.find("#timeline")[0].is_displayed())
