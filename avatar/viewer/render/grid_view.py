"""An image, or one slice of a volume. Each pixel looks its site up."""

import numpy as np

from avatar.data import Grid
from avatar.viewer.model.camera import Camera
from avatar.viewer.model.selection import View


class GridView(View):
    """What a slice and a volume in 3D have in common."""

    def __init__(self, grid: Grid, camera: Camera) -> None:
        self.geometry = grid
        self.camera = camera
        self._grid = grid
        # Along x, y and z:
        self._counts = np.array((*grid.shape[::-1], 1)[:3])
        self._strides = np.cumprod([1, *self._counts[:2]])

    def between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        x, y, z = (
            np.flatnonzero((line >= low[axis]) & (line <= high[axis])) * self._strides[axis]
            for axis, line in enumerate(self._grid.lines)
        )
        return (z[:, None, None] + y[:, None] + x).ravel()

    def positions(self, sites: np.ndarray) -> np.ndarray:
        return self._grid.drawn_positions(sites)


class SliceView(GridView):
    """The camera looks along an axis of the grid, at the slice with the index `layer`."""

    def __init__(self, grid: Grid, camera: Camera, layer: int) -> None:
        super().__init__(grid, camera)
        self._axes = np.abs(camera.axes).argmax(axis=1)  # of the grid: across, up, in depth
        self._layer = min(layer, self._counts[self._axes[2]] - 1)
        columns = self._offsets(0)
        rows = self._offsets(1)
        self.sites = rows[:, None] + (columns + self._layer * self._strides[self._axes[2]])
        self.sites[rows < 0] = -1
        self.sites[:, columns < 0] = -1
        self.light = np.ones(self.sites.shape, np.float32)

    def under(self, mask: np.ndarray, through: bool = False) -> np.ndarray:
        columns, x = self._pixels(0)
        rows, y = self._pixels(1)
        down, across = np.nonzero(mask[np.ix_(y, x)])
        depth = self._axes[2]
        layers = np.arange(self._counts[depth]) if through else np.array([self._layer])
        return np.add.outer(layers * self._strides[depth], rows[down] + columns[across]).ravel()

    def sample(self, values: np.ndarray) -> np.ndarray:
        return values.take(self.sites).astype(float, copy=False)

    def count_seen(self, sites: np.ndarray) -> int:
        depth = self._axes[2]
        layers = sites // self._strides[depth] % self._counts[depth]
        return super().count_seen(sites[layers == self._layer])

    def _on_screen(self, side: int, places: list[np.ndarray]) -> np.ndarray:
        """The pixels, along the screen's x or y, of the grid's lines or borders that cross it."""
        axis = self._axes[side]
        camera = self.camera
        scale = camera.axes[side, axis] / camera.pixel
        if side == 1:
            scale = -scale  # rows count downwards
        return np.asarray(camera.size[side] / 2 + (places[axis] - camera.focus[axis]) * scale)

    def _offsets(self, side: int) -> np.ndarray:
        """What each column or row of pixels adds to a site's index; negative beside the grid."""
        axis = self._axes[side]
        centres = np.arange(self.camera.size[side]) + 0.5
        cells = np.digitize(centres, self._on_screen(side, self._grid.borders)) - 1
        inside = (cells >= 0) & (cells < self._counts[axis])
        return np.where(inside, cells * self._strides[axis], -1).astype(np.int32)

    def _pixels(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `_offsets`: those of the sites on the screen, with their pixels."""
        pixels = self._on_screen(side, self._grid.lines)
        cells = np.flatnonzero((pixels >= 0) & (pixels < self.camera.size[side]))
        return cells * self._strides[self._axes[side]], pixels[cells].astype(int)
