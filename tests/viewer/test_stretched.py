"""A grid with uneven lines is drawn to scale."""

import numpy as np
import pytest

from avatar.viewer.model.camera import Camera
from avatar.viewer.render import rays
from avatar.viewer.render.grid_view import SliceView
from avatar_plugins.volumes.stretched import StretchedGrid

LINES = [np.linspace(0, 1, 30) ** 3, np.linspace(0, 1, 12), np.linspace(0, 1, 40) ** 2]
GRID = StretchedGrid((40, 12, 30), (1 / 29, 1 / 11, 1 / 39), LINES)
POINTS = GRID.positions(np.arange(GRID.size))
#: It looks down the z axis at the unit square.
CAMERA = Camera((100, 100), np.full(3, 0.5), np.eye(3), 1.0)
CENTRES = (np.arange(100) + 0.5) / 100


def test_each_pixel_of_a_slice_shows_the_nearest_site():
    view = SliceView(GRID, CAMERA, 3)
    nearest = np.abs(CENTRES[:, None] - LINES[0]).argmin(axis=1)
    assert np.array_equal(GRID.indices_of(view.sites[50])[:, 0], nearest)
    left = view.under(np.tile(CENTRES < 0.25, (100, 1)))
    assert POINTS[left, 0].max() == LINES[0][LINES[0] < 0.25].max()
    in_box = ((POINTS >= 0.2) & (POINTS <= 0.6)).all(axis=1)
    assert np.array_equal(view.between(np.full(3, 0.2), np.full(3, 0.6)), np.flatnonzero(in_box))


def cast(values):
    return rays.cast(values.astype(np.float32).reshape(GRID.shape), GRID, CAMERA, None)


def test_a_ball_is_round():
    hits = cast(0.3 - np.linalg.norm(POINTS - 0.5, axis=1))
    radii = np.hypot(CENTRES[:, None] - 0.5, CENTRES - 0.5)
    assert (hits.sites[radii < 0.28] >= 0).all() and (hits.sites[radii > 0.3] < 0).all()
    assert POINTS[hits.sites[50, 50], 2] == pytest.approx(0.8, abs=0.05)


def test_rays_do_not_step_over_a_thin_layer():
    hits = cast((POINTS[:, 2] == LINES[2][1]) - 0.4)
    assert (POINTS[hits.sites, 2] == LINES[2][1]).all()
