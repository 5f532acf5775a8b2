import json
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from support import SAMPLE, CommandTest

INKED_PIXELS = """return [...document.querySelectorAll("canvas")]
    .filter((canvas) => canvas.checkVisibility()).map((canvas) =>
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.filter(Boolean).length)"""


class Report(CommandTest):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in (
            "headless",
            "disable-gpu",
            "disable-quic",
            "no-first-run",
            "disable-background-networking",
            "disable-component-update",
            "disable-sync",
            *["no-sandbox"] * (os.geteuid() == 0),
        ):
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        cls.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def open(self, trace):
        self.output("report", trace, "-o", "report.html")
        self.browser.get("about:blank")
        self.browser.get_log("performance")
        address = (self.scratch / "report.html").as_uri()
        self.browser.get(address)
        self.assertEqual(self.browser.get_log("browser"), [])
        messages = [json.loads(entry["message"])["message"] for entry in self.browser.get_log("performance")]
        requested = {
            message["params"]["request"]["url"]
            for message in messages
            if message["method"] == "Network.requestWillBeSent"
        }
        self.assertEqual({url for url in requested if not url.startswith("data:")}, {address})

    def find(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def test_the_sample_names_the_cause_and_draws_its_charts(self):
        self.open(SAMPLE)
        self.assertIn("because rt-hog", self.find(".finding")[0].text)
        self.assertIn("--begin 1798702751.955018625 --end 1798702752.030836152", self.find("#waits pre")[0].text)
        inked = self.browser.execute_script(INKED_PIXELS)
        self.assertGreaterEqual(len(inked), 9)
        self.assertGreater(min(inked), 5000)

    def test_tables_sort_and_search(self):
        self.open(SAMPLE)
        table = "#table-sched_latency"
        self.find(f"{table} th button")[2].click()
        self.assertEqual([cell.text for cell in self.find(f"{table} td")[:3]], ["187", "ping", "2,932"])
        self.find(f"{table} input")[0].send_keys("CONTROL")
        self.assertEqual([row.text.split()[1] for row in self.find(f"{table} tbody tr")], ["control-loop"])

    def test_hostile_names_stay_text(self):
        hostile = "</script><img src=x onerror=document.title='hit'><!--<script>/*@library*/"
        self.open(self.write_kernel_trace("<img src=y>", comm=hostile.encode(), other_event=hostile))
        self.assertIn(hostile, self.find(".finding")[0].text)
        self.assertEqual((self.find("img"), self.browser.title), ([], "<img src=y> – Tracebraid report"))

    def test_a_trace_without_kernel_events_shows_what_it_has(self):
        self.open(self.unpack("kernel-ust") / "ust")
        self.assertEqual(len(self.browser.execute_script(INKED_PIXELS)), 1)
        self.assertIn("workload:request_begin", self.find("#table-events_by_name")[0].text)
