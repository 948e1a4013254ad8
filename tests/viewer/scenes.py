"""Small datasets whose right answers are plain, and a page on them with no browser."""

import time
from pathlib import Path

import numpy as np
import pyvista as pv

from avatar.data import Block, Grid, Mesh
from avatar.data.memory import ArrayDataset
from avatar.viewer.server.page import Page

HEXAHEDRON = 12
SAMPLES = Path(__file__).parents[2] / "sample_meshes"


class BarePage(Page):
    """The parts of its workbench are at hand, such as `page.review`."""

    def __getattr__(self, name):
        return getattr(self.bench, name)


def bricks(counts, size=None, first_id=101, names=("solid",)):
    """A box of `counts` nodes, x fastest, cut along x into a block per name."""
    nx, ny, nz = counts
    index = np.arange(nx * ny * nz).reshape(nz, ny, nx)
    points = np.stack(np.unravel_index(index.ravel(), index.shape)[::-1], axis=1).astype(float)
    if size:
        points *= np.divide(size, np.subtract(counts, 1))
    corners = np.array([0, 1, nx + 1, nx])
    cells = index[:-1, :-1, :-1, None] + np.r_[corners, corners + nx * ny]
    parts = np.array_split(cells, len(names), axis=2)
    blocks = [
        Block.uniform(name, HEXAHEDRON, 3, part.reshape(-1, 8))
        for name, part in zip(names, parts, strict=True)
    ]
    return Mesh(points, blocks, first_id + np.arange(len(points)))


def cube(side=11, **options):
    """Three steps of a field that equals x plus ten times the step's index."""
    mesh = bricks((side,) * 3, **options)
    return ArrayDataset(mesh, {"heat": mesh.points[:, 0] + 10 * np.arange(3)[:, None]})


def hot_spots(steps=4):
    """A plate with a hot spot that moves along x, and a second one that stays at (30, 22)."""
    mesh = bricks((41, 31, 2))
    x, y, _ = mesh.points.T

    def spot(cx, cy):
        return np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / 12)

    heat = [spot(8 + 2 * step, 8) + spot(30, 22) for step in range(steps)]
    return ArrayDataset(mesh, {"heat": np.array(heat), "alloy": np.tile(y > 15, (steps, 1)) * 1.0})


def grid(shape):
    """A field that equals the site's index."""
    geometry = Grid(shape)
    return ArrayDataset(geometry, {"index": np.arange(geometry.size, dtype=float)})


def pixel(page, *positions):
    """Where positions in the data lie in the picture."""
    return page.document.camera.project(np.array(positions, float))[:, :2]


def paint(page, tool, positions, level=1, radius=1.0, **options):
    """Make a gesture through these positions, with a radius in the data's units."""
    path = pixel(page, *positions) if positions else []
    return page.run("stroke", tool, path, radius / page.document.camera.pixel, options, level)


def painted(page, level=1, step=None):
    """The positions of the sites that have a level."""
    document = page.document
    step = document.step if step is None else step
    sites = np.flatnonzero(document.labels.painted(step) == level)
    return set(map(tuple, document.dataset.geometry(step).positions(sites).tolist()))


def wait(page, condition=None):
    """Redraw, as the server does, until background work has met a condition or has ended."""
    deadline = time.monotonic() + 120
    page.session.start()
    while time.monotonic() < deadline:
        page.bench.tick()
        page.picture()
        state = page.state()
        if condition(state) if condition else state["live"]["settled"]:
            page.picture()
            return page.state()
        time.sleep(0.02)
    raise AssertionError(f"the viewer never got there: {state['live']}")


def taught(show, *others):
    """A page whose avatar has seen the two hot spots on two steps."""
    page = show(hot_spots(), *others, view="+z")
    for step in (0, 1):
        page.document.go(step)
        paint(page, "brush", [(8 + 2 * step, 8, 1)], radius=2.5)
        paint(page, "brush", [(30, 22, 1)], radius=2.5)
    page.document.go(3)
    wait(page)
    return page


def save_plate(path, x):
    """A flat mesh with a hot spot at (x, 5)."""
    plate = pv.ImageData(dimensions=(21, 11, 1)).cast_to_unstructured_grid()
    plate["heat"] = np.exp(-(np.linalg.norm(plate.points - (x, 5, 0), axis=1) ** 2) / 8)
    path.parent.mkdir(parents=True, exist_ok=True)
    plate.save(path)
    return path
