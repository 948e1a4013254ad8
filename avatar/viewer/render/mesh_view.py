"""A mesh on the screen."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from avatar.data import Mesh
from avatar.viewer.model.camera import Camera
from avatar.viewer.model.selection import View
from avatar.viewer.render import raster

if TYPE_CHECKING:
    from avatar.viewer.render.surface import Surface


class MeshView(View):
    """`points` are the positions of all nodes, deformed as shown."""

    def __init__(self, mesh: Mesh, surface: Surface, points: np.ndarray, camera: Camera) -> None:
        self.geometry = mesh
        self.camera = camera
        self._surface = surface
        self._points = points
        self._vertices = surface.vertices(points, camera)
        self._pixels = raster.rasterise(self._vertices, surface.triangles, camera.size)
        nearest = np.full(camera.size[::-1], -1, np.int32)
        self.light = np.zeros(nearest.shape, np.float32)
        raster.shade(
            self._pixels, self._vertices, surface.triangles, surface.edges, nearest, self.light
        )
        self.sites = np.append(surface.sites, np.int32(-1)).take(nearest)

    def under(self, mask: np.ndarray, through: bool = False) -> np.ndarray:
        if through:
            sites = np.flatnonzero(self._surface.shown)
            return sites[self.fall_on(mask, self.camera.project(self._points[sites]))]
        vertices = np.flatnonzero(self.fall_on(mask, self._vertices))
        return np.unique(self._surface.sites[vertices[self._visible[vertices]]])

    def between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        x = self._points[:, 0]
        sites = np.flatnonzero((x >= low[0]) & (x <= high[0]) & self._surface.shown)
        return sites[((self._points[sites] >= low) & (self._points[sites] <= high)).all(axis=1)]

    def positions(self, sites: np.ndarray) -> np.ndarray:
        return self._points[sites]

    def sample(self, values: np.ndarray) -> np.ndarray:
        picture = np.zeros(self.sites.shape)
        at_vertices = values.take(self._surface.sites).astype(float, copy=False)
        raster.interpolate(self._pixels, self._surface.triangles, at_vertices, picture)
        return picture

    def shown(self, mask: np.ndarray) -> np.ndarray:
        return mask & self._surface.shown

    def concealed(self, sites: np.ndarray) -> np.ndarray:
        visible = np.zeros(self.geometry.size, bool)
        visible[self._surface.sites[self._visible]] = True
        return sites[~visible[sites]]

    @cached_property
    def _visible(self) -> np.ndarray:
        """A mask of vertices."""
        surface = self._surface
        has_pixel = np.zeros(self.geometry.size + 1, bool)
        has_pixel[self.sites] = True
        visible = np.zeros(len(surface.sites), bool)
        raster.mark_visible(
            self._pixels, self._vertices, surface.triangles, has_pixel[surface.sites], visible
        )
        return visible
