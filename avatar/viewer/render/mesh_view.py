"""A mesh on the screen: from the triangle at each pixel to its node, its light and its value."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from avatar.compiled import kernel
from avatar.data import Mesh
from avatar.viewer.model.camera import Camera
from avatar.viewer.model.selection import View

if TYPE_CHECKING:
    from avatar.viewer.render.surface import Surface

#: See `Raster`.
Rasterise = Callable[[np.ndarray, np.ndarray, tuple[int, int]], np.ndarray]
_DEPTH_SLACK = 2.0  # pixels


class MeshView(View):
    """`points` are the positions of all nodes, deformed as shown."""

    def __init__(
        self,
        mesh: Mesh,
        surface: "Surface",
        points: np.ndarray,
        camera: Camera,
        rasterise: Rasterise,
    ) -> None:
        self.geometry, self.camera = mesh, camera
        self._surface, self._points = surface, points
        self._vertices = surface.vertices(points, camera)
        self._seen = rasterise(self._vertices, surface.triangles, camera.size)
        shape = self._seen.shape
        self.sites, self.light = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        self._depth, self._weights = np.zeros(shape, np.float32), np.zeros((*shape, 2), np.float32)
        _resolve(
            self._seen,
            surface.triangles,
            self._vertices,
            surface.sites,
            surface.edges,
            (self.sites, self.light, self._depth, self._weights),
        )

    def under(self, mask: np.ndarray, through: bool = False) -> np.ndarray:
        if through:
            sites = np.flatnonzero(self._surface.shown)
            return sites[_covered(mask, self.camera.project(self._points[sites]))]
        vertices = np.flatnonzero(_covered(mask, self._vertices))
        return np.unique(self._surface.sites[vertices[self._visible[vertices]]])

    def between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        x = self._points[:, 0]
        sites = np.flatnonzero((x >= low[0]) & (x <= high[0]) & self._surface.shown)
        return sites[((self._points[sites] >= low) & (self._points[sites] <= high)).all(axis=1)]

    def positions(self, sites: np.ndarray) -> np.ndarray:
        return self._points[sites]

    def sample(self, values: np.ndarray) -> np.ndarray:
        picture = np.zeros(self._seen.shape, np.float32)
        at_vertices = values.take(self._surface.sites).astype(np.float32, copy=False)
        _interpolate(self._seen, self._surface.triangles, self._weights, at_vertices, picture)
        return picture

    def shown(self, mask: np.ndarray) -> np.ndarray:
        return mask & self._surface.shown

    def concealed(self, sites: np.ndarray) -> np.ndarray:
        visible = np.zeros(self.geometry.size, bool)
        visible[self._surface.sites[self._visible]] = True
        return sites[~visible[sites]]

    @cached_property
    def _visible(self) -> np.ndarray:
        """A mask of vertices: those whose node has a pixel, and those too fine to have one."""
        has_pixel = np.zeros(self.geometry.size + 1, bool)
        has_pixel[self.sites] = True
        visible = has_pixel[self._surface.sites]
        _mark_exposed(self._seen, self._surface.triangles, self._vertices, self._depth, visible)
        return visible


def _covered(mask: np.ndarray, screen: np.ndarray) -> np.ndarray:
    """Which of the projected points fall on a mask of pixels."""
    (height, width), x, y = mask.shape, screen[:, 0], screen[:, 1]
    covered = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    covered[covered] = mask[y[covered].astype(np.int32), x[covered].astype(np.int32)]
    return covered


@kernel
def _resolve(
    seen: np.ndarray,
    triangles: np.ndarray,
    vertices: np.ndarray,
    sites: np.ndarray,
    edges: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Per pixel: the nearest node, the light, the depth, and the weights of two corners."""
    nearest, light, depth, weights = out
    for row in range(seen.shape[0]):
        column = 0
        while column < seen.shape[1]:
            triangle = seen[row, column]
            if triangle < 0:
                column += 1
                continue
            a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
            ax, ay, az = vertices[a, 0], vertices[a, 1], vertices[a, 2]
            ux, uy, uz = vertices[b, 0] - ax, vertices[b, 1] - ay, vertices[b, 2] - az
            vx, vy, vz = vertices[c, 0] - ax, vertices[c, 1] - ay, vertices[c, 2] - az
            nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx + 1e-20
            # A lamp above the viewer's left shoulder, on whichever side of the face is seen.
            lamp = (-0.28 * nx - 0.3 * ny + 0.91 * nz) / np.sqrt(nx * nx + ny * ny + nz * nz)
            lit = 0.45 + 0.6 * max(0.0, lamp if nz > 0 else -lamp)
            # How far each corner is from the opposite side. Edges fade as they crowd together.
            reach_a = abs(nz) / np.sqrt((ux - vx) ** 2 + (uy - vy) ** 2)
            reach_b = abs(nz) / np.sqrt(vx * vx + vy * vy)
            reach_c = abs(nz) / np.sqrt(ux * ux + uy * uy)
            ink = min(0.3, 0.025 * min(reach_a, reach_b, reach_c))
            while column < seen.shape[1] and seen[row, column] == triangle:
                x, y = column + 0.5 - ax, row + 0.5 - ay
                wb = min(1.0, max(0.0, (x * vy - y * vx) / nz))
                wc = min(1.0 - wb, max(0.0, (ux * y - uy * x) / nz))
                z = wb * uz + wc * vz
                to_a = x * x + y * y + z * z
                to_b = (x - ux) ** 2 + (y - uy) ** 2 + (z - uz) ** 2
                to_c = (x - vx) ** 2 + (y - vy) ** 2 + (z - vz) ** 2
                corner = a if to_a <= min(to_b, to_c) else b if to_b <= to_c else c
                gap = 1.0
                if len(edges):
                    gap = min(
                        (1 - wb - wc) * reach_a if edges[triangle, 0] else 1.0,
                        wb * reach_b if edges[triangle, 1] else 1.0,
                        wc * reach_c if edges[triangle, 2] else 1.0,
                        1.0,
                    )
                nearest[row, column] = sites[corner]
                light[row, column] = lit * (1 - ink * (1 - gap))
                depth[row, column] = az + z
                weights[row, column, 0], weights[row, column, 1] = wb, wc
                column += 1


@kernel
def _interpolate(
    seen: np.ndarray,
    triangles: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    picture: np.ndarray,
) -> None:
    for row in range(seen.shape[0]):
        for column in range(seen.shape[1]):
            triangle = seen[row, column]
            if triangle >= 0:
                first = values[triangles[triangle, 0]]
                picture[row, column] = (
                    first
                    + weights[row, column, 0] * (values[triangles[triangle, 1]] - first)
                    + weights[row, column, 1] * (values[triangles[triangle, 2]] - first)
                )


@kernel
def _mark_exposed(
    seen: np.ndarray,
    triangles: np.ndarray,
    vertices: np.ndarray,
    depth: np.ndarray,
    visible: np.ndarray,
) -> None:
    """Mark vertices that are as near as what their pixel shows, and face the same way.

    Depth alone would let the far side of a thin wall through.
    """
    clockwise = np.empty(len(triangles), np.bool_)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ux, uy = vertices[b, 0] - vertices[a, 0], vertices[b, 1] - vertices[a, 1]
        vx, vy = vertices[c, 0] - vertices[a, 0], vertices[c, 1] - vertices[a, 1]
        clockwise[triangle] = ux * vy > uy * vx
    for triangle in range(len(triangles)):
        for corner in range(3):
            vertex = triangles[triangle, corner]
            x, y = vertices[vertex, 0], vertices[vertex, 1]
            if not visible[vertex] and 0 <= x < seen.shape[1] and 0 <= y < seen.shape[0]:
                front = seen[int(y), int(x)]
                visible[vertex] = front < 0 or (
                    clockwise[front] == clockwise[triangle]
                    and vertices[vertex, 2] >= depth[int(y), int(x)] - _DEPTH_SLACK
                )
