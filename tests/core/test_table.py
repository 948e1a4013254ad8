"""Engineering answers: the table, values, and what a result's mesh holds."""

import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import avatar
from avatar.data import Grid, Mesh
from avatar.data.memory import ArrayDataset
from avatar.data.steps import describe_steps, select_steps
from avatar.labels import Levels
from avatar.rules import Condition, Rule, RuleSet
from tests.core.studies import in_memory, moving, read_nodal, typed, write_run
from tests.events import plate

#: Where a blob is above one half.
RADIUS = 0.15 * np.sqrt(2 * np.log(2))


def test_a_region_has_its_true_size_place_and_speed(tmp_path):
    heat = moving(0.25, steps=8, side=81, stride=0.05)
    heat[:2] = 0
    result = typed("T > 0.5", tmp_path).apply(in_memory(T=heat, depth=-heat))
    (region,) = avatar.table(result, "region", ["depth", "2 * T"])
    assert (region["onset_step"], region["end_step"]) == (3, 8)
    expected = {"onset_time": 0.2, "duration": 0.5, "speed": 0.5, "centroid_y": 0.5}
    expected |= {"area": np.pi * RADIUS**2, "length": 2 * RADIUS, "travel": 0.25}
    expected |= {"peak(depth)": -0.5, "peak(2 * T)": 2}
    assert {key: region[key] for key in expected} == pytest.approx(expected, rel=0.03)
    steps = avatar.table(result, "step")
    assert [row["speed"] for row in steps] == pytest.approx([None] * 3 + [0.5] * 5)
    assert [row["centroid_x"] for row in steps[2:]] == pytest.approx(0.35 + 0.05 * np.arange(6))


def crack(length, side, steps=11, grading=1):
    """A band one node wide that grows to `length`."""
    mesh = plate(side)
    points = mesh.points[:, :2] ** [grading, 1]
    times = np.linspace(0, 1, steps)
    broken = np.isclose(points[:, 1], 0.5) & (points[:, 0] < length * times[:, None])
    return ArrayDataset(Mesh(points, mesh.blocks), {"damage": broken * 1.0}, times)


def test_severity_follows_the_event_and_not_the_mesh_or_the_output_rate(tmp_path):
    mine = typed("damage > 0.5", tmp_path)

    def severity(*args, **changes):
        return avatar.table(mine.apply(crack(*args, **changes)))[0]["severity"]

    alike = [severity(0.6, 201), severity(0.6, 101, steps=41), severity(0.6, 101, grading=2)]
    assert alike == pytest.approx([severity(0.6, 101)] * 3, rel=0.08)
    assert severity(0.8, 101) > max(alike) > min(alike) > severity(0.45, 101) > severity(0, 101)


def test_a_run_that_stopped_early_or_was_partly_searched_keeps_its_rank(tmp_path):
    mine = typed("damage > 0.5", tmp_path)
    x = plate(41).points[:, 0]

    def front(speed, start=0, end=1, steps=21):
        """It sets off at the time `start`, and stops halfway across."""
        times = np.linspace(0, end, steps)
        reach = np.clip(speed * (times - start), 0, 0.5)
        return ArrayDataset(plate(41), {"damage": 1.0 * (x < reach[:, None])}, times)

    results = {
        "whole": mine.apply(front(2)),
        "stopped": mine.apply(front(2, end=0.3, steps=7)),
        "sparse": mine.apply(front(2, steps=11)),
        "slower": mine.apply(front(1)),
        "late": mine.apply(front(2, start=0.7)),
        "late, end searched": mine.apply(front(2, start=0.7), steps="1,14-"),
        "slower, last searched": mine.apply(front(1), steps="last"),
    }
    for name, result in results.items():
        result.annotation.name = name
    rows = {row["run"]: row for row in avatar.table(results.values())}
    severity = {name: row["severity"] for name, row in rows.items()}
    assert severity["stopped"] == pytest.approx(severity["whole"])
    assert severity["sparse"] == pytest.approx(severity["whole"], rel=0.02)
    assert severity["late, end searched"] == pytest.approx(severity["late"])
    assert list(rows)[3:5] == ["slower", "slower, last searched"]
    assert rows["stopped"]["time_covered"] == pytest.approx(0.3)


def test_the_command_ranks_runs_and_keeps_text_as_text(run):
    Path("hot.txt").write_text("T > 0.5")
    for name, load in (("=calm", 0.4), ("mild", 0.7), ("wild", 2)):
        write_run(f"{name}.e", T=load * moving())
    run("label", "mild.e", "--where", "T > 0.5", "--level", 1)
    run("apply", "hot.txt", "mild.e", "=calm.e", "wild.e", "-o", "out", "--write", "flat")
    rows = json.loads(run("table", "out", "--peak", "T", "--json"))
    assert [(row["run"], row["f1"]) for row in rows] == [
        ("wild", None),
        ("mild", 1),
        ("=calm", None),
    ]
    assert rows[0]["peak(T)"] == 2 * moving().max() and rows[2]["nearest_miss"] > 0.7
    saved = list(csv.DictReader(io.StringIO(run("table", "out", "--peak", "T", "--csv"))))
    assert list(saved[0]) == list(rows[0]) and saved[2]["run"] == "'=calm"
    assert len(run("table", "out", "--by", "step").splitlines()) == 1 + 18
    assert "no field" in run("table", "out", "--peak", "nothing", status=1)


def test_element_variables_keep_their_peaks_and_their_cells(tmp_path):
    stress = np.zeros((6, 144))
    stress[:, 66] = 8
    data = write_run(tmp_path / "a.e", {"stress": stress}, T=moving())
    result = typed("gradient(T) > 3", tmp_path).apply(data)
    assert avatar.table(result, peak="stress")[0]["peak(stress)"] == 8
    mesh = result.mesh(2)
    assert np.array_equal(mesh.cell_data["stress"], stress[1])
    assert np.array_equal(mesh["gradient(T)"] > 3, mesh["saliency"])
    (copy,) = result.save(tmp_path / "out", "exodus", features=True)
    assert np.allclose(read_nodal(copy, "gradient(T)")[1], mesh["gradient(T)"])


def test_steps_and_values_count_from_one(tmp_path):
    heat = moving()
    data = in_memory(T=heat)
    result = typed("T > 0.5", tmp_path).apply(data, steps="5-")
    assert np.array_equal([result.levels(step) for step in result.steps], heat[4:] > 0.5)
    assert np.allclose(result.values("peak(T)", 3), heat[:3].max(axis=0))
    with pytest.raises(avatar.AvatarError, match="no step 0"):
        result.levels(0)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [("last", "9"), ("7-", "7-9"), ("2 – 4, LAST", "2-4,9"), ("1-:2", "1-9:2"), ("8-last", "8-9")],
)
def test_step_selections(text, numbers):
    assert describe_steps(select_steps(text, 9, "run")) == numbers


def test_a_region_is_of_one_class_and_the_background_is_none(tmp_path, run):
    stripes = np.repeat([[0, 1, 1, 1, 2, 2, 0, 1]], 4, axis=0).ravel().astype(float)
    rules = (Rule((Condition(0, 0.5, 1.5),), 20, 1), Rule((Condition(0, 1.5),), 20, 2))
    mine = replace(
        typed("v > 0", tmp_path),
        levels=Levels(("land", "water", "road"), ordered=False),
        ruleset=RuleSet(rules, (0, 10, 10), ordered=False),
    )
    result = mine.apply(ArrayDataset(Grid((4, 8)), {"v": np.array([stripes, stripes])}))
    regions = [
        (row["class"], row["area"], row["end_step"]) for row in avatar.table(result, "region")
    ]
    assert regions == [("water", 12, 2), ("road", 8, 2), ("water", 4, 2)]
    assert avatar.table(result)[0]["share(road)"] == 0.25
    (flat,) = result.save("out", "flat")
    assert "level 0 land: 8\nlevel 1 water: 16\n2 3 4 8" in flat.read_text()


def test_a_peak_is_in_the_names_and_units_that_the_run_was_mapped_to(tmp_path):
    data = write_run(tmp_path / "a.e", heat=1000 * moving())
    result = typed("T > 0.5", tmp_path).apply(data, rename={"T": "heat / 1000"})
    (row,) = avatar.table(result, peak=["T", "heat"])
    assert [row["peak(T)"], row["peak(heat)"]] == pytest.approx([1, 1000], rel=0.03)
