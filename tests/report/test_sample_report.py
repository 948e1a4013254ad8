"""The sample's report, against the annotated Exodus file."""

import re
import shlex

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

import avatar
from avatar.labels.painting import Painting
from tests.report.making import NAMES


def test_the_first_screen_has_the_findings(sample, visit):
    report = visit(sample.report)
    assert sample.report.stat().st_size < 5e6
    assert f"{(sample.levels > 0).sum(axis=1).max():,} salient nodes" in report.text("#headline")
    assert sample.result.annotation.model.held_out.short in report.text(".facts")
    assert report.text("#verdict").startswith("Vouched for")
    for selector in (".facts", "#plot", ".card canvas", ".behind"):
        box = report.page.locator(selector).first.bounding_box()
        assert box["y"] + box["height"] < 800
    assert len(report.salient_pixels(".card canvas")) > 200
    command = shlex.split(report.page.text_content(".card code"))
    assert command[:2] == ["avatar", "view"]
    assert avatar.load(command[4]).rules == sample.result.annotation.model.rules
    assert sample.levels[int(command[6]) - 1, int(command[8]) - 1] > 0


def test_every_level_and_score_matches_the_exodus_file(sample, visit):
    rows = visit(sample.report, "level=all&step=1,23,44").csv()
    assert len(rows) == 3 * sample.levels.shape[1]
    steps, nodes = (np.array([int(row[key]) - 1 for row in rows]) for key in ("step", "node"))
    assert [NAMES.index(row["level"]) for row in rows] == sample.levels[steps, nodes].tolist()
    scores = [float(row["score"]) for row in rows]
    np.testing.assert_allclose(scores, sample.scores[steps, nodes], atol=6e-4)
    assert scores == sorted(scores, reverse=True)
    points = [[float(row[axis]) for axis in "xyz"] for row in rows]
    np.testing.assert_allclose(points, sample.points[nodes], atol=1e-5)


def test_lists_ranges_and_unknown_ids(sample, visit):
    report = visit(sample.report).ask(node="7, 40 - 42; 99999")
    assert "no node 99999" in report.text("#notes")
    found = {(int(row["step"]), int(row["node"])): row["level"] for row in report.csv()}
    assert found == {
        (step + 1, node): NAMES[sample.levels[step, node - 1]]
        for step in range(44)
        for node in (7, 40, 41, 42)
    }
    assert "not a number" in report.ask(node="seven").text("#notes")
    assert "no step 45" in report.ask(step=45).text("#notes")


def test_filters_agree_with_the_file_and_with_python(sample, visit):
    report = visit(sample.report)
    block = next(iter(sample.blocks))
    rows = report.ask(step=30, level=NAMES[2], block=block).csv()
    expected = np.intersect1d(np.flatnonzero(sample.levels[29] == 2) + 1, sample.blocks[block])
    assert sorted(int(row["node"]) for row in rows) == expected.tolist() != []
    for question in ({"region": 1, "step": "9-11"}, {"outcome": "wrong", "step": "20"}):
        rows = [(int(row["step"]), int(row["node"])) for row in report.ask(**question).csv()]
        assert (
            rows == [(r["step"], r["node"]) for r in sample.result.query(**question)["rows"]] != []
        )


def test_why_gives_the_rules_and_values_that_python_does(sample, visit):
    report = visit(sample.report)
    rng = np.random.default_rng(0)
    nodes = [
        int(rng.choice(np.flatnonzero(sample.levels[29] == k))) + 1 for k in (0, 0, 1, 1, 2, 2)
    ]
    for row in sample.result.query(node=nodes, step=30)["rows"]:
        cells = report.go(f"node={row['node']}&step=30").cells("#why")
        rules = row["why"]["rules"]
        assert [int(line[0]) for line in cells if line[0]] == [rule["rule"] for rule in rules]
        conditions = [condition for rule in rules for condition in rule["conditions"]]
        for line, condition in zip(cells, conditions, strict=True):
            assert line[4] == condition["test"]
            bounds = [
                abs(float(x)) for x in re.findall(r"[<>]=? (-?[\d.]+(?:e[-+]?\d+)?)", line[4])
            ]
            shown = float(line[3].split()[-1])
            assert shown == pytest.approx(condition["value"], rel=0.051, abs=max(bounds) / 10)


def test_an_address_restores_the_table_the_camera_and_the_boxes(sample, visit):
    report = visit(sample.report).ask(step=12).click("#sort-x").click("#next")
    cells = report.cells()
    places = [float(row[-3]) for row in cells]
    assert places == sorted(places)
    box = report.page.locator("#view").bounding_box()
    report.page.mouse.move(box["x"] + 200, box["y"] + 200)
    report.page.mouse.down()
    report.page.mouse.move(box["x"] + 290, box["y"] + 230, steps=2)
    report.page.mouse.up()
    picture = report.click("#zoom-in").click("#zoom-in").click("#overlay").pixels()
    assert report.page.is_visible("#view[data-inset]")
    address = report.page.url.split("#")[1]
    report.page.go_back()
    assert "step 44" in report.settle().text("#status")

    report = visit(sample.report, address)
    assert report.cells() == cells
    assert np.array_equal(report.pixels(), picture)
    assert report.page.input_value("[name=step]") == "12"
    report.go("level=2&block=CAN&region=1-3&outcome=Wrong&camera=nonsense")
    boxes = [
        report.page.input_value(f"[name={key}]") for key in ("level", "block", "region", "outcome")
    ]
    assert boxes == ["very interesting", "can", "1-3", "wrong"]


def steps_shown(report):
    """The steps of the view, of the table (its chosen row, or all) and of the reasons."""
    chosen = report.page.locator("#rows tr[aria-current] td:first-child").all_inner_texts()
    in_table = chosen or [row[0] for row in report.cells()]
    in_words = re.findall(r"Step (\d+)", report.text("#now") + " " + report.text("#detail"))
    assert in_table and len(in_words) == 2
    return {int(step) for step in in_table + in_words}


@pytest.mark.parametrize(
    "question", ["", "step=12", "step=20-30", "level=2", "region=1", "node=30-60"]
)
def test_the_picture_the_table_and_the_reasons_show_one_step(question, sample, visit):
    report = visit(sample.report, f"{question}&at=40")
    (first,) = steps_shown(report)
    report.page.focus("#time")
    report.page.keyboard.press("ArrowLeft")
    assert steps_shown(report.settle()) == {first - 1}
    for control in ("#next", "#sort-score", "#row-3"):
        assert len(steps_shown(report.click(control))) == 1
    assert steps_shown(report.click(".history > span >> nth=34")) == {35}


def test_the_view_and_the_query_are_linked(sample, visit):
    report = visit(sample.report, "at=30")
    late = report.salient_pixels()
    row, column = late[len(late) // 2] / 2
    report.page.click("#view", position={"x": column, "y": row})
    node = int(report.settle().page.input_value("[name=node]"))
    assert sample.levels[29, node - 1] > 0
    assert f"Node {node}" in report.text("#detail")
    report.page.click("#rows tbody tr >> nth=0")
    step = report.settle().cells()[0][0]
    assert report.text("#now").startswith(f"Step {step} ")
    assert len(visit(sample.report, "at=4").salient_pixels()) < len(late) / 2


def test_play_runs_to_the_end_and_keeps_its_place(sample, visit):
    page = visit(sample.report, "at=41").page
    page.click("#play")
    page.wait_for_url("**#at=44&*")
    assert page.inner_text("#play") == "Play"


def test_the_keyboard_is_enough(sample, visit):
    report = visit(sample.report)
    keys = report.page.keyboard
    report.page.focus("[name=node]")
    keys.type("300")
    keys.press("Enter")
    assert "Node 300" in report.settle().text("#detail")
    report.page.focus("#time")
    keys.press("End")
    keys.press("ArrowLeft")
    report.page.wait_for_selector("#detail >> text=Step 43:")
    report.page.focus("#row-1")
    keys.press("Enter")
    report.page.wait_for_selector("#row-1[aria-current]:focus")
    report.page.wait_for_timeout(400)
    before = report.pixels()
    report.page.focus("#view")
    keys.press("ArrowLeft")
    report.page.wait_for_timeout(400)
    assert not np.array_equal(report.pixels(), before)


def test_the_confusion_matrix_keeps_trained_steps_apart(sample, visit):
    report = visit(sample.report)
    painting = Painting(sample.result.annotation.labels)
    truth = np.array([painting.levels_at(step) for step in range(44)])
    shown = [int(text.replace(",", "")) for text in report.page.locator(".count").all_inner_texts()]
    expected = [confusion_matrix(truth[k::2].ravel(), sample.levels[k::2].ravel()) for k in (1, 0)]
    assert shown == np.ravel(expected).tolist()
    report.click("#agreement a >> nth=0")
    assert report.page.evaluate("document.activeElement.id") == "explore-title"
    assert "missed" in report.text("#legend")
    assert len(report.missed_pixels())
    assert len(report.csv()) == ((truth > 0) & (sample.levels == 0))[1::2].sum()


def test_phone_and_print(sample, visit):
    page = visit(sample.report, "level=2&step=20-30").page
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size({"width": 720, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 720
    assert not page.is_visible("#query")
    assert page.locator("#asked:visible").inner_text() == "Steps: 20-30 · Level: very interesting"
    assert all(page.is_visible(part) for part in ("#view", "#rows", "#rules", "#plot"))
