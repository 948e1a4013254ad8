"""What the report and the query's summary say is true, whatever was searched and found."""

import re
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import avatar
from avatar.cli import main
from avatar.data import Geometry
from avatar.data.memory import ArrayDataset
from avatar.findings.overview import percent
from avatar.labels import Levels
from avatar.rules import Condition, Rule
from tests.report.making import avatar_for, avatar_with, blob, cube

MESH = cube(4)


def run_with(hot_steps, count=9):
    """A run in which node 1 alone is interesting at these steps, counted from 1."""
    heat = np.tile(np.linspace(0, 0.1, MESH.size), (count, 1))
    heat[np.array(hot_steps, int) - 1, 0] = 0.5
    return heat


@pytest.mark.parametrize(
    ("hot_steps", "searched", "opening"),
    [
        (range(3, 10), None, "1 region from step 3 on,"),
        (range(3, 6), None, "1 region in steps 3 to 5,"),
        ([4], None, "1 region in step 4, holding 1 salient node."),
        ([2, 3, 9], None, "2 regions in 3 of 9 steps,"),
        (range(1, 10), "4-6", "1 region in all 3 steps searched,"),
        (range(1, 6), "4-6", "1 region in 2 of 3 steps searched,"),
        (range(1, 10), "7", "1 region in step 7, the only one searched,"),
        ([9], "2,5", "Nothing salient was found in 2 of 9 steps (2,5)"),
    ],
)
def test_the_headline_claims_only_what_was_searched(hot_steps, searched, opening):
    dataset = ArrayDataset(MESH, {"heat": run_with(hot_steps)})
    assert avatar_for(dataset).apply(dataset, steps=searched).query()["found"].startswith(opening)


def test_a_share_reads_as_all_or_none_only_if_it_is():
    shares = [0, 1e-9, 0.004, 0.5, 0.996, 1 - 1e-9, 1]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "0.4%", "50%", "99.6%", ">99.9%", "100%"]


def test_nothing_found_shows_the_nearest_misses(written, visit):
    heat = run_with([])
    heat[4, 20] = 0.39
    result, path = written(ArrayDataset(MESH, {"heat": heat}), steps="2,5")
    report = visit(path)
    assert "2 of 9 steps (2,5)" in report.text(".facts")
    assert "not searched" in report.text(".chart")
    nearest = result.query()["nearest_misses"][0]
    assert (nearest["step"], nearest["node"]) == (5, 21)
    assert "node 21" in report.text("#misses")
    assert nearest["unmet"] in report.text("#misses")
    assert "Node 21" in report.text("#detail")
    assert [row[:3] for row in report.ask(node=9).cells()] == [["2", "9", "low"], ["5", "9", "low"]]
    assert "Not searched: step 3" in report.ask(step=3).text("#notes")


def test_a_diverged_run_is_not_called_low(written, visit):
    heat = run_with([])
    heat[5, :20] = np.nan
    heat[6:] = np.nan
    result, path = written(ArrayDataset(MESH, {"heat": heat}))
    report = visit(path)
    assert "cannot be relied on" in report.text("#headline")
    assert "diverged" in report.text("#headline")
    assert report.text("#verdict").startswith("Not vouched for")
    assert all(warning in report.text("#verdict") for warning in result.warnings)
    assert "no data" in report.text(".chart")
    report.click(".facts a")
    assert len(report.csv()) == 20 + 3 * MESH.size
    assert "no data" in report.text("#legend")
    assert report.go("node=1&step=8").cells()[0][2:4] == ["no data", "–"]
    assert "no level and no score" in report.text("#detail")
    (row,) = result.query(node=1, step=8)["rows"]
    assert (row["level_name"], row["score"], row["why"]) == ("no data", None, None)


def test_a_run_without_data_says_so(written, visit):
    report = visit(written(ArrayDataset(MESH, {"heat": np.full((2, MESH.size), np.nan)}))[1])
    assert "nothing can be said" in report.text("#headline")


def test_a_region_wears_the_level_of_its_picture(written, visit):
    heat = np.array([0.9 * blob(MESH.points, 0, 0.5), 0.7 * blob(MESH.points, 0, 4)])
    result, path = written(ArrayDataset(MESH, {"heat": heat}))
    (region,) = result.query()["regions"]
    assert [region[key] for key in ("step", "level", "highest_step", "highest_level")] == [
        2,
        1,
        1,
        2,
    ]
    report = visit(path)
    assert report.text(".card h3 span") == "interesting"
    assert "very interesting at step 1" in report.text(".card")


@pytest.mark.parametrize(
    ("values", "threshold", "shown"),
    [
        (
            [0.40000004, 0.43218, 123456.0, 3e30],
            0.4,
            ["just above 0.4", "≈ 0.432", "≈ 123000", "≈ 3e+30"],
        ),
        ([101325.5, 101326.25, 101331], 101325.25, ["≈ 101325.5", "≈ 101326.25", "≈ 101331"]),
    ],
)
def test_rounding_never_contradicts_a_threshold(values, threshold, shown, written, visit):
    dataset = ArrayDataset(Geometry(len(values)), {"heat": np.array(values, np.float32)})
    result, path = written(dataset, avatar_for(dataset, thresholds=[threshold]))
    report = visit(path)
    rows = result.query(node="1-9")["rows"]
    assert [report.go(f"node={row['node']}").cells("#why")[0][3] for row in rows] == shown
    assert [row["why"]["rules"][0]["conditions"][0]["value"] for row in rows] == values


def test_a_nominal_test_shows_the_rows_own_category(written, visit, tmp_path):
    path = tmp_path / "loans.csv"
    path.write_text("purpose,sum\nused car,1\nnew car,2\nradio,3\n")
    dataset = avatar.open(path)
    rules = [Rule((Condition(0, at_most=0.5),), 20), Rule((Condition(0, above=0.5),), -20)]
    result, page = written(dataset, avatar_with(dataset, "purpose == 'used car'", rules, (10, 99)))
    report = visit(page)
    for row, purpose in enumerate(["used car", "new car", "radio"], 1):
        assert report.go(f"node={row}").cells("#why")[0][2:4] == ["purpose", purpose]
        (rule,) = result.query(node=row)["rows"][0]["why"]["rules"]
        assert rule["conditions"][0]["value"] == purpose
    printed = CliRunner().invoke(main, ["query", str(page.parent), "--row", "2"]).stdout
    assert re.search("new car +purpose is not used car", printed)


def test_classes_named_by_numbers_link_to_themselves(written, visit):
    dataset = ArrayDataset(Geometry(6), {"heat": np.array([0, 0, 0, 0.5, 0.5, 0.9])})
    levels = Levels(("1", "2", "3"), ordered=False)
    report = visit(written(dataset, avatar_for(dataset, levels=levels))[1])
    assert [row[1] for row in report.click(".shares a >> nth=1").cells()] == ["2", "2"]
    assert [row[1] for row in report.ask(level="1").cells()] == ["1", "1", "1"]


def test_a_training_image_is_known_inside_a_folder(written, tmp_path):
    (folder := tmp_path / "scenes").mkdir()
    rng = np.random.default_rng(0)
    for name in ("a.png", "b.png"):
        pixels = rng.integers(0, 60, (32, 32, 3), np.uint8)
        pixels[:12] += 150
        Image.fromarray(pixels).save(folder / name)
    shutil.copy(folder / "b.png", tmp_path / "painted.png")

    def labelled(path):
        labels = avatar.Labels(avatar.open(path))
        for step in range(labels.dataset.step_count):
            labels.paint(step, np.arange(12 * 32), 1)
            labels.paint(step, np.arange(12 * 32, 32 * 32), 0)
        return labels

    model = avatar.train(tmp_path / "painted.png", labelled(tmp_path / "painted.png"))
    labels = labelled(folder)
    page = written(labels.dataset, model, labels=labels)[1].read_text()
    headings = re.findall(r'<h3>(.*?rained on) <span class="quiet">(.*?)<', page)
    assert headings == [("Not trained on", "image 1"), ("Trained on", "image 2")]
