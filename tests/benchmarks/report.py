"""The report's size, and how long it takes to write, to open and to answer.

python -m tests.benchmarks.report [DATA...]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import avatar

SAMPLE = Path(__file__).parents[2] / "sample_meshes" / "crush.ex2"
QUESTIONS = {
    "One node": "node=5000",
    "50 nodes": "node=7001-7050",
    "One step": "step=30",
    "One region": "region=1",
    "One level, all steps": "level=2",
}
# Resolves with the page's clock when the table next shows a finished answer.
ANSWERED = """() => new Promise((resolve) => {
    const isDone = ({ target }) => target.ariaBusy === "false";
    new MutationObserver((changes) => changes.some(isDone) && resolve(performance.now()))
        .observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
})"""


def measure(browser: Browser, model: avatar.Avatar, data: Path, folder: Path) -> list[str]:
    result = model.apply(data)
    started = time.process_time()
    (report,) = result.save(folder, "html")
    cells = [data.name, f"{report.stat().st_size / 1e6:.1f} MB"]
    cells.append(f"{time.process_time() - started:.2f} s")
    page = browser.new_page()
    page.add_init_script(f"window.answered = {ANSWERED}; window.opened = answered()")
    page.goto(report.as_uri())
    cells.append(f"{page.evaluate('opened') / 1000:.2f} s")
    page.wait_for_selector("body[data-ready]")
    for fragment in QUESTIONS.values():
        page.wait_for_timeout(1000)
        asked = page.evaluate(
            "hash => { window.done = answered(); location.hash = hash; return performance.now() }",
            fragment,
        )
        cells.append(f"{page.evaluate('done') - asked:.0f} ms")
    page.close()
    return cells


def main() -> None:
    model = avatar.train(SAMPLE, SAMPLE.with_suffix(".labels.jsonl"), steps="odd")
    headers = ["Data", "Size", "Writing (CPU)", "Usable after", *QUESTIONS]
    print("| " + " | ".join(headers) + " |\n" + "| --- " * len(headers) + "|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        model.apply(SAMPLE, steps=44).save(folder, "html")  # loads the compiled code
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for data in map(Path, sys.argv[1:] or [SAMPLE]):
            print("| " + " | ".join(measure(browser, model, data, Path(folder))) + " |")


if __name__ == "__main__":
    main()
