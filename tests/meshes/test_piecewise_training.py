"""Labelling and training never join a large split run, and give what the joined file gives."""

from pathlib import Path

import numpy as np
import pytest

import avatar
from avatar.data import Window
from avatar.data.fingerprint import Fingerprint
from avatar.data.split import mesh as split_mesh
from avatar.features import Evaluator, candidates
from avatar.features.terms import parse
from avatar.workflow.training import focus
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import Sampler
from avatar_plugins.exodus import run as exodus_run
from tests.meshes.splitting import STEPS, random_model
from tests.meshes.test_piecewise import FEATURES, both, three_workers


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(exodus_run, "PIECEWISE_NODES", 0)
    monkeypatch.setattr(candidates, "PIECEWISE_NODES", 0)
    monkeypatch.setattr(split_mesh, "SECTION_NODES", 100)
    monkeypatch.setattr(focus, "_FOCUS_FROM", 0)
    monkeypatch.setattr(focus, "_MESH_CELLS", 8)
    monkeypatch.setattr(focus, "_MESH_CELL_SITES", 20)


def never_read_whole(split, monkeypatch):
    def refuse(*_):
        pytest.fail("a whole step was read")

    monkeypatch.setattr(split, "read_sites", refuse)
    monkeypatch.setattr(split, "read_elements", refuse)


@pytest.mark.parametrize("seed", range(3))
def test_digests_and_living_nodes_are_those_of_the_joined_file(seed, monkeypatch):
    joined, split = both(random_model(seed, dying=seed > 0, sparse_ids=seed == 2), 6, seed)
    never_read_whole(split, monkeypatch)
    steps = range(STEPS)
    assert Fingerprint(split).digests(steps) == Fingerprint(joined).digests(steps)
    valid = joined.valid(STEPS - 1, Window(joined.geometry()))
    sites = np.arange(0, joined.geometry().size, 2)
    expected = np.ones(len(sites), bool) if valid is None else valid[sites]
    assert np.array_equal(split.valid_at(STEPS - 1, sites), expected)
    assert expected.all() == (seed == 0)
    assert split.split_mesh.is_piecewise


@pytest.mark.parametrize("seed", range(2))
def test_features_around_a_few_nodes_equal_those_on_the_joined_file(seed):
    joined, split = both(random_model(seed, dying=seed == 1), 5, seed)
    random = np.random.default_rng(seed)
    sites = {step: random.integers(joined.geometry().size, size=4) for step in (1, 4)}
    for text in FEATURES:
        expected, found = (dict(Evaluator(run, [parse(text)]).at(sites)) for run in (joined, split))
        for step in sites:
            assert np.array_equal(found[step], expected[step], equal_nan=True), text
    assert split.split_mesh.is_piecewise


@pytest.mark.parametrize("dying", [False, True])
def test_training_gives_the_same_rows_and_the_same_avatar(dying, monkeypatch):
    joined, split = both(random_model(0, dying=dying, sparse_ids=dying), 4)
    never_read_whole(split, monkeypatch)
    rows = []
    avatars = []
    for run, path in ((joined, Path("joined.jsonl")), (split, Path("split.jsonl"))):
        labels = avatar.label(run, where="mean(T, 1) > 0.3", level=1, steps="2,4", labels=path)
        rows.append(Sampler([labels], TrainOptions()).rows())
        avatars.append(avatar.train(run, path))
    assert rows[0].terms == rows[1].terms
    assert np.array_equal(rows[0].sample.values, rows[1].sample.values, equal_nan=True)
    assert len(rows[0].sample.strokes) == len(rows[1].sample.strokes)
    assert avatars[0].rules and avatars[0].rules == avatars[1].rules
    scores = [avatars[0].evaluate(run, "joined.jsonl")["levels"] for run in (joined, split)]
    assert scores[0] == scores[1]
    assert split.split_mesh.is_piecewise


def test_sections_as_tasks_give_the_same_avatar():
    _, split = both(random_model(1), 6)
    labels = avatar.label(split, where="mean(T, 1) > 0.3", level=1, steps="2,4", labels="x.jsonl")
    with three_workers() as client:
        there = avatar.train(avatar.open(split.path), "x.jsonl", client=client)
    here = avatar.train(split, labels)
    assert here.rules and there.rules == here.rules
    assert there.recipe.terms == here.recipe.terms


def test_suggesting_does_not_join(monkeypatch):
    joined, split = both(random_model(1), 6)
    never_read_whole(split, monkeypatch)
    assert avatar.suggest(split, steps="3", top=2) == avatar.suggest(joined, steps="3", top=2)
    assert split.split_mesh.is_piecewise


def test_importing_nodes_does_not_join(monkeypatch):
    joined, split = both(random_model(1, sparse_ids=True), 6)
    never_read_whole(split, monkeypatch)
    sites = np.array([3, 200, 411])
    ids = joined.geometry().ids_of(sites)
    places = joined.geometry().positions(sites) + joined.displacements(2)[sites]
    Path("list.csv").write_text("step,node\n" + "".join(f"2,{node}\n" for node in ids))
    rows = (f"{node},{x},{y},{z}\n" for node, (x, y, z) in zip(ids, places, strict=True))
    Path("selection.csv").write_text("GlobalNodeId,Points:0,Points:1,Points:2\n" + "".join(rows))
    avatar.label(split, source="list.csv", level=1, labels="x.jsonl")
    labels = avatar.label(split, source="selection.csv", level=1, steps=3, labels="x.jsonl")
    for step in (1, 2):
        assert np.array_equal(np.flatnonzero(labels.painted(step) == 1), sites)
    assert split.split_mesh.is_piecewise
