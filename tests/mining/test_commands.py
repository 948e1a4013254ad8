"""The commands and their pages, on files as users bring them."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.core.studies import write_run
from tests.mining.planting import episodes, three_planes
from tests.mining.test_kinds import spots

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def write_csv(name, columns):
    rows = np.column_stack(list(columns.values()))
    np.savetxt(name, rows, "%.5f", ",", header=",".join(columns), comments="")


def pictures_in(browser, name):
    """The page's text, once it is known that its pictures show and that it fetched nothing."""
    page = browser.new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path(name).resolve().as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    widths = page.eval_on_selector_all("img", "all => all.map((one) => one.naturalWidth)")
    assert all(widths)
    text = page.inner_text("main")
    page.close()
    return len(widths), text


def test_relations_of_a_table_are_printed_plotted_and_usable_as_labels(run, browser):
    x, y, z = three_planes().values()
    write_csv("points.csv", {"x": x, "y": y, "<b>$z$ (m)": z})
    found = json.loads(run("relations", "points.csv", "--json", "-o", "laws.html"))["relations"]
    assert [(law["target"], list(law["coefficients"])) for law in found] == [
        ("<b>$z$ (m)", ["x", "y"])
    ] * 3
    count, text = pictures_in(browser, "laws.html")
    assert count == 3
    printed = run("relations", "points.csv")
    assert all(law["equation"] in text and law["equation"] in printed for law in found)
    labelled = run("label", "points.csv", "--where", found[0]["condition"], "--level", 1)
    assert str(found[0]["sites"]) in labelled


def test_patterns_of_a_run_are_printed_and_plotted(run, browser):
    write_run("run.e", **episodes(side=32, count=40))
    Path("broken.txt").write_text("D > 0.5")
    words = ["patterns", "run.e", "--avatar", "broken.txt", "--map", "D=damage"]
    found = json.loads(run(*words, "--json", "-o", "found.html"))
    (sequence,) = found["sequences"]
    assert not found["associations"]
    assert sequence["text"].startswith("high swirl, then 3 steps later interesting: ")
    assert sequence["time"] == pytest.approx(0.3)
    count, text = pictures_in(browser, "found.html")
    assert count == 1
    assert sequence["text"] in text
    assert sequence["text"] in run(*words)
    assert "No pattern" in run(*words, "--exclude", "swirl")


def test_the_table_names_each_regions_kind(run):
    data = spots([(10, 12, 1)] * 4 + [(3, 2, 1)] * 8)
    write_run("run.e", T=np.array([data.read(step, "T") for step in range(data.step_count)]))
    Path("hot.txt").write_text("T > 0.5")
    run("apply", "hot.txt", "run.e", "-o", "out", "--write", "flat")
    rows = json.loads(run("table", "out", "--by", "region", "--json"))
    assert [row["kind"] for row in rows] == [1] * 4 + [2] * 8
    assert sum(row["typical"] for row in rows) == 2
    assert rows[0]["kind_rule"] in run("table", "out", "--by", "region")


@pytest.mark.parametrize("command", ["relations", "patterns"])
def test_data_with_nothing_to_find_says_so(run, command):
    Path("row.csv").write_text("a,b\n1,2\n")
    Path("words.csv").write_text("a,b\n" + "red,\nblue,\n" * 20)
    write_run("lost.e", T=np.full((3, 16), np.nan), p=np.ones((3, 16)))
    Path("photos").mkdir()
    for side in (8, 20):
        noise = np.random.default_rng(side).integers(256, size=(side, 20, 3), dtype=np.uint8)
        Image.fromarray(noise).save(f"photos/{side}.png")
    for name in ("row.csv", "words.csv", "lost.e", "photos"):
        assert run(command, name, "-o", "page.html").startswith("No ")


@pytest.mark.parametrize("command", ["relations", "patterns"])
def test_slips_get_a_message_and_lose_nothing(run, command):
    write_csv("points.csv", three_planes())
    write_run("run.e", T=np.ones((3, 16)))
    before = Path("points.csv").read_bytes()
    assert ".html" in run(command, "points.csv", "-o", "points.csv", status=1)
    assert Path("points.csv").read_bytes() == before
    assert "no field w" in run(command, "points.csv", "--feature", "w * 2", status=1)
    assert "no step 9" in run(command, "run.e", "--steps", 9, status=1)
    assert "differ in dimension" in run(command, "points.csv", "run.e", status=1)
