"""The review loop: regions are shown before they are judged, and a verdict moves it on."""

from dataclasses import replace

import numpy as np
import pytest

import avatar
from avatar.data import Grid
from avatar.data.memory import ArrayDataset
from avatar.labels import Labels, Levels
from avatar.rules.provenance import Conflict
from tests.viewer.scenes import bricks, grid, hot_spots, paint, painted, pixel, taught, wait


def with_spots(geometry, centres, steps=1):
    positions = geometry.positions(np.arange(geometry.size))
    distances = np.linalg.norm(positions[:, None] - np.array(centres), axis=2).min(axis=1)
    return ArrayDataset(geometry, {"heat": np.tile(np.exp(-(distances**2) / 8), (steps, 1))})


def load_rule(page, rule="heat > 0.5"):
    """An avatar whose regions are known, whatever the learner does."""
    dataset = page.document.dataset
    labels = avatar.label(dataset, where=rule, level=1, labels=Labels(dataset))
    page.run("load", avatar.train(dataset, labels, derived=False))
    return wait(page)


def centre_of_focus(page):
    return tuple(page.document.positions(page.session.focus.sites).mean(axis=0).round())


@pytest.mark.parametrize("is_loaded", [True, False])
@pytest.mark.parametrize("waits", [True, False])
def test_after_a_verdict_the_walk_goes_on(show, is_loaded, waits):
    centres = [(5, 5, 0), (15, 5, 0), (25, 5, 0), (15, 15, 0)]
    page = show(with_spots(bricks((31, 21, 2)), centres, steps=3), view="+z")
    if is_loaded:
        load_rule(page)
    else:
        page.document.labels.paint(0, page.document.channels()[0] > 0.5, 1)
        page.document.labels.review(0)
        wait(page)
    visited = []
    for _ in centres:
        page.run("next_region")
        visited.append(centre_of_focus(page)[:2])
        page.run("judge", True)
        if waits:
            wait(page)
    assert sorted(visited) == sorted(centre[:2] for centre in centres)


def test_passed_over_regions_come_round_again_and_undo_reopens_one(show):
    page = show(with_spots(bricks((31, 11, 2)), [(5, 5, 0), (15, 5, 0), (25, 5, 0)], 3), view="+z")
    load_rule(page)

    def walk(forwards=True):
        page.run("next_region", forwards)
        return page.review.places("region").index(page.session.focus.place)

    assert [walk(), walk()] == [0, 1]
    page.run("judge", False)
    assert [walk(), walk(), walk(), walk(False)] == [2, 0, 2, 0]
    assert [place["judged"] for place in page.state()["places"]["region"]] == [False, True, False]
    assert not page.document.labels.reviewed
    assert page.document.labels.strokes[-1].tool == "reject"
    page.run("undo")
    assert walk() == 1
    for _ in range(3):
        page.run("judge", True)
        answer = page.run("next_region")
    assert answer == "Every region has been judged."


def test_a_region_that_was_clicked_at_another_step_counts_as_judged(show):
    teacher = taught(show)
    page = show(hot_spots(), view="+z")
    page.run("load", teacher.session.avatar())
    wait(page)
    moving = min(page.review.places("region"), key=lambda place: place.site)
    step = (moving.step + 2) % 4
    page.run("go", step)
    page.run("pick", *pixel(page, (8 + 2 * step, 8, 1))[0])
    page.run("judge", False)
    assert page.review.judged() == {moving}


@pytest.mark.parametrize("kind", ["mesh", "volume"])
def test_a_region_deep_inside_is_cut_open_and_the_cut_is_taken_back(show, kind):
    geometry = bricks((15, 15, 15)) if kind == "mesh" else Grid((15, 15, 15))
    page = show(with_spots(geometry, [(6, 7, 8)]))
    load_rule(page)
    if kind == "volume":
        page.run("adjust", {"solid": True, "clipped": True, "clip_at": 0.1})
    before = page.document.display
    assert "Esc" in page.run("next_region")
    assert len(np.intersect1d(page.session.view.sites, page.session.focus.sites)) >= 8
    assert page.run("judge", True).startswith("Accepted")
    page.run("let_go")
    assert page.document.display == before


def test_a_region_in_a_hidden_block_or_out_of_sight_is_shown_before_it_is_judged(show):
    page = show(with_spots(bricks((21, 11, 6), names=("left", "right")), [(16, 5, 0)]), view="+z")
    load_rule(page)
    page.run("adjust", {"hidden": ["right"]})
    page.run("next_region")
    assert not page.document.display.hidden
    assert page.document.camera.axes[2, 2] < 0  # from below
    for away in (("pan", 5000, 0), ("face", "+z")):
        page.run(*away)
        assert "out of sight" in page.run("judge", False)
        assert not page.document.labels.strokes
    assert page.run("judge", False).startswith("Rejected")


def test_accepting_gives_the_class_of_that_name(show):
    data = with_spots(bricks((31, 11, 2)), [(5, 5, 0), (25, 5, 0)])
    is_hot = data.read(0, "heat") > 0.5
    is_left = data.geometry().points[:, 0] < 15
    data = ArrayDataset(data.geometry(), {"heat": is_hot * np.where(is_left, 1.0, -1.0)})
    theirs = Labels(data, levels=Levels.of(None, "plain,hot,cold"))
    for level, sites in enumerate([~is_hot, is_hot & is_left, is_hot & ~is_left]):
        theirs.paint(0, sites, level)
    theirs.review(0)
    page = show(Labels(data, levels=Levels.of(None, "plain,cold,hot")), view="+z")
    page.run("load", avatar.train(data, theirs, derived=False))
    colours = wait(page)["live"]["colours"]
    assert colours[1] == page.document.labels.levels.colour(2)
    page.run("pick", *pixel(page, (5, 5, 1))[0])
    page.run("judge", True)
    assert (5, 5, 1) in painted(page, 2)


def test_a_stroke_in_conflict_is_gone_to_in_its_own_dataset_and_erased(show):
    page = taught(show, hot_spots(steps=2))
    paint(page, "brush", [(20, 25, 1)], radius=1.5)
    slip = page.document.labels.strokes[-1]
    learned = page.session.avatar()
    source = replace(learned.trained_on[0], conflicts=[Conflict(slip.id, 4, 1, "it is cold")])
    page.run("load", replace(learned, trained_on=[source]))
    page.run("go", 0)
    page.run("switch", 1)
    (listed,) = wait(page)["places"]["conflict"]
    assert (listed["step"], listed["reason"], listed["elsewhere"]) == (3, "it is cold", "arrays")
    page.run("visit", "conflict", 0)
    assert (page.state()["data"]["index"], page.document.step) == (0, 3)
    assert page.session.view.at(np.array([320, 240]))[0] in page.session.focus.sites
    page.run("erase_conflict")
    assert not painted(page)


def test_a_slip_is_listed_and_one_dab_earns_no_score(show):
    page = show(hot_spots(), view="+z")
    paint(page, "brush", [(8, 8, 1)], radius=1.2)
    score = wait(page)["avatar"]["score"]
    assert score is None or score["tooEarly"]
    for step in range(4):
        page.run("go", step)
        paint(page, "brush", [(8 + 2 * step, 8, 1)], radius=2.5)
        paint(page, "brush", [(30, 22, 1)], radius=2.5)
    paint(page, "brush", [(30, 5, 1)], radius=2.5)
    slip = page.document.labels.strokes[-1]
    wait(page)
    assert [place.stroke for place in page.review.places("conflict")] == [slip.id]


def test_undo_goes_to_the_slice_and_painted_slices_are_listed(show):
    page = show(grid((7, 8, 9)))
    page.run("adjust", {"axis": 0, "slice": 2})
    paint(page, "brush", [(2, 4, 3)], radius=1.1)
    assert page.state()["view"]["volume"]["paintedSlices"] == [2]
    page.run("adjust", {"axis": 2, "slice": 6})
    assert page.state()["view"]["volume"]["paintedSlices"] == [2, 3, 4]
    assert page.run("undo") == "Undid interesting on 5 voxels at step 1."
    assert (page.document.display.axis, page.document.display.slice) == (0, 2)
