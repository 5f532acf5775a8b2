"""view.py [TRACE...]: times `view` in a browser, on those traces and on some generated ones, as a Markdown table."""

import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from timing import MIB, TRACEBRAID, ask, generate, heading, row

# Each of these gives the milliseconds until the timeline has all that it asks for, and has drawn it.
UNTIL_DRAWN = """const [began, done] = [performance.now(), arguments[arguments.length - 1]];
    const timeline = startTimeline();
    timeline.section.scrollIntoView();
    %s;
    timeline.draw();
    const wait = () => {
      if (timeline.source.isAsking) return setTimeout(wait);
      timeline.draw();
      timeline.painter.pen.getImageData(0, 0, 1, 1);
      done(performance.now() - began);
    };
    wait();"""
LOAD = UNTIL_DRAWN % ""
ZOOM = UNTIL_DRAWN % (
    """const length = (timeline.source.end - timeline.source.begin) / arguments[0];
    const begin = timeline.source.begin + (arguments[0] - 1) * length * arguments[1];
    timeline.setView({ begin, end: begin + length })"""
)
SCROLL = UNTIL_DRAWN % (
    """timeline.setView(timeline.source);
    timeline.scroller.scrollTop = timeline.layout.height * arguments[0]"""
)


def start_browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    for flag in ("headless", "disable-gpu", "disable-background-networking", "window-size=1280,1000"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def measure(browser: webdriver.Chrome, name: str, trace: Path) -> None:
    events = ask("info", trace)["summary"]["events"]  # This also brings the trace into the cache.
    browser.get("about:blank")
    began = time.perf_counter()
    command = [str(TRACEBRAID), "view", str(trace), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().strip()
            ready = time.perf_counter() - began
            browser.get(address)
            browser.execute_async_script(LOAD)
            shown = time.perf_counter() - began
            rows = browser.execute_script("return startTimeline().source.rows.length")

            dice = random.Random(1)
            zooms = [browser.execute_async_script(ZOOM, 2**power, dice.random()) for power in [*range(1, 21)] * 3]
            scrolls = [browser.execute_async_script(SCROLL, dice.random()) for _ in range(10)]
            peak_kib = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
        finally:
            server.terminate()
    milliseconds = (f"{one:.0f}" for one in (statistics.median(zooms), max(zooms), statistics.median(scrolls)))
    row(name, f"{events:,}", f"{rows:,}", f"{ready:.2f}", f"{shown:.2f}", *milliseconds, int(peak_kib) // 1024)


def main(*traces: str) -> None:
    heading("view", "events", "rows", "serves, s", "page, s", "zoom, ms", "slowest zoom", "jump in rows, ms", "MiB")
    with start_browser() as browser:
        for trace in map(Path, traces):
            measure(browser, trace.name, trace)
        for name, events, cpus, block_bytes, forks in (
            ("generated", 15_000_000, 8, MIB, 0),
            ("ten times as long", 150_000_000, 8, MIB, 0),
            ("512 CPUs", 15_000_000, 512, 64 << 10, 0),
            ("a new thread at each switch", 480_000, 8, 64 << 10, 1),
        ):
            with tempfile.TemporaryDirectory() as folder:
                measure(browser, name, generate(Path(folder) / "trace", events, cpus, block_bytes, forks=forks))


if __name__ == "__main__":
    main(*sys.argv[1:])
