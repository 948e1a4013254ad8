"""Measures, elements and ids of geometries, against VTK's own filters."""

import numpy as np
import pytest
import pyvista as pv
from pyvista.examples import cells

import avatar
from avatar.data import Geometry, Grid, Mesh, Window


@pytest.mark.parametrize(
    "shape",
    [
        *("Line", "PolyLine", "Triangle", "TriangleStrip", "Polygon", "Quadrilateral", "Pixel"),
        *("Tetrahedron", "Pyramid", "Wedge", "Hexahedron", "Voxel", "Polyhedron"),
        *("PentagonalPrism", "QuadraticTetrahedron", "QuadraticHexahedron", "QuadraticWedge"),
    ],
)
def test_nodes_share_out_the_measure_of_every_kind_of_cell(shape):
    cell = getattr(cells, shape)()
    pair = cell.merge(cell.scale(2).translate((9, 0, 0)), merge_points=False)
    mesh = avatar.open(pair).geometry()
    sizes = pair.compute_cell_sizes()[["Length", "Area", "Volume"][mesh.measure_dimension - 1]]
    assert mesh.measures_of(np.arange(mesh.size)).sum() == pytest.approx(np.abs(sizes).sum(), 1e-4)


def test_the_element_size_is_the_same_for_bricks_tetrahedra_particles_and_voxels():
    image = pv.ImageData(dimensions=(5, 5, 5), spacing=(0.5, 0.5, 0.5))
    forms = [
        image,
        image.cast_to_unstructured_grid(),
        image.triangulate(),
        image.cast_to_pointset(),
    ]
    assert [avatar.open(form).geometry().element_size for form in forms] == pytest.approx([0.5] * 4)


@pytest.mark.parametrize("as_mesh", [False, True])
def test_dead_elements_are_left_out(as_mesh):
    strip = pv.ImageData(dimensions=(5, 2, 1))
    strip.cell_data["stress"] = [1.0, 3.0, 5.0, 99.0]
    strip.cell_data["status"] = [1, 1, 1, 0]
    run = avatar.open(strip.cast_to_unstructured_grid() if as_mesh else strip)
    geometry = run.geometry()

    assert run.read_elements(0, "stress").tolist() == [1, 3, 5, 99]
    np.testing.assert_equal(run.read(0, "stress")[:5], [1, 2, 4, 5, np.nan])
    np.testing.assert_equal(run.read_adjoining(0, "stress", "max")[:5], [1, 3, 5, 5, np.nan])
    np.testing.assert_equal(run.read_adjoining(0, "stress", "min")[:5], [1, 1, 3, 5, np.nan])
    assert run.read(0, "status")[:5].tolist() == [1, 1, 1, 0.5, 0]
    assert run.valid(0, Window(geometry))[:5].tolist() == [True] * 4 + [False]
    assert np.flatnonzero(geometry.touched_by([3])).tolist() == [3, 4, 8, 9]
    assert geometry.to_elements(geometry.positions(np.arange(10)))[3].tolist() == [3.5, 0.5, 0]
    assert run.living(0) is run.living(0)
    assert run.living(0).element_count == (3 if as_mesh else 4)


@pytest.mark.parametrize("status", [[0, 0, 0, 0], [0, 0, 0, 1], [0, 1, 2, 3]])
def test_a_status_that_is_some_other_flag_kills_nothing(status):
    strip = pv.ImageData(dimensions=(5, 2, 1)).cast_to_unstructured_grid()
    strip.cell_data["status"] = status
    assert avatar.open(strip).alive(0) is None


@pytest.mark.parametrize(
    ("name", "living"),
    [("STATUS", 1), ("death_status", 1), ("cell_death", 0), ("elem_status", 0), ("elem_status", 1)],
)
def test_each_solvers_status_is_read_the_right_way_round(name, living):
    steps = [pv.ImageData(dimensions=(4, 2, 1)).to_quads() for _ in range(2)]
    steps[0].cell_data[name] = [living] * 3
    steps[1].cell_data[name] = [living, 1 - living, living]
    assert avatar.open(steps).alive(1).tolist() == [True, False, True]


def test_a_step_is_counted_from_one():
    steps = [pv.Sphere() for _ in range(2)]
    for time, ball in enumerate(steps):
        ball["T"] = np.full(ball.n_points, 5.0 - time)
    second = avatar.step(avatar.open(steps, times=[0.5, 0.75]), 2)
    assert (second.time, second.values("T")[0], second.values("peak(T)")[0]) == (0.75, 4, 5)
    assert np.array_equal(second.mesh()["GlobalNodeId"], second.ids)
    with pytest.raises(avatar.AvatarError, match="no step 0"):
        avatar.step(second.dataset, 0)


def test_sites_are_found_by_ranges_of_ids_and_by_indices():
    mesh = Mesh(np.zeros((4, 3)), [], np.array([40, 10, 30, 20]))
    assert mesh.sites_between(15, 30).tolist() == [3, 2]
    assert Geometry(5).sites_between(4, 10**12).tolist() == [3, 4]
    grid = Grid((2, 3))
    assert grid.indices_of(np.array([5])).tolist() == [[2, 1]]
    assert grid.sites_at(np.array([[2, 1], [3, 0], [0, -1]])).tolist() == [5, -1, -1]
