"""The geometry of images and volumes."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from avatar.data.geometry import Geometry, Reduction, Window

#: From this many sites, a grid's results take much of the memory, so its tiles must take less.
_VAST = 2**27


class Grid(Geometry):
    """Pixels (y, x) or voxels (z, y, x) in C order. `spacing` and `origin` are in x, y, z order.

    Its elements are the boxes between the sites, in C order too. A turned grid has a `direction`,
    as in VTK: a matrix whose columns are the grid's axes in space. `origin`, like the components
    of any vector, is in space.
    """

    #: Whether its lines are evenly spaced. If not, `spacing` is their mean distance.
    is_even = True

    def __init__(
        self,
        shape: tuple[int, ...],
        spacing: tuple[float, ...] = (1.0, 1.0, 1.0),
        origin: tuple[float, ...] = (0.0, 0.0, 0.0),
        direction: ArrayLike | None = None,
    ) -> None:
        super().__init__(math.prod(shape))
        self.shape = tuple(shape)
        self.origin = tuple(origin)
        matrix = np.eye(3) if direction is None else np.array(direction, float).reshape(3, 3)
        self.is_turned = not np.allclose(matrix, np.diag(np.diag(matrix)))
        self.direction = matrix if self.is_turned else np.eye(3)
        #: Negative along an axis that is merely mirrored.
        self.spacing = tuple(spacing if self.is_turned else (np.diag(matrix) * spacing).tolist())
        self.dimension = len(shape)
        self.kind, self.site_name = ("image", "pixel") if len(shape) == 2 else ("volume", "voxel")
        # Windows start at multiples of this, so features may work on shrunken copies.
        self.alignment = 32 if len(shape) == 2 else 4

    def positions(self, sites: np.ndarray) -> np.ndarray:
        cells = np.zeros((len(sites), 3))
        cells[:, : self.dimension] = self.indices_of(sites)
        cells *= self.spacing
        return (cells @ self.direction.T if self.is_turned else cells) + self.origin

    @property
    def bounds(self) -> np.ndarray:
        ends = np.array(list(product(*((0, length - 1) for length in self.shape[::-1]))))
        corners = self.positions(self.sites_at(ends))
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    @cached_property
    def lines(self) -> list[np.ndarray]:
        """Along each of the grid's three axes, how far each layer of sites lies from the first."""
        counts = (*self.shape[::-1], 1)[:3]
        return [abs(self.spacing[axis]) * np.arange(counts[axis], dtype=float) for axis in range(3)]

    @cached_property
    def borders(self) -> list[np.ndarray]:
        """Half-way between the `lines`, and as far beyond the outer ones."""
        borders = []
        for line, step in zip(self.lines, self.spacing, strict=True):
            gaps = np.diff(line) if len(line) > 1 else np.array([abs(step)])
            borders.append(np.r_[-gaps[0], line[:-1] + line[1:], 2 * line[-1] + gaps[-1]] / 2)
        return borders

    def drawn_positions(self, sites: np.ndarray) -> np.ndarray:
        """Where pictures show sites: on the `lines`, so that the grid stands upright."""
        places = np.zeros((len(sites), 3))
        for axis, indices in enumerate(self.indices_of(sites).T):
            places[:, axis] = self.lines[axis][indices]
        return places

    @property
    def drawn_bounds(self) -> np.ndarray:
        """The outer `borders`, as two rows."""
        return np.array([along[[0, -1]] for along in self.borders]).T

    def derivatives(self, rows: np.ndarray) -> np.ndarray:
        """For each row of values in turn, three rows: d/dx, d/dy and d/dz in space."""
        values = rows.reshape(-1, *self.shape)
        slopes = np.zeros((len(rows), 3, *self.shape), np.float32)
        for axis, length in enumerate(self.shape[::-1]):
            if length > 1:
                slopes[:, axis] = np.gradient(values, self._steps(axis), axis=-1 - axis)
        slopes = slopes.reshape(len(rows), 3, self.size)
        if self.is_turned:
            slopes = self._to_axes.T.astype(np.float32) @ slopes[:, : self.dimension]
        return slopes.reshape(-1, self.size)

    def in_cells(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors in space, shaped (3, *shape), as counts of cells along each axis of the grid."""
        if self.is_turned:
            vectors = np.tensordot(self._to_axes, vectors, 1)
        return np.array([vectors[axis] / self.spacing[axis] for axis in range(self.dimension)])

    def measures_of(self, sites: np.ndarray) -> np.ndarray:
        return np.full(len(sites), self._cell_measure)

    @property
    def element_size(self) -> float:
        return float(self._cell_measure ** (1 / self.dimension))

    @property
    def element_count(self) -> int:
        return math.prod(self._element_shape)

    def to_sites(self, values: np.ndarray, how: Reduction = "mean") -> np.ndarray:
        cells = values.reshape(self._element_shape).astype(np.result_type(np.float32, values))
        if how != "mean":
            combine = np.fmax if how == "max" else np.fmin
            extremes = np.full(self.shape, np.nan, cells.dtype)
            for corner in self._corners:
                combine(extremes[corner], cells, out=extremes[corner])
            return extremes.ravel()
        known = ~np.isnan(cells)
        cells[~known] = 0
        sums = np.zeros(self.shape, cells.dtype)
        counts = np.zeros(self.shape, np.uint8)
        for corner in self._corners:
            sums[corner] += cells
            counts[corner] += known
        with np.errstate(invalid="ignore"):
            return (sums / counts).ravel()

    def to_elements(self, values: np.ndarray) -> np.ndarray:
        sites = values.reshape(*self.shape, *values.shape[1:])
        sums = sum((sites[corner] for corner in self._corners), np.zeros(1))
        return sums.reshape(-1, *values.shape[1:]) / len(self._corners)

    def grow(self, inside: np.ndarray, rings: int) -> np.ndarray:
        from scipy import ndimage

        return np.ravel(ndimage.maximum_filter(inside.reshape(self.shape), 2 * rings + 1))

    def components(self, inside: np.ndarray) -> tuple[np.ndarray, int]:
        from scipy import ndimage

        parts, count = ndimage.label(inside.reshape(self.shape), np.ones((3,) * self.dimension))
        return parts.ravel(), count

    def windows(self, halo: int, most: int = 2**20) -> list[Window]:
        if self.size <= 1.5 * most:
            return [self.box(tuple(slice(0, length) for length in self.shape), 0)]
        side = self._side(most if self.size <= _VAST else most * 2 // 5)
        spans = [self._spans(length, side) for length in self.shape]
        return [self.box(core, halo) for core in product(*spans)]

    def windows_around(self, sites: np.ndarray, halo: int) -> list[tuple[Window, np.ndarray]]:
        cells = self.indices_of(sites)[:, ::-1]
        side = self._side(2**20)
        tiles = np.ravel_multi_index(tuple((cells // side).T), [n // side + 1 for n in self.shape])
        order = np.argsort(tiles, kind="stable")
        found: list[tuple[Window, np.ndarray]] = []
        for members in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
            core = tuple(slice(int(axis.min()), int(axis.max()) + 1) for axis in cells[members].T)
            found.append((self.box(core, halo), members))
        return found

    def box(self, core: tuple[slice, ...], halo: int) -> Tile:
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
        shape = tuple(span.stop - span.start for span in extent)
        return Tile(Grid(shape, self.spacing, origin, self.direction), self.shape, extent, core)

    def _scale(self, factor: float) -> Grid:
        spacing = tuple(factor * length for length in self.spacing)
        origin = tuple(factor * place for place in self.origin)
        return Grid(self.shape, spacing, origin, self.direction)

    def _steps(self, axis: int) -> float | np.ndarray:
        """The spacing along an axis, as `np.gradient` takes it."""
        return float(self.spacing[axis])

    @property
    def _cell_measure(self) -> float:
        axes = self.direction[:, : self.dimension]
        skew = math.sqrt(np.linalg.det(axes.T @ axes))
        return float(abs(math.prod(self.spacing[: self.dimension])) * skew)

    @property
    def _to_axes(self) -> np.ndarray:
        """The matrix that gives a vector's components along the grid's axes."""
        return np.linalg.pinv(self.direction[:, : self.dimension])

    @property
    def _element_shape(self) -> tuple[int, ...]:
        return tuple(max(length - 1, 1) for length in self.shape)

    @property
    def _corners(self) -> list[tuple[slice, ...]]:
        """For each corner of an element, the sites that are that corner of some element."""
        ends = (slice(None, -1), slice(1, None))
        return list(product(*(ends if length > 1 else [slice(None)] for length in self.shape)))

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
