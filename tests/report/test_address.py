"""After any run of clicks, the page's address alone gives the same page."""

import random

import numpy as np
import pytest

from avatar.data import Grid
from avatar.data.memory import ArrayDataset
from tests.report.making import blob, cube

ROUNDS = 3
ACTIONS_PER_ROUND = 3
BUTTONS = "#next, #sort-score, #sort-x, #row-2, #zoom-in, #home, #overlay, #view, .history > span"


def act(report, rng, named):
    choice = rng.random()
    if choice < 0.2:
        report.go(rng.choice(["region=1", "step=2", "level=1&step=2-4", named]))
    elif choice < 0.5:
        slider = rng.choice(report.page.locator("input[type=range]").all())
        slider.fill(str(rng.randint(0, int(slider.get_attribute("max")))))
    else:
        rng.choice(report.page.locator(f":is({BUTTONS}):not(:disabled)").all()).click()
    report.settle()


def seen(report):
    boxes = report.page.evaluate(
        "[...document.querySelectorAll('input, select')].map(b => b.value)"
    )
    return [boxes, report.text("#explore"), report.pixels().tobytes()]


@pytest.mark.parametrize(
    ("geometry", "named"),
    [(cube(8), "node=1-20"), (Grid((8, 8, 8)), "pixel=0-3,0-3,2")],
    ids=["mesh", "volume"],
)
def test_the_address_holds_the_whole_state(geometry, named, written, visit):
    points = geometry.positions(np.arange(geometry.size))
    heat = np.array([blob(points, 2, width) for width in (1, 2, 3, 4)])
    _, path = written(ArrayDataset(geometry, {"heat": heat}))
    report = visit(path)
    rng = random.Random(0)
    for _ in range(ROUNDS):
        for _ in range(ACTIONS_PER_ROUND):
            act(report, rng, named)
        before = seen(report)
        address = report.page.url.partition("#")[2]
        report = visit(path, address)
        is_same = [ours == theirs for ours, theirs in zip(before, seen(report), strict=True)]
        assert all(is_same), address
