from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.labels import UNPAINTED
from avatar.viewer.model.camera import VIEWS, Camera
from tests.viewer.scenes import bricks, cube, grid, paint, painted

EVERY = list(product(range(11), repeat=3))


def test_a_fast_brush_paints_all_between_its_points_and_only_the_front(show):
    page = show(cube(), view="+z")
    paint(page, "brush", [(2, 5, 10), (8, 5, 10)], radius=1.2)
    band = {(x, y, 10) for x in range(2, 9) for y in (4, 5, 6)}
    assert painted(page) == band | {(1, 5, 10), (9, 5, 10)}


def test_a_brush_finer_than_the_mesh_takes_the_nearest_node(show):
    page = show(cube(), view="+z")
    paint(page, "brush", [(3.3, 4.8, 10)], radius=0.05)
    assert painted(page) == {(3, 5, 10)}


@pytest.mark.parametrize("view", ["+z", "-z"])
def test_a_wall_thinner_than_a_pixel_is_not_painted_through(show, view):
    mesh = bricks((400, 400, 2), size=(10, 10, 1e-3))
    page = show(ArrayDataset(mesh, {}), view=view)
    page.document.resize(200, 150)  # several nodes to a pixel
    page.document.orbit(12, 8)
    paint(page, "brush", [(5, 5, 0)], radius=2)
    sites = page.document.painted() == 1
    assert set(mesh.points[sites, 2]) == {1e-3 if view == "+z" else 0}
    middle = np.hypot(*(mesh.points[:, :2] - 5).T) < 1.7
    assert sites[middle].sum() == middle.sum() / 2


def test_the_sphere_reaches_interior_nodes(show):
    page = show(cube(), view="+z")
    paint(page, "sphere", [(5, 5, 10)], radius=2.1)
    assert painted(page) == {p for p in EVERY if np.linalg.norm(np.subtract(p, (5, 5, 10))) < 2.1}
    paint(page, "sphere", [(5, 5, 10)], level=2, radius=1.25, **{"depth in radii": 4})
    assert painted(page, 2) == {p for p in EVERY if np.abs(np.subtract(p, 5)).sum() <= 1}


@pytest.mark.parametrize("through", [False, True])
def test_box_and_lasso(show, through):
    page = show(cube(), view="+z")
    seen = [p for p in EVERY if through or p[2] == 10]
    paint(page, "box", [(6.5, 6.5, 0), (7, 7, 0), (9.5, 8.5, 0)], through=through)
    assert painted(page) == {p for p in seen if 7 <= p[0] <= 9 and 7 <= p[1] <= 8}
    paint(page, "lasso", [(-0.5, -0.5, 0), (5, -0.5, 0), (-0.5, 5, 0)], 2, through=through)
    assert painted(page, 2) == {p for p in seen if p[0] + p[1] <= 4}


def test_grow_takes_only_what_is_connected(show):
    mesh = bricks((11, 11, 2))
    page = show(ArrayDataset(mesh, {"ridges": np.abs(mesh.points[:, 0] - 5)}), view="+z")
    paint(page, "grow", [(1, 5, 1)], **{"tolerance, % of legend": 25})
    assert painted(page) == set(product((0, 1, 2), range(11), (0, 1)))


def test_threshold_keeps_to_what_is_shown(show):
    page = show(cube(names=("left", "right")))
    page.document.adjust({"hidden": ["right"]})
    assert paint(page, "threshold", [], **{"at least": 4}) == "Painted 242 nodes."
    assert painted(page) == {p for p in EVERY if p[0] in (4, 5)}
    with pytest.raises(AvatarError, match="a least value"):
        paint(page, "threshold", [])


def test_a_clip_lays_the_inside_bare(show):
    page = show(cube(), view="+z")
    page.document.adjust({"clipped": True, "clip_tilt": 90, "clip_at": 0.4})
    paint(page, "brush", [(5, 5, 10)], radius=0.3)
    assert painted(page) == {(5, 5, 4)}
    page.document.adjust({"clip_at": 0})
    assert paint(page, "brush", [(5, 5, 10)]) == "No node there."


def test_the_brush_follows_the_deformed_shape(show):
    mesh = bricks((11, 11, 2))
    moved = {f"DISPL{axis}": np.full(mesh.size, 1.0 * (axis == "X")) for axis in "XYZ"}
    page = show(ArrayDataset(mesh, moved), view="+z")
    for scale in (0, 1, 3):
        page.document.adjust({"deformation": scale})
        paint(page, "brush", [(5, 5, 1)], radius=0.3)
    assert painted(page) == {(5, 5, 1), (4, 5, 1), (2, 5, 1)}


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_units_and_origin_do_not_matter(show, scale, offset):
    data = cube()
    data.geometry().points[:] = data.geometry().points * scale + offset
    page = show(data, view="+z")
    paint(page, "brush", [np.multiply((3, 4, 10), scale) + offset], radius=0.3 * scale)
    assert np.flatnonzero(page.document.painted() == 1).tolist() == [3 + 4 * 11 + 10 * 121]


def test_erasing_nothing_is_no_stroke(show):
    page = show(cube(), view="+z")
    assert paint(page, "brush", [(5, 5, 10)], UNPAINTED) == "No painted node there."
    assert not page.document.labels.strokes


def test_an_image_is_upright_and_painted_without_gaps_when_shrunken(show):
    page = show(grid((1500, 2000)))
    sites = page.session.view.sites
    assert sites[100, 320] < sites[400, 320]
    assert sites[240, 100] < sites[240, 500]
    paint(page, "box", [(100, 200, 0), (400, 300, 0)])
    rows, columns = np.nonzero(page.document.painted().reshape(1500, 2000) == 1)
    assert len(rows) == (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
    box = [columns.min(), rows.min(), columns.max(), rows.max()]
    assert box == pytest.approx([100, 200, 400, 300], abs=4)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_volume_is_painted_on_its_slice_or_through(show, axis):
    page, spot = show(grid((7, 8, 9))), (5, 4, 3)
    page.document.adjust({"axis": axis, "slice": spot[axis]})
    paint(page, "brush", [spot], radius=0.3)
    assert painted(page) == {spot}
    paint(page, "sphere", [spot], radius=1.1)
    assert len(painted(page)) == 7
    paint(page, "box", [np.subtract(spot, 0.4), np.add(spot, 0.4)], 2, through=True)
    assert painted(page, 2) == {(*spot[:axis], n, *spot[axis + 1 :]) for n in range(9 - axis)}


@given(st.floats(-500, 500), st.floats(-500, 500), st.floats(0.1, 10))
def test_the_camera_follows_the_hand(dx, dy, factor):
    camera, point = Camera().facing(*VIEWS["oblique"]).orbited(dx, dy), np.array([[0.1, 0.2, 0.3]])
    spot = camera.project(point)[0, :2]
    assert camera.axes @ camera.axes.T == pytest.approx(np.eye(3), abs=1e-9)
    assert camera.panned(dx, dy).project(point)[0, :2] == pytest.approx(
        np.add(spot, (dx, dy)), abs=0.01
    )
    assert camera.zoomed(factor, *spot).project(point)[0, :2] == pytest.approx(spot, abs=0.01)
    nearest = camera.axes[2:]
    assert (camera.orbited(5, 5).project(nearest) > camera.project(nearest))[0, :2].all()
