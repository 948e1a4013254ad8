"""Patterns: a planted precursor comes first with its lag, and shuffled data has none."""

import numpy as np
import pytest

from avatar import patterns
from tests.core.studies import typed
from tests.mining.planting import baskets, episodes, run, smooth, table


@pytest.fixture
def damaged(tmp_path):
    return typed("damage > 0.5", tmp_path)


def outline(sequence):
    return sequence["before"], sequence["lag"], sequence["after"]


@pytest.mark.parametrize(("lag", "steps", "count"), [(3, 44, 70), (7, 44, 20), (2, 14, 40)])
def test_a_planted_precursor_is_the_only_pattern(damaged, lag, steps, count):
    found = patterns(run(**episodes(lag, (lag,), steps=steps, count=count)), damaged)
    (sequence,) = found["sequences"]
    assert outline(sequence) == ("high swirl", lag, "interesting")
    assert sequence["confidence"] == pytest.approx(0.8, abs=0.17)
    assert not sequence["within"]
    assert not found["associations"]  # high damage is interesting by definition


def test_the_figures_are_those_of_a_plain_count_in_any_units():
    fields = episodes()
    swirl, damage = (np.diff((fields[name] > 0.5) * 1, axis=0) > 0 for name in ("swirl", "damage"))
    confidence = damage[3:][swirl[:-3]].mean()
    for scale, offset in ((1, 0), (1e-7, 300)):
        data = run(**{name: scale * values + offset for name, values in fields.items()})
        (sequence,) = patterns(data)["sequences"]
        assert outline(sequence) == ("high swirl", 3, "high damage")
        assert sequence["confidence"] == pytest.approx(confidence, abs=0.01)
        assert sequence["lift"] == pytest.approx(confidence / damage.mean(), rel=0.02)


def test_a_precursor_may_be_beside_its_event(damaged):
    (sequence,) = patterns(run(**episodes(1, (5,), shift=3)), damaged)["sequences"]
    assert outline(sequence) == ("high swirl", 5, "interesting")
    assert sequence["within"] == pytest.approx(2.2 / 47, rel=0.1)


def test_in_a_sample_of_a_large_run_nearby_still_means_two_elements(damaged, monkeypatch):
    monkeypatch.setattr("avatar.mining.patterns.search._CELLS", 50_000)
    data = run(**episodes(1, (5,), side=100, count=300, shift=3))
    (sequence,) = patterns(data, damaged)["sequences"]
    assert outline(sequence) == ("high swirl", 5, "interesting")
    assert sequence["within"] == pytest.approx(2 / 99)


def test_a_chain_of_three_is_found(damaged):
    sequences = patterns(run(**episodes(2, (2, 3))), damaged)["sequences"]
    (chain,) = (sequence["chain"] for sequence in sequences if len(sequence["chain"]) == 3)
    links = [(link["item"], link["lag"]) for link in chain]
    assert links == [("high swirl", 0), ("high heat", 2), ("interesting", 3)]


def test_runs_are_pooled_and_a_lag_counts_the_steps_of_the_file(damaged):
    runs = [run(**episodes(seed, (4,), steps=30 + seed, count=30, side=32)) for seed in range(3)]
    (sequence,) = patterns(runs, damaged, steps="odd")["sequences"]
    assert outline(sequence) == ("high swirl", 4, "interesting")
    uneven = patterns(runs, damaged, steps="1-9,20-30")
    assert not uneven["sequences"]
    assert "not evenly spaced" in uneven["warnings"][0]


@pytest.mark.parametrize("axis", [0, 1])
def test_shuffled_steps_or_sites_have_no_pattern(axis):
    rng = np.random.default_rng(axis)
    fields = {name: rng.permutation(values, axis) for name, values in episodes().items()}
    found = patterns(run(**fields))
    assert found["sequences"] == found["associations"] == []


@pytest.mark.parametrize(("length", "memory"), [(2, 1), (6, 3), (8, 20)])
def test_near_copies_make_no_pattern(length, memory):
    rng = np.random.default_rng(length)
    found = patterns(run(**{name: smooth(rng, 30, 48, length, memory) for name in "abcd"}))
    assert found["sequences"] == found["associations"] == []


def test_planted_sets_of_items_are_found_once_each():
    columns, planted = baskets(rows=5000, items=24)
    found = patterns(table(**columns))["associations"]
    assert sorted(sorted(rule["items"]) for rule in found) == [
        [f"high {name}" for name in names] for names in planted
    ]
    for rule in found:
        *given, then = (columns[name.removeprefix("high ")] > 0 for name in rule["items"])
        both = np.all([*given, then], axis=0).mean()
        confidence = both / np.all(given, axis=0).mean()
        figures = (rule["support"], rule["confidence"], rule["lift"])
        assert figures == pytest.approx((both, confidence, confidence / then.mean()))
    rng = np.random.default_rng(0)
    shuffled = table(**{name: rng.permutation(values) for name, values in columns.items()})
    assert not patterns(shuffled)["associations"]


def test_a_relation_that_holds_is_an_item():
    rng = np.random.default_rng(0)
    strain, other, heat = rng.random((3, 4000))
    found = patterns(
        table(strain=strain, stress=np.where(heat < 0.25, 3 * strain, 3 * other), T=heat)
    )
    assert sorted(found["associations"][0]["items"]) == ["low T", "stress = 3 * strain"]


def test_rules_and_kinds_are_items(tmp_path):
    rng = np.random.default_rng(0)
    heat, cold, salt = np.zeros((3, 40, 60, 60))
    for step in range(2, 39, 2):
        for width, row in ((2, rng.integers(20)), (7, rng.integers(30, 50))):
            left = rng.integers(50)
            spot = np.s_[step, row : row + width, left : left + width]
            (heat if width == 2 else cold)[spot] = 1
            salt[(step - 1, *spot[1:])] = width == 2
    fields = {"heat": heat, "cold": cold, "salt": salt, "damp": np.roll(salt, 1, axis=0)}
    data = run(**{name: values.reshape(40, -1) for name, values in fields.items()})
    found = patterns(data, typed("heat > 0.5\ncold > 0.5", tmp_path))
    assert found["sequences"][0]["before"] == "high salt"
    assert found["sequences"][0]["after"].startswith("kind 2")
    assert any("high damp" in rule["items"] for rule in found["associations"])
