"""The viewer in Chromium, from input event to pixel: python -m tests.benchmarks.viewer [DATA...]

With no data it times the sample. Peak memory is read from /proc, so this runs on Linux.
"""

import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tests.viewer.driving import Driver, Process
from tests.viewer.scenes import SAMPLES

# Notes, in the page, when the last input came, and when each picture since then was shown.
CLOCK = """() => {
  const start = (event) => (window.clock = { input: event.timeStamp, pictures: [] });
  for (const type of ["keydown", "pointerup"]) addEventListener(type, start, true);
  document.querySelector("#picture").addEventListener("picture", () =>
    requestAnimationFrame(() => clock.pictures.push(performance.now() - clock.input)));
}"""


def timed(driver, act):
    """Milliseconds from the input to the next picture."""
    act()
    driver.page.wait_for_function("clock.pictures.length", polling=50)
    return driver.page.evaluate("clock.pictures[0]")


def measure(browser, data):
    started = time.perf_counter()
    process = Process.view(data)
    driver = Driver(browser, process)
    try:
        first = time.perf_counter() - started
        driver.until("live.settled")
        driver.page.evaluate(CLOCK)
        steps = [timed(driver, lambda: driver.press("ArrowRight")) for _ in range(24)]
        driver.press("1")
        quiet, busy, predictions = [], [], []
        for index in range(5):
            across = 0.4 + 0.04 * index
            quiet.append(timed(driver, lambda x=across: driver.drag((x, 0.5))))
            driver.page.wait_for_timeout(100)
            busy.append(timed(driver, lambda x=across: driver.drag((x, 0.55))))
            driver.until("live.settled")
            driver.drag((across, 0.6))
            driver.until("live.settled && live.predicted")
            driver.page.wait_for_timeout(200)  # for the last picture to be shown
            if last := driver.page.evaluate("clock.pictures.at(-1)"):  # a dab may miss the mesh
                predictions.append(last / 1000)
        status = Path(f"/proc/{process.popen.pid}/status").read_text()
        memory = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 2**20
        return (
            f"| {Path(data).name} | {driver.state('view.size'):,} | {first:.1f} s "
            f"| {median(steps):.0f} ms | {median(quiet):.0f} ms | {median(busy):.0f} ms "
            f"| {median(predictions):.1f} s | {memory:.2f} GB |"
        )
    finally:
        driver.close()
        process.close()


def main():
    print(
        "| Data | Sites | First picture | Step | Dab | Dab while learning | Prediction | Memory |"
    )
    print("| --- " * 8 + "|")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as home:
        os.environ["AVATAR_HOME"] = home
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for data in sys.argv[1:] or [SAMPLES / "crush.ex2"]:
            print(measure(browser, data), flush=True)


if __name__ == "__main__":
    main()
