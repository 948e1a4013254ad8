"""Regions, metrics and surfaces, against SciPy, scikit-learn and VTK."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import avatar
from avatar.data import Block, Grid, Mesh
from avatar.data.memory import ArrayDataset
from avatar.data.vtk.to_pyvista import to_pyvista
from avatar.findings import regions
from avatar.findings.metrics import Confusion
from avatar.labels import Levels
from avatar_plugins.report.surface import Surface


@given(st.integers(0, 10**6), st.sampled_from([0.05, 0.2, 0.45]), st.sampled_from([1024, 2**23]))
def test_regions_are_the_components_of_space_and_time(seed, share, window):
    rng, grid = np.random.default_rng(seed), Grid((70, 45))
    shape = (3, grid.size)
    levels = (rng.integers(1, 3, shape) * (rng.random(shape) < share)).astype(np.int8)
    grades = rng.integers(250, 256, shape).astype(np.uint8)
    touching = np.zeros((3, 3, 3), bool)
    touching[1] = touching[:, 1, 1] = True
    expected, count = ndimage.label(levels.reshape(3, *grid.shape), touching)
    expected = expected.reshape(shape)
    weights = np.bincount(expected.ravel(), (levels * grades.astype(int)).ravel())[1:]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(regions, "_WINDOW_SITES", window)
        dataset = ArrayDataset(grid, {"v": levels})
        found, total = regions.find_regions(dataset, range(3), lambda s: (levels[s], grades[s]))
        ranks = np.array([regions.ranks_at(found[:5], s, grid, levels[s]) for s in range(3)])
    assert total == count
    for region, weight in zip(found[:5], np.sort(weights)[::-1], strict=False):
        own = expected == expected[region.best.step, region.best.peak]
        assert sum(part.weight for part in region.parts) == pytest.approx(weight / 255)
        assert np.array_equal(ranks == region.rank, own)
        assert [region.size_at(step) for step in range(3)] == own.sum(axis=1).tolist()
        assert all(grades[part.step, part.peak] / 255 == part.score for part in region.parts)


@given(st.integers(0, 10**6), st.sampled_from([1024, 2**23]))
def test_regions_of_classes_are_the_components_of_each_class(seed, window):
    grid = Grid((70, 45))
    levels = np.random.default_rng(seed).integers(0, 4, (2, grid.size)).astype(np.int8)
    grades = np.full(grid.size, 255, np.uint8)
    touching = np.zeros((3, 3, 3), bool)
    touching[1] = touching[:, 1, 1] = True
    classes = [ndimage.label(levels.reshape(2, *grid.shape) == k, touching) for k in (1, 2, 3)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(regions, "_WINDOW_SITES", window)
        dataset = ArrayDataset(grid, {"v": levels})
        found, total = regions.find_regions(
            dataset, range(2), lambda step: (levels[step], grades), ordered=False
        )
        ranks = np.array([regions.ranks_at(found[:1], s, grid, levels[s]) for s in range(2)])
    assert total == sum(count for _, count in classes)
    expected = classes[found[0].level - 1][0].reshape(levels.shape)
    assert np.array_equal(ranks == 1, expected == expected[found[0].best.step, found[0].best.peak])


def test_the_peak_of_an_even_region_is_its_middle():
    grid, levels = Grid((9, 9)), np.zeros((9, 9), np.int8)
    levels[2:7, 1:6] = 1
    arrays = levels.ravel(), levels.ravel().astype(np.uint8) * 255
    (region,), _ = regions.find_regions(ArrayDataset(grid, {}), [0], lambda _: arrays)
    assert divmod(region.best.peak, 9) == (4, 3)


@given(st.integers(0, 10**6))
def test_confusion_matches_scikit_learn(seed):
    truth, found = np.random.default_rng(seed).integers(-1, 3, (2, 300)).astype(np.int8)
    confusion, known = Confusion(Levels()), (truth >= 0) & (found >= 0)
    confusion.add(truth[:100], found[:100])
    confusion.add(truth[100:], found[100:])
    assert np.array_equal(confusion.matrix, confusion_matrix(truth[known], found[known]))
    expected = precision_recall_fscore_support(truth[known] > 0, found[known] > 0, average="binary")
    assert list(confusion.to_json()["salient"].values())[:3] == pytest.approx(expected[:3])


def test_regions_found_missed_and_false():
    truth = np.array([1, 1, 0, 0, 2, 0, 0, 0, -1, 0], np.int8)
    found = np.array([0, 1, 1, 0, 0, 0, 1, 0, 1, 0], np.int8)
    confusion = Confusion(Levels())
    confusion.add(truth, found, Grid((1, 10)))
    assert confusion.regions == {"found": 1, "missed": 1, "false": 1}


def test_a_node_on_an_interface_is_in_both_blocks():
    lines = [("a", [0, 1]), ("b", [1, 2]), ("a", [1, 3])]
    blocks = [Block.uniform(name, 3, 1, np.array([cell])) for name, cell in lines]
    index, sets = Mesh(np.zeros((5, 3)), blocks).block_sets()
    assert [sets[i] for i in index] == [["a"], ["a", "b"], ["b"], ["a"], []]


@pytest.mark.parametrize(
    "name", ["moose_mug.e", "moose_pyramid5.e", "vtk_disk_out_ref.ex2", "amanzi_nfaced.exo"]
)
def test_the_outline_has_the_area_of_vtks_surface(shared, name):
    whole = avatar.open(shared / "exodus" / name).geometry()
    mesh = Mesh(whole.points, whole.blocks[:1])
    a, b, c = mesh.points[Surface(ArrayDataset(mesh, {}), [0]).triangles.T].astype(float)
    expected = to_pyvista(mesh).extract_surface(algorithm="dataset_surface").area
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(
        expected, rel=0.01
    )
