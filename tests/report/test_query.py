"""`avatar query`, against the annotated Exodus file."""

import json
import re
import shlex
from html import unescape

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import avatar
from avatar.cli import main
from tests.report.making import avatar_for


def run(*words):
    return CliRunner().invoke(main, ["query", *map(str, words)])


def answers(*words):
    outcome = run(*words, "--json")
    assert outcome.exit_code == 0, outcome.output
    return json.loads(outcome.stdout)["results"]


def test_a_node_at_every_step(sample):
    node = int(sample.scores[-1].argmax()) + 1
    (found,) = answers(sample.folder, "--node", node)
    rows = found["rows"]
    cuts = sample.result.annotation.model.ruleset.cuts
    assert [row["level"] for row in rows] == sample.levels[:, node - 1].tolist()
    np.testing.assert_allclose(
        [row["score"] for row in rows], sample.scores[:, node - 1], atol=6e-4
    )
    assert rows[0]["position"] == sample.points[node - 1].tolist()
    assert rows[0]["blocks"] == [name for name, nodes in sample.blocks.items() if node in nodes]
    assert all(sum(row["why"]["points"] >= cut for cut in cuts) == row["level"] for row in rows)
    assert f"Why node {node}" in run(sample.folder, "--node", node).stdout


def test_steps_levels_and_the_top(sample):
    (found,) = answers(sample.folder, "--step", "10,30", "--level", "Very Interesting")
    assert {(row["step"], row["node"]) for row in found["rows"]} == {
        (step, site + 1)
        for step in (10, 30)
        for site in np.flatnonzero(sample.levels[step - 1] == 2)
    }
    (found,) = answers(sample.folder, "--step", "2-9", "--top", 700)
    salient = sample.scores[1:9][sample.levels[1:9] > 0]
    assert found["total"] == len(salient)
    best = np.sort(salient)[::-1][:700]
    np.testing.assert_allclose([row["score"] for row in found["rows"]], best, atol=6e-4)
    assert "of which the best 100" in run(sample.folder, "--step", 44).stdout


def test_no_filter_gives_the_summary(sample):
    (found,) = answers(sample.folder, "--top", 1)
    assert found["counts"] == [np.bincount(row, minlength=3).tolist() for row in sample.levels]
    (region,) = found["regions"]
    (members,) = answers(sample.folder, "--region", 1, "--step", region["step"])
    assert members["total"] == region["size"]
    assert region["node"] in [row["node"] for row in members["rows"]]
    assert region["command"] in run(sample.folder).stdout


def test_misses_need_labels(sample):
    assert "give --labels" in run(sample.folder, "--outcome", "missed").output
    (found,) = answers(sample.folder, "--outcome", "wrong", "--labels", sample.labels)
    assert found["rows"]
    assert all(row["labelled"] != row["level_name"] for row in found["rows"])


def test_the_command_in_the_report_runs(sample):
    command = re.findall("<code>(avatar query.*?)</code>", sample.report.read_text())[0]
    (found,) = answers(*shlex.split(unescape(command).replace("ID", "5"))[2:], "--step", 3)
    assert [(row["step"], row["node"]) for row in found["rows"]] == [(3, 5)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--node 0", "no node 0"),
        ("--node 20000-999999999999999999", "no node 20000-"),
        ("--node 9-3", "not a number or a range"),
        ("--node 1.5", "not a number or a range"),
        ("--step 45", "no step 45"),
        ("--level high", "unknown level"),
        ("--block lid", "no block 'lid'"),
        ("--region 999", "no region 999"),
        ("--pixel 1,2", "has no pixels"),
        ("--name other", "it has crush"),
    ],
)
def test_a_bad_question_names_its_fault(sample, words, message):
    outcome = run(sample.folder, *words.split())
    assert outcome.exit_code == 1
    assert message in outcome.output


def test_several_results_and_pixels(tmp_path):
    for name, width in (("small", 8), ("wide", 30)):
        pixels = np.zeros((6, width, 3), np.uint8)
        pixels[2, -1] = 255
        Image.fromarray(pixels).save(path := tmp_path / f"{name}.png")
        dataset = avatar.open(path)
        avatar_for(dataset, "red", (100, 200)).apply(dataset).save(tmp_path / "out", [])
    small, wide = answers(tmp_path / "out", "--pixel", "28-40,2")
    assert (small["rows"], small["notes"]) == ([], ["small has no pixel 28-40,2."])
    assert [(row["pixel"], row["level"]) for row in wide["rows"]] == [([28, 2], 0), ([29, 2], 2)]
    (small,) = answers(tmp_path / "out", "--name", "small")
    assert small["regions"][0]["pixel"] == [7, 2]
    assert avatar.results(tmp_path / "out")[0].query(pixel=(7, 2))["rows"][0]["level"] == 2
    rows = avatar.results(tmp_path / "out")[0].query(pixel=np.array([(7, 2), (0, 1)]))["rows"]
    assert [row["pixel"] for row in rows] == [[0, 1], [7, 2]]


def test_a_rerun_is_never_explained_with_its_new_values(tmp_path):
    def shoot(name, red):
        Image.new("RGB", (8, 6), (red, 0, 0)).save(tmp_path / name)
        return tmp_path / name

    for name in ("kept.png", "rerun.png"):
        dataset = avatar.open(shoot(name, 150))
        avatar_for(dataset, "red", (100, 200)).apply(dataset).save(tmp_path / "out", [])
    shoot("rerun.png", 20)
    kept, rerun = answers(tmp_path / "out", "--pixel", "1,1")
    assert kept["rows"][0]["why"]["rules"][0]["conditions"][0]["value"] == 150
    assert (rerun["total"], rerun["rows"]) == (None, [])
    assert "changed" in rerun["notes"][0]
    assert "rerun: no answer" in run(tmp_path / "out").stdout
    assert run(tmp_path / "out", "--name", "rerun").exit_code == 1
