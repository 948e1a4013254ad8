"""What strokes are taken to mean, and what the avatar says of itself."""

import numpy as np
import pytest
from PIL import Image

import avatar
from avatar.data.memory import ArrayDataset
from avatar.labels import Labels
from avatar.rules.provenance import precision_text
from tests import events, painters
from tests.conftest import ROOT

PONDS = ROOT / "sample_meshes/images"


def found_by(learned, data):
    result = learned.apply(data)
    return np.array([result.levels(step) for step in result.steps])


def f1(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def disc(data, x, y, radius):
    return np.hypot(*(data.geometry().points[:, :2] - [x, y]).T) < radius


@pytest.fixture(scope="module")
def blobs():
    """Four warm spots that drift, with a field of noise. Salient: hotter than 0.5."""
    mesh = events.plate(48)
    x, y = mesh.points[:, :2].T
    drift = 0.01 * np.arange(8)[:, None]
    centres = [(0.2, 0.2), (0.2, 0.75), (0.7, 0.2), (0.7, 0.75)]
    heat = sum(np.exp(-((x - a - drift) ** 2 + (y - b) ** 2) / 0.015) for a, b in centres)
    noise = np.random.default_rng(0).normal(size=heat.shape)
    return ArrayDataset(mesh, {"heat": heat, "noise": noise}), heat > 0.5


@pytest.mark.parametrize("painter", painters.PAINTERS)
def test_every_hand_gets_a_good_avatar_that_knows_how_good_it_is(blobs, painter):
    data, truth = blobs
    hand = painters.Hand(data, truth, seed=0)
    painter(hand, lambda labels: found_by(avatar.train(data, labels), data) > 0)
    learned = avatar.train(data, hand.labels)
    real = f1(found_by(learned, data) > 0, truth)
    assert real > 0.75
    assert learned.held_out.f1 < real + 0.15
    if painter is not painters.correcting:  # which aims at the hardest places
        assert learned.held_out.f1 > real - 0.3
    assert learned.held_out.low <= learned.held_out.f1 <= learned.held_out.high
    assert learned.held_out.complete == (painter is painters.importing)


def test_one_dab_is_too_early_to_judge_and_counts_only_its_own_nodes(blobs):
    data, truth = blobs
    labels = Labels(data)
    dab = disc(data, 0.22, 0.2, 0.03)
    labels.paint(2, dab, 1, "brush")
    learned = avatar.train(data, labels)
    assert (found_by(learned, data)[truth] > 0).sum() > 5 * dab.sum()
    assert learned.held_out.too_early
    assert "too early to say" in str(learned)
    widest = max(learned.rules, key=lambda rule: rule.support)
    assert precision_text(widest) == f"100% of {dab.sum()} labelled"


def test_a_slip_is_forgiven_and_named(blobs):
    data, truth = blobs
    hand = painters.Hand(data, truth, seed=0)
    painters.neat(hand, None)
    hand.paint(4, disc(data, 0.47, 0.48, 0.04))
    slip = hand.labels.strokes[-1]
    painters.neat(hand, None, 1)
    learned = avatar.train(data, hand.labels)
    assert f1(found_by(learned, data) > 0, truth) > 0.85
    assert [(c.stroke, c.step) for c in learned.trained_on[0].conflicts] == [(slip.id, 5)]
    assert "contradict 1 stroke" in str(learned)


def test_a_verdict_says_nothing_of_the_rest_of_its_step_but_a_review_does(blobs):
    data, truth = blobs
    hand = painters.Hand(data, truth, seed=0)
    painters.neat(hand, None)
    for step in (1, 3, 5, 7):
        hand.paint(step, disc(data, 0.47, 0.48, 0.02), 0, "reject")
    assert (found_by(avatar.train(data, hand.labels), data)[truth] > 0).mean() > 0.85
    for step in (1, 3, 5, 7):
        hand.labels.review(step)
    assert (found_by(avatar.train(data, hand.labels), data)[1::2] > 0).mean() < 0.01


def test_accepting_one_region_does_not_make_the_others_low(blobs):
    data, truth = blobs
    hand = painters.Hand(data, truth, seed=0)
    painters.neat(hand, None, 2)
    for step in range(8):
        hand.paint(step, truth[step] & disc(data, 0.23, 0.2, 0.25), 1, "accept")
    assert f1(found_by(avatar.train(data, hand.labels), data) > 0, truth) > 0.85


def test_an_outline_round_the_whole_event_is_not_inflated(blobs):
    data, truth = blobs
    labels = Labels(data)
    labels.paint(3, truth[3], 1, "lasso")
    learned = avatar.train(data, labels)
    assert f1(found_by(learned, data) > 0, truth) > 0.95
    assert not learned.held_out.too_early


def test_a_model_at_rest_is_not_all_salient():
    """Once it moves, what stays still is salient. At first, though, everything is still."""
    mesh = events.plate(30)
    x = mesh.points[:, 0]
    rng = np.random.default_rng(0)
    speed = np.tile((x > 0.15) * (1 + x), (12, 1)) + 0.01 * rng.random((12, mesh.size))
    speed[:3] = 0
    load = np.arange(12).clip(2, 3)[:, None] - 2 + 0.01 * rng.random(speed.shape)
    data = ArrayDataset(mesh, {"speed": speed, "load": load})
    truth = (speed < 0.5) & (load > 0.5)
    labels = events.complete(data, truth, [4, 7, 10])
    found = found_by(avatar.train(data, labels, derived=False), data) > 0
    assert not found[:3].any()
    assert f1(found, truth) > 0.99


def test_a_calm_run_holds_no_event_even_where_the_rules_go_by_a_step_s_own_range(blobs):
    mesh = blobs[0].geometry()
    shape = np.array([blobs[0].read(step, "heat") for step in range(8)])
    data = ArrayDataset(mesh, {"heat": shape * np.linspace(1, 4, 8)[:, None]})
    labels = events.complete(data, blobs[1], range(8))
    learned = avatar.train(data, labels, exclude=["relative(heat)", "gradients", "neighbourhood"])
    assert "normalised" in str(learned)
    assert not found_by(learned, ArrayDataset(mesh, {"heat": shape / 100})).any()


@pytest.mark.parametrize("is_reviewed", [False, True])
def test_labels_that_no_feature_explains_give_no_rules(is_reviewed):
    rng = np.random.default_rng(0)
    data = ArrayDataset(events.plate(40), {"a": rng.random((6, 1600)), "b": rng.random((6, 1600))})
    labels = Labels(data)
    for step in range(6):
        for _ in range(3):
            labels.paint(step, rng.choice(1600, 60), 1, "brush")
        labels.review(step, is_reviewed)
    learned = avatar.train(data, labels)
    assert "Nothing was found that tells the labels apart" in str(learned)
    assert not found_by(learned, data).any()


def test_a_full_mask_on_one_image_is_measured():
    learned = avatar.train(PONDS / "ponds1.png", PONDS / "ponds1.mask.png")
    truth = np.ravel(Image.open(PONDS / "ponds2.mask.png")) > 0
    real = f1(learned.apply(PONDS / "ponds2.png").levels(1) > 0, truth)
    assert learned.held_out.complete
    assert learned.held_out.f1 == pytest.approx(real, abs=0.1)


def test_classes_are_not_a_ranking():
    """The background lies between the two others, in the one field that there is."""
    mesh = events.plate(40)
    x = mesh.points[:, 0]
    data = ArrayDataset(mesh, {"heat": np.tile(x, (3, 1))})
    truth = np.select([x < 0.25, x > 0.75], [1, 2])
    labels = avatar.label(data, labels=Labels(data), classes=["mild", "cold", "hot"])
    for step, y in enumerate([0.2, 0.5, 0.8]):
        for level, centre in [(1, 0.04 + 0.08 * step), (2, 0.96 - 0.08 * step), (0, y / 2 + 0.25)]:
            labels.paint(step, disc(data, centre, y, 0.05), level, "brush")
    learned = avatar.train(data, labels)
    assert not learned.levels.ordered
    assert (found_by(learned, data) == truth).mean() > 0.85


def test_evaluate_matches_levels_by_name(blobs):
    data, truth = blobs
    ours = avatar.label(data, labels=Labels(data), classes=["cool", "warm"])
    theirs = avatar.label(data, labels=Labels(data), classes=["warm", "cool"])
    for labels, warm in ((ours, 1), (theirs, 0)):
        labels.paint(0, truth[0], warm)
        labels.paint(0, ~truth[0], 1 - warm)
    assert avatar.train(data, ours).evaluate(data, theirs)["accuracy"] > 0.99
