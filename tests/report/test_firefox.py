"""The report and the index, opened from disk in Firefox."""

import io

import numpy as np
from marionette_driver.keys import Keys
from PIL import Image

from avatar.data import Grid
from avatar.data.memory import ArrayDataset
from tests.firefox import evaluate, wait_for
from tests.report.making import NAMES, blob, cube

SETTLED = (
    "document.querySelector('body[data-ready]') && !document.querySelector('[aria-busy=true]')"
)


def find(firefox, selector):
    return firefox.find_element("css selector", selector)


def salient_pixels(firefox, selector):
    picture = firefox.screenshot(find(firefox, selector), format="binary", full=False)
    pixels = np.array(Image.open(io.BytesIO(picture)), int)
    return np.count_nonzero(pixels[..., 0] - pixels[..., 2] > 45)


def test_a_study_from_its_index_to_one_node(written, firefox):
    for name, geometry in {
        "mesh": cube(8),
        "image": Grid((20, 30)),
        "volume": Grid((8, 8, 8)),
    }.items():
        points = geometry.positions(np.arange(geometry.size))
        heat = np.array([blob(points, 0, width) for width in (1, 2, 4)])
        result, path = written(ArrayDataset(geometry, {"heat": heat}, name=name))
        firefox.navigate(path.as_uri())
        wait_for(firefox, SETTLED)
        assert find(firefox, "#status").text.startswith(f"{(heat[2] > 0.4).sum()} salient")
        assert salient_pixels(firefox, "#view") > 50
        assert salient_pixels(firefox, ".card a:last-child canvas") > 50

    find(firefox, "[name=pixel]").send_keys("1,1,0", Keys.ENTER)
    wait_for(firefox, "document.querySelector('#status').textContent === '3 rows in 3 steps'")
    levels = evaluate(
        firefox,
        "[...document.querySelectorAll('#rows td:nth-child(5)')].map(cell => cell.textContent)",
    )
    assert levels == [NAMES[row["level"]] for row in result.query(pixel=(1, 1, 0))["rows"]] == NAMES
    assert "≈ 0.882" in find(firefox, "#why").text

    find(firefox, "a[rel=index]").click()
    wait_for(firefox, "document.querySelector('body[data-ready] #runs')")
    find(firefox, "[data-key=run]").click()
    assert find(firefox, "#runs a").text == "image"
