"""What the tests of the report share: a browser, and ways to use the page in it."""

import json
import os
import shlex
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait
from support import CommandTest


class ReportTest(CommandTest):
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

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def open(self, trace, *arguments, width=1200, has_touch=False):
        self.output("report", trace, *arguments, "-o", "report.html")
        self.browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": 2000, "deviceScaleFactor": 1, "mobile": False},
        )
        self.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": has_touch})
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

    def text(self, selector):
        return self.find(selector)[0].text

    def expand(self, selector):
        if not self.find(selector)[0].get_attribute("open"):
            self.find(f"{selector} > summary")[0].click()
        WebDriverWait(self.browser, 60).until(lambda _: self.find(f"{selector} button"))

    def wait_until(self, condition):
        WebDriverWait(self.browser, 60).until(lambda _: condition())

    def place_in(self, node, across=0.5, down=0.5):
        """Scrolls to an element, and gives a point in it, at those shares of its size."""
        script = "arguments[0].scrollIntoView({block: 'center'}); return arguments[0].getBoundingClientRect()"
        box = self.browser.execute_script(script, node)
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def tip_at(self, node, across=0.5, down=0.5):
        place = self.place_in(node, across, down)
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mouseMoved", **place})
        return self.text("#tip")

    def tap(self, node, across=0.5, down=0.5):
        for kind, points in (("touchStart", [self.place_in(node, across, down)]), ("touchEnd", [])):
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def press(self, name):
        """Clicks the button whose name for a screen reader begins so."""
        self.find(f'button[aria-label^="{name}"]')[0].click()

    def choose(self, first, last):
        self.browser.execute_script("choose({first: arguments[0], last: arguments[1]})", first, last)

    def commands(self, selector, name):
        """The arguments of each such command that a part of the page offers."""
        lines = [shlex.split(line.text)[1:] for line in self.find(f"{selector} pre")]
        return [words for words in lines if words[0] == name]
