"""A large split run is never joined, and gives just what the joined file gives."""

import re
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, get_task_stream

import avatar
from avatar.cli import main
from avatar.data.split import mesh as split_mesh
from avatar.errors import AvatarError
from avatar.features import Evaluator
from avatar.features.terms import parse
from avatar_plugins.exodus import run as exodus_run
from avatar_plugins.report.scene import Scene
from avatar_plugins.report.split_scenes import split_scenes
from tests.meshes.splitting import STEPS, Model, brick, random_model, write_model, write_split

FEATURES = [
    "T + x",
    "EQPS",
    "LEFT",
    "block == 'skin'",
    "strain_path(DISPL)",
    "peak(mean(EQPS, 2))",
    "rate(gradient(T))",
    "spread(strain(DISPL), 2)",
    "greatest(EQPS * mean(T, 1))",
    "mean(EQPS > mean(LEFT, 1), 1)",
    "excess(T)",
    "peak(relative(mean(T + 3, 1)))",
    "normalised(unless_calm(strain_path(DISPL), 0.3))",
    "normalised(change(normalised(EQPS)))",
    "hot_spot_distance(unless_calm(rate(T), 0.1))",
    "tip_distance(T)",
    "mean(tip_distance(mean(EQPS, 1)), 1)",
]
#: These add up the whole mesh in another order, which shows in the last digit at most.
SUMS = [
    "relative_speed(DISPL)",
    "peak(deflection(DISPL))",
    "mean_within(T, 0.4)",
    "mean_within(LEFT, 1.5)",
    "contrast_within(strain_path(DISPL), 30)",
    "rate(mean(mean_within(mean_within(relative(T + 3), 1), 1), 1))",
    "hot_spot_distance(unless_calm(mean_within(abs(rate(T)), 1), 0.01))",
]
RULES = """
normalised(unless_calm(strain_path(DISPL), 0.1)) > 0.9
peak(mean(EQPS, 1)) > 0.2 and T > 1.1
LEFT > 1
"""


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(exodus_run, "PIECEWISE_NODES", 0)
    monkeypatch.setattr(split_mesh, "SECTION_NODES", 40)


def both(model, count=7, seed=0, **options):
    Path("split").mkdir()
    split = avatar.open(write_split("split/x.e", model, count, seed, **options))
    assert split.split_mesh.section_count > 1
    return avatar.open(write_model("x.e", model)), split


def three_workers():
    options = {"processes": False, "n_workers": 3, "threads_per_worker": 1}
    options |= {"protocol": "tcp", "host": "127.0.0.1", "worker_dashboard_address": "127.0.0.1:0"}
    return Client(dashboard_address="127.0.0.1:0", **options)


def everywhere(dataset, terms, steps=range(STEPS)):
    sites = dict.fromkeys(steps, np.arange(dataset.geometry().size))
    return np.array([matrix for _, matrix in Evaluator(dataset, terms).at(sites)])


def mine(text=RULES):
    Path("rules.txt").write_text(text)
    return avatar.load("rules.txt")


def assert_same_results(joined, split, rules=RULES):
    expected, found = (mine(rules).apply(dataset) for dataset in (joined, split))
    for step in range(1, STEPS + 1):
        assert np.array_equal(found.levels(step), expected.levels(step))
        assert np.array_equal(found.scores(step), expected.scores(step))
    assert found.annotation.regions == expected.annotation.regions
    assert found.warnings == expected.warnings
    return expected, found


@pytest.mark.parametrize("seed", range(4))
def test_features_equal_those_on_the_joined_file_to_the_bit(seed):
    model = random_model(seed, dying=seed % 2, sparse_ids=seed > 1)
    options = {"format": "NETCDF4"} if seed == 2 else {}
    joined, split = both(model, (3, 7, 4, 12)[seed], seed, **options)
    steps = [1, 4] if seed % 2 else range(STEPS)
    for text in FEATURES:  # each alone, so that none is helped by another's wider halo
        terms = [parse(text)]
        expected = everywhere(joined, terms, steps)
        assert np.array_equal(everywhere(split, terms, steps), expected, equal_nan=True), text
    assert split.split_mesh.is_piecewise


@pytest.mark.parametrize("seed", range(3))
def test_the_geometry_answers_as_the_joined_one(seed):
    joined, split = (run.geometry() for run in both(random_model(seed, sparse_ids=seed), 9, seed))
    random = np.random.default_rng(seed)
    sites = random.integers(joined.size, size=300)
    for question in ("positions", "measures_of", "ids_of"):
        assert np.array_equal(getattr(split, question)(sites), getattr(joined, question)(sites))
    for name in (
        "size",
        "bounds",
        "element_size",
        "block_sizes",
        "block_names",
        "measure_dimension",
    ):
        assert np.array_equal(getattr(split, name), getattr(joined, name))
    assert split.total_measure == pytest.approx(joined.total_measure)
    names = [[sets[n] for n in index] for index, sets in (split.block_sets(), joined.block_sets())]
    assert names[0] == names[1]
    for share in (0, 0.05, 0.15, 0.3, 1):
        inside = random.random(joined.size) < share
        (parts, count), (expected, expected_count) = (m.components(inside) for m in (split, joined))
        assert count == expected_count
        assert np.array_equal(parts, expected)
        assert np.array_equal(split.components_within(inside)[0], expected[inside])
        assert np.array_equal(split.grow(inside, 2), joined.grow(inside, 2))
    assert split.is_piecewise


@pytest.mark.parametrize("seed", range(3))
def test_results_and_outputs_equal_those_of_the_joined_file(seed):
    model = random_model(seed, dying=seed > 0, sparse_ids=seed == 1)
    if seed == 2:
        model.nodal["T"][3:, 100:130] = np.nan  # the run diverges
    joined, split = both(model, 8, seed)
    expected, found = assert_same_results(joined, split)
    assert len(found.annotation.regions) > 1
    expected.save("a")
    found.save("b")
    listed = [Path(folder, "x.results.txt").read_text().split("\n", 1)[1] for folder in "ab"]
    assert listed[0] == listed[1]
    assert split.split_mesh.is_piecewise
    copies = [avatar.open(path) for path in ("a/x.saliency.e", "b/x.saliency.e.8.0")]
    for name in ("saliency", "saliency_score"):
        assert np.array_equal(*(copy.read(STEPS - 1, name) for copy in copies))


@pytest.mark.parametrize("seed", range(2))
def test_sums_over_sections_equal_those_on_the_joined_file(seed):
    joined, split = both(random_model(seed, dying=seed, sparse_ids=seed), (5, 9)[seed], seed)
    sites = {1: np.array([3, 200]), 4: np.arange(joined.geometry().size)}
    for text in SUMS:
        expected, found = (dict(Evaluator(run, [parse(text)]).at(sites)) for run in (joined, split))
        for step in sites:
            assert np.allclose(found[step], expected[step], 2e-7, 1e-12, equal_nan=True), text
    assert split.split_mesh.is_piecewise


def test_a_length_reaches_across_sections_but_not_to_another_body():
    points, cells = brick((3, 3, 40))
    count = len(points)
    points = np.vstack([points, points + np.array([2.1, 0, 0])])
    cells = np.vstack([cells, cells + count])
    heat = np.where(np.arange(2 * count) < count, np.sin(points[:, 2]), 100) * np.ones((STEPS, 1))
    ids = [np.arange(len(rows)) + 1 for rows in (points, cells)]
    model = Model(
        points, [("bars", "HEX8", cells)], *ids, {"T": heat}, {"EQPS": heat[:, cells[:, 0]]}
    )
    joined, split = both(model, 12)
    in_metres = {axis: f"{axis} / 1000" for axis in "xyz"}
    for length, rename in ((3, {}), (0.003, in_metres)):
        terms = [parse(f"mean_within(T, {length})")]
        expected, found = (Evaluator(run, terms, rename).columns(0)[0] for run in (joined, split))
        assert np.allclose(found, expected, 2e-7, 0)
        assert 0.3 < np.abs(found[:count]).max() < 0.8
    assert split.split_mesh.is_piecewise


def test_a_feature_that_needs_the_whole_mesh_joins_it():
    joined, split = both(random_model(0))
    assert_same_results(joined, split, "gap(DISPL) > 0.1")
    assert not split.split_mesh.is_piecewise


def test_queries_give_the_same_rows():
    joined, split = both(random_model(1, sparse_ids=True))
    expected, found = assert_same_results(joined, split)
    rows = [result.query(block="skin", level=1, why=True)["rows"] for result in (expected, found)]
    for row in rows[0] + rows[1]:
        row.pop("data", None)
    assert rows[0] and rows[0] == rows[1]
    assert split.split_mesh.is_piecewise


def test_real_decompositions_equal_their_joins(shared, monkeypatch):
    paths = [
        path for path in sorted(shared.glob("exodus/**/*")) if re.search(r"\.\d+\.0+$", path.name)
    ]
    compared = 0
    for path in paths:
        monkeypatch.setattr(exodus_run, "PIECEWISE_NODES", 0)
        split = avatar.open(path)
        if not (split.split_mesh and split.fields):
            continue
        monkeypatch.setattr(exodus_run, "PIECEWISE_NODES", np.inf)
        names = list(split.fields)
        terms = [parse(f"peak(mean(`{name}`, 2))") for name in (names[0], names[-1])]
        steps = range(min(split.step_count, 3))
        expected = everywhere(avatar.open(path), terms, steps)
        assert np.array_equal(everywhere(split, terms, steps), expected, equal_nan=True), path
        compared += split.split_mesh.is_piecewise
    assert compared


def test_particles_are_joined():
    model = random_model(0)
    model.blocks[-1] = ("dust", "SPHERE", len(model.points) + np.arange(44)[:, None])
    model.points = np.vstack([model.points, model.points[:44] - [0, 0, 2]])
    model.node_ids = np.arange(len(model.points)) + 1
    model.nodal = {name: np.hstack([rows, rows[:, :44]]) for name, rows in model.nodal.items()}
    assert_same_results(*both(model), "mean(T, 1) > 0.2")


def test_history_carries_over_a_restart():
    model = random_model(0, dying=True)
    Path("split").mkdir()
    first = write_split("split/x.e", model, 5, 0, steps=slice(3))
    write_split("split/x.e-s002", model, 5, 0, steps=slice(3, None))
    joined = avatar.open(write_model("x.e", model))
    split = avatar.open(first)
    assert_same_results(joined, split)
    assert split.split_mesh.is_piecewise
    write_split("split/x.e-s002", model, 5, 1, steps=slice(3, None))  # split another way
    assert_same_results(joined, avatar.open(first))


def test_a_result_knows_its_data_whether_or_not_that_was_joined():
    model = random_model(0, dying=True)
    _, split = both(model)
    assert split.geometry().blocks and not split.split_mesh.is_piecewise
    mine().apply(split).save("out", write="flat")
    write_split("split/x.e", model, 7, 0)
    assert not avatar.results("out")[0].annotation.source_has_changed()
    model.nodal["T"][2, 50] *= -1
    write_split("split/x.e", model, 7, 0)
    assert avatar.results("out")[0].annotation.source_has_changed()


def test_pieces_that_disagree_are_refused():
    model = random_model(0)
    first = write_split("x.e", model, 3, 0)
    kept = Path(first).read_bytes()
    model.points += 0.5
    write_split("x.e", model, 3, 0)
    Path(first).write_bytes(kept)
    with pytest.raises(AvatarError, match="disagrees with other pieces"):
        avatar.open(first).geometry()


def test_sections_as_tasks_give_the_same_files():
    _, split = both(random_model(1, dying=True), 8)
    apply = ["apply", "rules.txt", str(split.path), "--features", "-o"]
    rules = RULES.replace("peak", "rate").replace("strain_path", "strain")
    Path("rules.txt").write_text(rules + "mean_within(T, 2) > 0.3 and deflection(DISPL) > 0.1")
    with three_workers() as client, get_task_stream(client) as stream:
        main([*apply, "there", "--scheduler", client.scheduler.address], standalone_mode=False)
    assert len(stream.data) == 3 + 3 + 3 + 1  # a first pass, the search, the steps, the outputs
    main([*apply, "here"], standalone_mode=False)
    for name in ("x.results.txt", "x.saliency.e.8.0", "x.saliency.e.8.7"):
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes()
    assert not list(Path("there").rglob("*.partial"))


@pytest.mark.parametrize("dying", [False, True])
def test_the_report_draws_the_same_surface(dying):
    joined, split = both(random_model(2, dying=dying))
    steps = list(range(STEPS))

    def drawn(scene, step):
        shown = scene.surface.shown(step)
        corners = scene.sites[scene.triangles if shown is None else scene.triangles[shown]]
        return {tuple(sorted(row)) for row in corners.tolist()}

    expected = Scene.of(joined, steps)
    fine, close_ups = split_scenes(split, split.split_mesh, steps, 10**5, {1: (30, 5)})
    for scene in (fine, close_ups[1]):
        assert all(drawn(scene, step) == drawn(expected, step) for step in steps)
    assert np.array_equal(close_ups[1].blocks, expected.blocks)
    coarse, _ = split_scenes(split, split.split_mesh, steps, 40, {})
    assert 10 < len(coarse.sites) < 100
    assert np.array_equal(coarse.vertex_of[coarse.sites], np.arange(len(coarse.sites)))
    assert np.array_equal(coarse.blocks[coarse.vertex_of], expected.blocks)
    assert split.split_mesh.is_piecewise
