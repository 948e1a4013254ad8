"""What is drawn, and that the tools take just what is drawn."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import colormaps
from PIL import Image, ImageDraw

import avatar
from avatar.data import Grid
from avatar.data.memory import ArrayDataset
from avatar.labels import DONT_KNOW
from avatar.viewer.render import colours
from avatar.viewer.render.raster import rasterise
from tests.viewer.scenes import bricks, cube, grid, paint, painted, pixel

SIDES = ["+x", "-x", "+y", "-y", "+z", "-z"]
WHOLE_PICTURE = [(0, 0), (640, 480)]


def colour_at(page, position):
    x, y = pixel(page, position)[0].astype(int)
    return page.picture()[y, x]


def check_only_the_face_is_taken(page, side):
    page.run("face", side)
    along = page.document.points()[:, "xyz".index(side[1])] * (1 if side[0] == "+" else -1)
    for tool, radius in [("box", 0), ("brush", 900)]:
        page.run("stroke", tool, WHOLE_PICTURE, radius, {}, 1)
        assert np.array_equal(page.document.painted() == 1, np.isclose(along, along.max()))
        page.run("undo")


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("size", [None, (10, 7, 0.3), (1, 40, 13)])
def test_faces_seen_edge_on_are_not_painted(show, side, size):
    check_only_the_face_is_taken(show(ArrayDataset(bricks((9, 12, 7), size), {})), side)


def test_nor_are_those_of_quadratic_elements(show, shared):
    page = show(avatar.open(shared / "exodus" / "moose_hex27.e"))
    for side in SIDES:
        check_only_the_face_is_taken(page, side)


def test_nor_a_side_that_is_turned_just_away(show):
    page = show(cube(), view="+z")
    page.run("orbit", 0.2, 0.1)
    page.run("stroke", "box", WHOLE_PICTURE, 0, {}, 1)
    assert painted(page) == set(product(range(11), range(11), [10]))


@given(st.integers(0, 1000))
def test_the_depth_buffer_agrees_with_painting_from_back_to_front(seed):
    corners = np.random.default_rng(seed).uniform(-20, 80, (6, 3, 3)).astype(np.float32)
    depths = np.random.default_rng(seed).permutation(6)
    corners[..., 2] = depths[:, None]
    triangles = np.arange(18, dtype=np.int32).reshape(6, 3)
    front = rasterise(corners.reshape(-1, 3), triangles, (64, 48)).triangles
    zoom = 15
    canvas = Image.new("I", (64 * zoom, 48 * zoom), -1)
    for index in np.argsort(depths).tolist():
        ImageDraw.Draw(canvas).polygon((zoom * corners[index, :, :2]).ravel().tolist(), index)
    assert (np.asarray(canvas)[zoom // 2 :: zoom, zoom // 2 :: zoom] != front).mean() < 0.02


def test_no_pixel_falls_between_triangles(show):
    page = show(cube(side=40))
    for _ in range(10):
        page.run("orbit", 37, 11)
        is_drawn = page.session.view.sites >= 0
        assert np.abs(np.diff(is_drawn.astype(int), axis=1)).sum(axis=1).max() == 2


def test_a_clip_at_any_angle_keeps_the_elements_behind_it(show):
    page = show(cube())
    page.run("adjust", {"clipped": True, "clip_turn": 45, "clip_at": 0.51})
    paint(page, "threshold", [], **{"at least": 0})
    assert painted(page) == {p for p in product(range(11), repeat=3) if p[0] + p[1] <= 11}
    page.run("clip_facing")
    assert page.document.plane.normal == pytest.approx(page.document.camera.axes[2])


def test_dead_elements_are_neither_drawn_nor_painted(show, shared):
    dataset = avatar.open(shared / "exodus" / "lcm_erosion_death.e")
    page = show(dataset)
    whole = page.session.view.sites.copy()
    page.run("go", dataset.step_count - 1)
    step = page.document.step
    living = dataset.geometry(step).touched_by(
        dataset.read_elements(step, dataset.status_field) > 0
    )
    dead = np.flatnonzero(~dataset.geometry(step).touched_by(dataset.alive(step)))
    assert len(dead) and np.isin(dead, whole).any() and living.any()
    assert not np.isin(dead, page.session.view.sites).any()
    page.run("stroke", "box", WHOLE_PICTURE, 0, {"through": True}, 1)
    assert (page.document.painted()[dead] != 1).all()


def test_each_band_has_its_own_stretch(show):
    ramp = np.arange(100.0)
    bands = {"height": 5000 + 30 * ramp, "index": ramp / 1e4, "count": 99 - ramp}
    page = show(ArrayDataset(Grid((10, 10)), bands))
    page.run("adjust", {"contrast": 0})
    assert colour_at(page, (3, 3, 0)) == pytest.approx([85, 85, 170], abs=1)


@pytest.mark.parametrize("geometry", [Grid((10, 10)), bricks((10, 10, 2))])
@pytest.mark.parametrize(("base", "unit"), [(101325, 1e-3), (0, 1e42)])
def test_colours_are_matplotlibs_at_any_scale(show, geometry, base, unit):
    x = geometry.positions(np.arange(geometry.size))[:, 0]
    page = show(ArrayDataset(geometry, {"p": base + unit * x}), view="+z")
    page.run("adjust", {"colour_map": "viridis", "contrast": 0, "edges": False})
    expected = 255 * np.array(colormaps["viridis"](1 / 3)[:3])
    assert colour_at(page, (3, 4, 1)) == pytest.approx(expected, abs=3)


def test_missing_values_and_dont_know_stand_out(show):
    values = np.arange(100.0)
    values[11] = np.nan
    page = show(ArrayDataset(Grid((10, 10)), {"a": values}))
    assert page.state()["view"]["hasMissing"]
    assert not show(grid((3, 3))).state()["view"]["hasMissing"]
    assert colour_at(page, (1, 1, 0)).tolist() == colours.rgb([colours.MISSING])[0].tolist()
    paint(page, "brush", [(5, 5, 0)], DONT_KNOW, radius=0.3)
    patch = page.picture()[page.session.view.sites == 55]
    assert np.ptp(patch) > 120


def ball(spacing=(1.0, 1.0, 1.0)):
    geometry = Grid((33, 29, 25), spacing)
    positions = geometry.positions(np.arange(geometry.size))
    centre = positions.mean(axis=0)
    distances = np.linalg.norm(positions - centre, axis=1)
    return ArrayDataset(geometry, {"x": positions[:, 0], "r": distances}), centre, distances


@pytest.mark.parametrize("spacing", [(1.0, 1.0, 1.0), (1.0, 0.8, 2.0)])
def test_the_isosurface_of_a_distance_is_a_ball(show, spacing):
    data, centre, distances = ball(spacing)
    page = show(data)
    page.run("adjust", {"solid": True, "iso_feature": "r ** 2", "iso_level": 81, "iso_below": True})
    for _ in range(3):
        page.run("orbit", 70, 45)
        view = page.session.view
        is_hit = view.sites >= 0
        radius = 9 / page.document.camera.pixel
        assert is_hit.sum() == pytest.approx(np.pi * radius**2, rel=0.03)
        assert view.sample(distances)[is_hit] == pytest.approx(9, abs=0.1)
    page.run("stroke", "box", WHOLE_PICTURE, 0, {}, 1)
    sites = np.flatnonzero(page.document.painted() == 1)
    assert distances[sites].min() > 6.5 and distances[sites].max() < 9
    assert ((page.document.positions(sites) - centre) @ page.document.camera.axes[2]).min() > -3


def test_one_marked_voxel_shows_through_the_isosurface_and_a_clip_cuts_both(show):
    data, centre, distances = ball()
    page = show(data)
    page.run("adjust", {"solid": True, "iso_feature": "r", "iso_level": 9, "iso_below": True})
    page.document.labels.paint(0, distances == 0, 2)
    assert page.run("hover", *pixel(page, centre)[0])["painted"] == 2
    page.run("face", "+x")
    page.run("adjust", {"clipped": True, "clip_at": 0.3})
    assert page.run("hover", *pixel(page, centre)[0])["position"] == [7, *centre[1:]]
    page.run("stroke", "box", WHOLE_PICTURE, 0, {"through": True}, 1)
    assert max(x for x, _, _ in painted(page)) == 7
