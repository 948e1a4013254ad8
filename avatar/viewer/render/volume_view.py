"""A volume in 3D: an isosurface, through which whatever is marked shows."""

from functools import cached_property

import numpy as np

from avatar.data import Grid
from avatar.viewer.model.camera import Camera
from avatar.viewer.model.display import Plane
from avatar.viewer.model.overlays import Overlays
from avatar.viewer.model.prediction import DOUBTFUL
from avatar.viewer.render.grid_view import GridView
from avatar.viewer.render.rays import Hits

#: Marked voxels count as 1 and others as 0. A surface below a half keeps single voxels visible.
_MARK_LEVEL = 0.4
#: Behind the isosurface, a mark keeps this share of its own light, and takes this of the veil's.
_VEILED = 0.55
_VEIL = 0.3


def iso_field(values: np.ndarray, level: float, below: bool) -> np.ndarray:
    """Positive inside the isosurface, and at most 1 in size. Missing values are outside."""
    excess = np.subtract(values, level, dtype=np.result_type(values, np.float32))
    size = np.abs(excess).max(where=np.isfinite(excess), initial=0) or 1
    excess /= -size if below else size
    return np.nan_to_num(excess.astype(np.float32, copy=False), nan=-1, posinf=1, neginf=-1)


def mark_field(overlays: Overlays) -> np.ndarray:
    """Positive round what is painted or predicted as salient, in doubt, or highlighted."""
    marked = overlays.painted > 0
    if overlays.predicted is not None:
        marked |= overlays.predicted > 0
    if overlays.doubt is not None:
        marked |= overlays.doubt > DOUBTFUL
    if overlays.highlighted is not None:
        marked |= overlays.highlighted
    return marked - np.float32(_MARK_LEVEL)


class VolumeView(GridView):
    def __init__(
        self, grid: Grid, camera: Camera, plane: Plane | None, marks: Hits, surface: Hits | None
    ) -> None:
        super().__init__(grid, camera)
        self._plane = plane
        surface = surface or marks
        is_marked = marks.sites >= 0
        is_veiled = surface.distances < marks.distances - 1
        veiled = _VEILED * marks.light + _VEIL * surface.light
        self.sites = np.where(is_marked, marks.sites, surface.sites)
        self.light = np.where(is_marked, np.where(is_veiled, veiled, marks.light), surface.light)
        self._spots = np.where(is_marked[..., None], marks.spots, surface.spots)

    def under(self, mask: np.ndarray, through: bool = False) -> np.ndarray:
        if not through:
            return np.unique(self.sites[mask & (self.sites >= 0)])
        covered = []
        for layer in np.arange(self.geometry.size).reshape(self._counts[2], -1):
            covered.append(self.fall_on(mask, self.camera.project(self.positions(layer))))
        return np.flatnonzero(self.shown(np.concatenate(covered)))

    def between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        sites = super().between(low, high)
        return sites[self._plane.keeps(self.positions(sites))] if self._plane else sites

    def sample(self, values: np.ndarray) -> np.ndarray:
        from scipy.ndimage import map_coordinates

        is_hit = self.sites >= 0
        volume = values.reshape(self._grid.shape)
        smooth = map_coordinates(volume, self._spots[is_hit].T, float, order=1, mode="nearest")
        picture = np.zeros(self.sites.shape)
        # Beside missing values there is nothing to interpolate with.
        picture[is_hit] = np.where(np.isnan(smooth), values[self.sites[is_hit]], smooth)
        return picture

    def shown(self, mask: np.ndarray) -> np.ndarray:
        if self._plane is None:
            return mask
        x, y, z = (self._grid.lines[axis] * self._plane.normal[axis] for axis in range(3))
        return mask & (y[:, None] + x <= self._plane.offset - z[:, None, None]).ravel()

    def concealed(self, sites: np.ndarray) -> np.ndarray:
        return sites[~self._has_pixel[sites]]

    @cached_property
    def _has_pixel(self) -> np.ndarray:
        has_pixel = np.zeros(self.geometry.size + 1, bool)
        has_pixel[self.sites] = True
        return has_pixel
