"""The surface that the report draws as elements die, against VTK's."""

from pathlib import Path

import numpy as np
import pyvista

from avatar_plugins.report.scenes import Scene
from avatar_plugins.report.surface import Surface
from tests.report.making import HEXAHEDRON, Eroding, cube


def eroding(mesh):
    """Elements die at random, and some come back."""
    chances = np.random.default_rng(0).random((4, mesh.element_count))
    alive = chances >= np.array([0, 0.1, 0.6, 1])[:, None]
    return Eroding(Path("run"), mesh, np.zeros(mesh.size, np.float32), alive)


def test_the_surface_is_that_of_the_living_elements():
    mesh = cube(6, names=["left", "right"])
    dataset = eroding(mesh)
    surface = Surface(dataset, range(4))
    for step in range(3):
        shown = surface.triangles[surface.shown(step)]
        blocks = [
            pyvista.UnstructuredGrid({HEXAHEDRON: block.nodes.reshape(-1, 8)}, mesh.points)
            for block in dataset.living(step).blocks
        ]
        faces = [block.extract_surface(algorithm=None).cell_centers().points for block in blocks]
        corners = mesh.points[shown]
        centres = (corners.min(axis=1) + corners.max(axis=1)) / 2  # of each triangle's square
        assert sorted(centres.tolist()) == sorted(2 * np.concatenate(faces).tolist())
    assert not surface.shown(3).any()


def test_merged_and_close_views_lose_their_dead_too():
    whole = Scene.of(eroding(cube(18)), [0, 3])
    for scene in (whole.simplified(300), whole.close_up(0, 10)):
        assert 0 < len(scene.triangles) < len(whole.triangles)
        assert scene.frames("scene", [3])["scene/shown/3"]["chunks"] == [0]
        assert scene.frames("scene", [0])["scene/shown/0"]["chunks"] != [0]
