"""What would put values at the wrong place or step is honoured, or refused."""

import h5py
import numpy as np
import pytest
import pyvista as pv
from scipy.spatial.transform import Rotation

import avatar
from avatar import AvatarError
from avatar.data.vtk.to_pyvista import to_pyvista
from avatar.features import Evaluator, Frame
from avatar.features.terms import parse
from avatar_plugins.volumes import VtiWriter
from tests.meshes import flows
from tests.meshes.making import annotate

TIMES = [0.0, 0.5, 1.0]


def ensight_case(folder, numbering):
    grid = pv.ImageData(dimensions=(4, 2, 2)).to_hexahedra()
    case = flows.write_ensight(folder, grid, TIMES)
    counted = "filename start number: 0\nfilename increment: 1"
    case.write_text(case.read_text().replace(counted, numbering or counted))
    return case


@pytest.mark.parametrize("numbering", [None, "filename numbers: 0 1\n2"])
def test_ensight_names_the_file_of_a_step_that_is_missing(tmp_path, numbering):
    case = ensight_case(tmp_path, numbering)
    assert avatar.open(case).step_count == 3
    (tmp_path / "bar.p001").rename(tmp_path / "bar.p007")
    with pytest.raises(AvatarError, match=r"bar\.p001, which is missing"):
        avatar.open(case)


def test_a_stray_ensight_file_does_not_hide_one_that_is_cut_short(tmp_path):
    case = ensight_case(tmp_path, None)
    whole = (tmp_path / "bar.p002").read_text()
    (tmp_path / "bar.p009").write_text(whole)
    (tmp_path / "bar.p002").write_text(whole[:-26])
    with pytest.raises(AvatarError, match=r"truncated|damaged"):
        avatar.open(case)


def directed(folder, matrix, saved):
    image = pv.ImageData(dimensions=(4, 3, 2), spacing=(0.5, 1, 2), origin=(1, 2, 3))
    image.offset = (2, 0, 1)
    image.direction_matrix = np.array(matrix, float)
    image["p"] = np.arange(24.0)
    image.save(folder / "image.vti")
    return image, folder / "image.vti" if saved else image


TURN = Rotation.from_euler("zx", [30, 70], degrees=True).as_matrix()


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("matrix", [np.diag([-1, -1, 1]), TURN])
def test_a_directed_image_keeps_its_positions(tmp_path, matrix, saved):
    image, data = directed(tmp_path, matrix, saved)
    run = avatar.open(data)
    grid = run.geometry()
    sites = np.arange(24)
    expected = np.array([image.GetPoint(point) for point in sites])
    assert np.allclose(grid.positions(sites), expected)
    assert np.allclose(grid.scaled(2).positions(sites), 2 * expected)
    assert np.allclose(grid.bounds, [expected.min(axis=0), expected.max(axis=0)])
    assert grid.total_measure == pytest.approx(24)
    (written,) = annotate(run, tmp_path / "out", writer=VtiWriter)
    for copy in pv.read(written), to_pyvista(grid):
        assert np.allclose([copy.GetPoint(point) for point in sites], expected)


def test_derivatives_on_a_turned_grid_are_in_space(tmp_path):
    image = pv.ImageData(dimensions=(9, 8, 13), spacing=(0.5, 1, 2), direction_matrix=TURN)
    points = np.array([image.GetPoint(point) for point in range(image.n_points)])
    image["velocity"] = points @ np.array([[1, -3, 0], [3, 1, 0], [0, 0, 5]]).T
    image.save(tmp_path / "a.vti")
    data = avatar.open(tmp_path / "a.vti")
    expected = {"divergence": 7, "vorticity": 6, "swirl": 3}
    terms = [parse(f"{name}(velocity)") for name in expected]
    bindings = Evaluator(data, terms).bindings
    for tile in data.geometry().windows(1, most=100):
        local = np.arange(tile.geometry.size)
        assert np.allclose(tile.geometry.positions(local), points[tile.sites(local)])
        for term, value in zip(terms, expected.values(), strict=True):
            assert np.allclose(Frame(bindings, 0, tile)[term], value, rtol=1e-3)
    along_y = np.broadcast_to(TURN[:, 1, None, None, None], (3, 13, 8, 9))
    assert np.allclose(data.geometry().in_cells(along_y)[:, 0, 0, 0], [0, 1, 0])


def test_longitudes_go_on_past_the_end_of_their_range(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(x=[350, 355, 0, 5, 10], heat=np.tile(10.0 * np.arange(5), (6, 1)))
    assert np.allclose(avatar.step(tmp_path / "a.h5").values("gradient(heat)"), 2)


@pytest.mark.parametrize("depth", [1, 12])
def test_a_stretched_grid_keeps_its_coordinates(tmp_path, depth):
    x, y, z = np.arange(40.0), -(np.linspace(1, 3, 70) ** 3), 5 + np.arange(depth) ** 2.0
    points = pv.RectilinearGrid(x, y, z).points
    with h5py.File(tmp_path / "wall.h5", "w") as file:
        heat = (3 * points[:, 0] + 4 * points[:, 1]).reshape(depth, len(y), len(x))
        file.update({"x": x, "y": y, "z": z, "heat": heat})
    data = avatar.open(tmp_path / "wall.h5")
    grid = data.geometry()
    sites = np.arange(grid.size)
    assert np.allclose(grid.positions(sites), points)
    assert np.allclose(to_pyvista(grid).points, points)
    assert np.allclose(grid.scaled(2).positions(sites), 2 * points)

    inner = 1 + len(x) * (5 + len(y) * (depth // 2))
    thickness = (z[7] - z[5]) / 2 if depth > 1 else 1
    assert grid.measures_of(sites)[inner] == pytest.approx((y[4] - y[6]) / 2 * thickness)

    steepness = parse("gradient(heat)")
    bindings = Evaluator(data, [steepness]).bindings
    for tile in grid.windows(1, most=1000):
        local = np.arange(tile.geometry.size)
        assert np.allclose(tile.geometry.positions(local), points[tile.sites(local)])
        assert np.allclose(Frame(bindings, 0, tile)[steepness], 5, rtol=1e-3)

    labels = avatar.Labels(data, tmp_path / "wall.jsonl")
    labels.paint(0, points[:, 1] < -20, 1, "mask")
    written = avatar.train(data, labels, derived=False).apply(data).save(tmp_path / "out")
    with h5py.File(next(file for file in written if file.suffix == ".h5")) as file:
        assert np.array_equal(file["y"], y)
