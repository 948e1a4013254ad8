"""The geometry of images and volumes."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from avatar.data.geometry import Geometry, Window

_VAST = 2**27


class Grid(Geometry):
    """Pixels (y, x) or voxels (z, y, x) in C order. `spacing` and `origin` are in x, y, z order."""

    def __init__(
        self,
        shape: tuple[int, ...],
        spacing: tuple[float, ...] = (1.0, 1.0, 1.0),
        origin: tuple[float, ...] = (0.0, 0.0, 0.0),
    ) -> None:
        super().__init__(math.prod(shape))
        self.shape, self.spacing, self.origin = tuple(shape), tuple(spacing), tuple(origin)
        self.dimension = len(shape)
        self.kind, self.site_name = ("image", "pixel") if len(shape) == 2 else ("volume", "voxel")
        # Windows start at multiples of this, so features may work on shrunken copies.
        self.alignment = 32 if len(shape) == 2 else 4

    def positions(self, sites: np.ndarray) -> np.ndarray:
        cells = np.zeros((len(sites), 3))
        cells[:, : self.dimension] = np.stack(np.unravel_index(sites, self.shape)[::-1], axis=1)
        return cells * self.spacing + self.origin

    def components(self, inside: np.ndarray) -> tuple[np.ndarray, int]:
        from scipy import ndimage

        parts, count = ndimage.label(inside.reshape(self.shape), np.ones((3,) * self.dimension))
        return parts.ravel(), count

    def windows(self, halo: int, most: int = 2**20) -> list[Window]:
        if self.size <= 1.5 * most:
            return [self.box(tuple(slice(0, length) for length in self.shape), 0)]
        # The results of a vast grid take much of the memory, so its tiles must take less.
        side = self._side(most if self.size <= _VAST else most * 2 // 5)
        spans = [self._spans(length, side) for length in self.shape]
        return [self.box(core, halo) for core in product(*spans)]

    def windows_around(self, sites: np.ndarray, halo: int) -> list[tuple[Window, np.ndarray]]:
        cells, side = np.stack(np.unravel_index(sites, self.shape), axis=1), self._side(2**20)
        tiles = np.ravel_multi_index(tuple((cells // side).T), [n // side + 1 for n in self.shape])
        order = np.argsort(tiles, kind="stable")
        found: list[tuple[Window, np.ndarray]] = []
        for members in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
            low, high = cells[members].min(axis=0).tolist(), cells[members].max(axis=0).tolist()
            core = tuple(slice(a, b + 1) for a, b in zip(low, high, strict=True))
            found.append((self.box(core, halo), members))
        return found

    def box(self, core: tuple[slice, ...], halo: int) -> "Tile":
        """The window with this core and at least this halo."""
        unit = self.alignment
        extent = tuple(
            slice(
                max(0, span.start - halo) // unit * unit,
                min(n, -(-(span.stop + halo) // unit) * unit),
            )
            for span, n in zip(core, self.shape, strict=True)
        )
        corner = np.ravel_multi_index([span.start for span in extent], self.shape)
        origin = tuple(self.positions(np.array([corner]))[0])
        part = Grid(tuple(span.stop - span.start for span in extent), self.spacing, origin)
        return Tile(part, self.shape, extent, core)

    def _spans(self, length: int, most: int) -> list[slice]:
        """Nearly equal parts, since a sliver costs a whole halo."""
        side = math.ceil(length / math.ceil(length / most) / self.alignment) * self.alignment
        return [slice(start, min(start + side, length)) for start in range(0, length, side)]

    def _side(self, sites: int) -> int:
        return max(1, round(sites ** (1 / self.dimension) / self.alignment)) * self.alignment


@dataclass(frozen=True, eq=False)
class Tile(Window):
    """A tile. `extent` (with the halo) and `core` are slices of the whole grid."""

    geometry: Grid
    whole_shape: tuple[int, ...]
    extent: tuple[slice, ...]
    core: tuple[slice, ...]

    def take(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self.whole_shape)[self.extent].ravel()

    def crop(self, values: np.ndarray) -> np.ndarray:
        inner = tuple(
            slice(core.start - extent.start, core.stop - extent.start)
            for core, extent in zip(self.core, self.extent, strict=True)
        )
        return values.reshape(self.geometry.shape)[inner].ravel()

    def place(self, whole: np.ndarray, core: np.ndarray) -> None:
        target = whole.reshape(self.whole_shape)[self.core]
        target[...] = core.reshape(target.shape)

    def local(self, sites: np.ndarray) -> np.ndarray:
        return self._shift(sites, self.whole_shape, self.geometry.shape, -1)

    def sites(self, local: np.ndarray) -> np.ndarray:
        return self._shift(local, self.geometry.shape, self.whole_shape, +1)

    def _shift(
        self, sites: np.ndarray, source: tuple[int, ...], target: tuple[int, ...], sign: int
    ) -> np.ndarray:
        if source == target:
            return sites
        axes = zip(np.unravel_index(sites, source), self.extent, strict=True)
        return np.asarray(np.ravel_multi_index([a + sign * span.start for a, span in axes], target))
