"""What would put values at the wrong place or step is honoured, or refused."""

import h5py
import numpy as np
import pytest
import pyvista as pv

import avatar
from avatar import AvatarError
from avatar.data.vtk.to_pyvista import to_pyvista
from avatar.features import Evaluator, Frame
from avatar.features.terms import parse
from tests.meshes import flows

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


@pytest.mark.parametrize("saved", [True, False])
def test_a_mirrored_image_keeps_its_positions(tmp_path, saved):
    image, data = directed(tmp_path, np.diag([-1, -1, 1]), saved)
    expected = [image.GetPoint(point) for point in range(24)]
    assert np.allclose(avatar.open(data).geometry().positions(np.arange(24)), expected)


@pytest.mark.parametrize("saved", [True, False])
def test_a_turned_image_is_refused(tmp_path, saved):
    _, data = directed(tmp_path, [[0, -1, 0], [1, 0, 0], [0, 0, 1]], saved)
    with pytest.raises(AvatarError, match="direction matrix"):
        avatar.open(data)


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
