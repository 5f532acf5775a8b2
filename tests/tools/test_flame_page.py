"""The page of the command flame, in a browser."""

from flame_profiles import PROFILE, profile_text
from report_support import ReportTest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

ROW_PIXELS = 20
COLOUR_AT = """const [canvas, x, y] = arguments;
    const pixel = new OffscreenCanvas(1, 1).getContext("2d");
    pixel.drawImage(canvas, -Math.round(x * canvas.width), -y);
    return [...pixel.getImageData(0, 0, 1, 1).data]"""


class FlamePage(ReportTest):
    def draw(self, *profiles):
        names = [f"profile{index}.txt" for index in range(len(profiles))]
        for name, stacks in zip(names, profiles):
            (self.scratch / name).write_text(profile_text(stacks))
        self.output("flame", *names, "-o", "page.html")
        self.browser.set_window_size(1100, 800)
        self.browser.get((self.scratch / "page.html").as_uri())

    def details(self):
        return self.text(".flame-details")

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        return self.details()

    def point_at(self, share, row):
        canvas = self.find(".flame-scroller canvas")[0]
        across, down = (share - 0.5) * canvas.size["width"], (row + 0.5) * ROW_PIXELS - canvas.size["height"] / 2
        return ActionChains(self.browser).move_to_element_with_offset(canvas, int(across), int(down))

    def name_at(self, share, row):
        self.point_at(share, row).perform()
        return self.details().split()[0].rstrip(":")

    def colour_at(self, share, row):
        canvas = self.find(".flame-scroller canvas")[0]
        return self.browser.execute_script(COLOUR_AT, canvas, share, row * ROW_PIXELS + 4)

    def test_frames_are_as_wide_as_they_weigh_and_a_click_zooms(self):
        self.draw(PROFILE)
        self.assertEqual(self.text("#summary"), "10.0 ms of cpu-clock, in 10 samples.")
        self.assertEqual([self.name_at(share, 3) for share in (0.28, 0.32, 0.88)], ["parse", "send", "send"])
        self.assertEqual(self.colour_at(0.25, 4)[3], 0)
        self.point_at(0.1, 3).click().perform()
        self.assertEqual(self.details(), "parse in app: 3 ms (30.0%); 1 ms in itself")
        self.assertEqual([self.name_at(0.95, 3), self.name_at(0.6, 4)], ["parse", "copy"])
        self.assertEqual(self.colour_at(0.7, 4)[3], 0)
        self.find(".flame-controls button")[0].click()
        self.assertEqual(self.name_at(0.95, 1), "log")

    def test_the_keyboard_alone_selects_zooms_searches_and_inverts(self):
        self.draw(PROFILE)
        self.assertEqual(self.press(Keys.DOWN * 3), "send in app: 6 ms (60.0%)")
        self.assertIn("parse", self.press(Keys.LEFT, Keys.LEFT))
        self.assertIn("parse", self.press(Keys.ENTER, Keys.RIGHT))
        self.assertIn("main", self.press(Keys.BACKSPACE))
        self.assertIn("log", self.press(Keys.ESCAPE, Keys.DOWN, Keys.RIGHT))

        self.assertIn("copy in app: 6 ms", self.press("/", "COP", Keys.ENTER))
        self.assertEqual(self.text(".flame-found"), "In stacks that match: 8 ms (80.0%)")
        self.assertIn("copy in app: 2 ms", self.press("n"))

        self.assertEqual(self.press("i", Keys.DOWN), "copy in app: 8 ms (80.0%)")
        self.assertEqual(self.press(Keys.DOWN), "send in app: 6 ms (60.0%)")
        self.assertEqual(self.press(Keys.RIGHT), "parse in app: 2 ms (20.0%)")

    def test_a_search_counts_a_recursive_stack_once_and_dims_the_rest(self):
        self.draw({"app walk walk walk": 1, "app rest": 3})
        plain = self.colour_at(0.5, 2), self.colour_at(0.95, 2)
        self.press("/", "walk")
        self.assertEqual(self.text(".flame-found"), "In stacks that match: 1 ms (25.0%)")
        self.assertNotEqual(self.colour_at(0.5, 2), plain[0])
        self.assertEqual(self.colour_at(0.95, 2), plain[1])
        self.press("(")
        self.assertEqual(self.text(".flame-found"), "Nothing matches.")

    def test_a_difference_is_red_for_more_and_blue_for_less(self):
        self.draw({"app gone": 2, "app grown": 1}, {"app grown": 9})
        (gone_red, _, gone_blue, _), (grown_red, _, grown_blue, _) = self.colour_at(0.12, 2), self.colour_at(0.9, 2)
        self.assertGreater(gone_blue, gone_red + 50)
        self.assertGreater(grown_red, grown_blue + 50)
        self.assertEqual(self.press(Keys.DOWN * 2), "grown in app: 1 ms (33.3%) before, 9 ms (100.0%) after: +800.0%")
        self.find(".flame-controls label:nth-of-type(2)")[0].click()
        self.assertIn("after: +200.0%", self.details())

    def test_a_symbol_stays_text(self):
        name = "</script><img/src=x/onerror=document.title=1><!--/*@data*/"
        self.draw({f"app {name}": 1})
        self.assertIn(name, self.press(Keys.DOWN * 2))
        self.assertEqual(self.find("img"), [])
        self.assertEqual(self.browser.title, "profile0.txt – flame graph")

    def test_the_view_follows_the_selection_down_a_deep_stack(self):
        self.draw({"app " + " ".join(f"f{depth}" for depth in range(100)): 1})
        self.assertIn("f99 in app", self.press(Keys.DOWN * 101))
        scroller = self.find(".flame-scroller")[0]
        self.assertEqual(scroller.get_property("scrollTop") + scroller.get_property("clientHeight"), 102 * ROW_PIXELS)
