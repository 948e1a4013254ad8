"""Honest corrections of sloppy strokes make the avatar better, judged against the truth.

The first strokes were made in the viewer, and are model-labelled. The verdicts are passed here,
with the page's own commands.
"""

import shutil

import numpy as np
import pytest
from PIL import Image

import avatar
from avatar.labels import Labels
from tests.viewer.scenes import wait

WATER = (0xE2, 0xA9, 0x29)
UNLABELLED = (0x9B, 0x9B, 0x9B)
#: The plastic strain from which the can's wall is folded.
FOLDED = 0.2
#: Another sample of rows moves a figure by about this much.
NOISE = 0.05


def first_strokes(data, painting, folder):
    """The painting's brush strokes, with the verdicts that followed them undone."""
    labels = Labels(avatar.open(data), shutil.copyfile(painting, folder / painting.name))
    while labels.strokes[-1].tool != "brush":
        labels.undo()
    return labels


def figures(page, truths):
    """The precision, recall and F1 of what the viewer shows, over the steps in `truths`."""
    wait(page)
    searched = page.session.live.complete[page.document].searched
    found = hits = wanted = 0
    for step, (is_salient, is_known) in truths.items():
        marked = (searched.levels_at(step) > 0) & is_known
        found += marked.sum()
        hits += (marked & is_salient).sum()
        wanted += is_salient.sum()
    return {"precision": hits / found, "recall": hits / wanted, "f1": 2 * hits / (found + wanted)}


def crush_truths(path):
    strains = np.load(path.with_suffix(".truth.npz"))["eqps"]
    return {step: (strain > FOLDED, np.True_) for step, strain in enumerate(strains)}


def regions_at(page, step):
    """The sites of each region that is predicted at a step, largest first."""
    page.run("go", step)
    wait(page)
    parts, count = page.document.geometry.components(page.session.overlays().predicted > 0)
    sizes = np.bincount(parts, minlength=count + 1)[1:]
    return (np.flatnonzero(parts == part + 1) for part in np.argsort(-sizes))


def judge(page, sites, accepted):
    """Go to a region, click it, and press A or R."""
    page.run("find", int(page.document.geometry.ids_of(sites)[len(sites) // 2]))
    rows, columns = np.nonzero(np.isin(page.session.view.sites, sites))
    page.run("pick", columns[0], rows[0])
    if "out of sight" in page.run("judge", accepted):
        page.run("judge", accepted)
    page.run("let_go")


def reject_a_false_alarm(page, step, truths):
    """The largest; if the step has none, the verdict that a speck of four nodes would get."""
    is_salient, _ = truths[step]
    for sites in regions_at(page, step):
        if is_salient[sites].mean() < 0.1 and (page.document.painted()[sites] < 0).any():
            return judge(page, sites, accepted=False)
    page.document.labels.paint(step, np.flatnonzero(~is_salient)[:4], 0, "reject")


@pytest.fixture
def grazed(show, shared, tmp_path):
    """Four strokes on the can's folds, which graze the block."""
    painting = shared / "paintings" / "crush-a-block.labels.jsonl"
    return show(first_strokes(shared / "crush" / "a.ex2", painting, tmp_path))


def test_rejecting_the_grazed_block_does_not_mark_it(grazed, shared):
    truths = crush_truths(shared / "crush" / "a.ex2")
    before = figures(grazed, truths)
    assert grazed.run("redo") == "Redid low on 496 nodes at step 42."
    after = figures(grazed, truths)
    assert after["precision"] > before["precision"] - NOISE
    assert after["f1"] > max(before["f1"] - NOISE, 0.7)
    block = next(block for block in grazed.document.geometry.blocks if block.name != "can")
    searched = grazed.session.prediction.searched
    assert np.mean([searched.levels_at(step)[block.nodes] > 0 for step in truths]) < 0.1
    score = grazed.state()["avatar"]["score"]
    assert score["tooEarly"] or score["low"] - NOISE < after["f1"]


def test_rejecting_specks_on_a_second_run_keeps_the_folds(grazed, shared):
    second = shared / "crush" / "b.ex2"
    truths = crush_truths(second)
    grazed.run("open", str(second))
    before = figures(grazed, truths)
    for step in (12, 22, 32, 42):
        reject_a_false_alarm(grazed, step, truths)
    after = figures(grazed, truths)
    assert len(grazed.document.labels.strokes) == 4
    assert not grazed.document.labels.reviewed
    assert after["recall"] > before["recall"] - 2 * NOISE
    assert after["f1"] > before["f1"] - NOISE


def test_accepting_true_water_loses_none(show, shared, tmp_path):
    photos = shared / "images" / "dubai_aerial"
    painting = shared / "paintings" / "dubai-six-strokes.labels.jsonl"
    page = show(first_strokes(photos / "images", painting, tmp_path))
    truths = {}
    for step, name in enumerate(page.document.dataset.step_names):
        with Image.open((photos / "masks" / name).with_suffix(".png")) as mask:
            colours = np.asarray(mask.convert("RGB")).reshape(-1, 3)
        truths[step] = (colours == WATER).all(axis=1), (colours != UNLABELLED).any(axis=1)
    before = figures(page, truths)
    sites = next(sites for sites in regions_at(page, 0) if truths[0][0][sites].mean() > 0.8)
    judge(page, sites, accepted=True)
    after = figures(page, truths)
    assert page.document.labels.strokes[-1].tool == "accept"
    assert not page.document.labels.reviewed
    assert before["recall"] > 0.25
    assert after["f1"] > before["f1"] - NOISE
