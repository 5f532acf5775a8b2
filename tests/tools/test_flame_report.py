"""The flame graph in the report."""

from flame_profiles import PROFILE, profile_text
from report_support import ReportTest
from selenium.webdriver.common.keys import Keys
from support import SAMPLE


class FlameInReport(ReportTest):
    def open_profile(self, stacks, *arguments):
        (self.scratch / "profile.txt").write_text(profile_text(stacks))
        self.open("profile.txt", *arguments)

    def test_it_shows_the_samples_that_the_options_choose(self):
        self.open_profile(PROFILE, "--comm", "app")
        self.find("#flame .flame-scroller")[0].send_keys(Keys.DOWN * 3)
        self.assertEqual(self.text("#flame .flame-details"), "send in app: 6 ms (66.7%)")
        self.assertEqual(self.text("#flame pre"), "tracebraid flame profile.txt --comm=app -o flame.html")

    def test_a_trace_without_samples_has_none(self):
        self.open(SAMPLE)
        self.assertEqual(self.find("#flame"), [])

    def test_small_frames_are_joined_and_keep_their_weight(self):
        self.open_profile({"app main hot": 1000} | {f"app main {'x' * 200}{index} leaf": 1 for index in range(3000)})
        self.assertLess((self.scratch / "report.html").stat().st_size, 2_000_000)
        self.find("#flame .flame-scroller")[0].send_keys(Keys.DOWN * 3)
        self.assertEqual(self.text("#flame .flame-details"), "[smaller frames]: 3 s (75.0%); 3 s in itself")
