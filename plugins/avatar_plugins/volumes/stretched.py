"""Grids whose lines are unevenly spaced, as near a wall or between pressure levels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from avatar.plugin import Grid, Tile

#: Lines within this share of a spacing from their even places are off by round-off alone.
_EVEN = 0.01


class StretchedGrid(Grid):
    """Sites lie at `coordinates`, an array for each of x, y and z."""

    is_even = False

    def __init__(
        self, shape: tuple[int, ...], spacing: tuple[float, ...], coordinates: Sequence[np.ndarray]
    ) -> None:
        super().__init__(shape, spacing, tuple(float(along[0]) for along in coordinates))
        self.coordinates = list(coordinates)
        #: Each line reaches half-way to its neighbours. A tile keeps those of the whole grid.
        self._widths = [
            np.gradient(along) if len(along) > 1 else np.array([step])
            for along, step in zip(coordinates, spacing, strict=True)
        ]

    def positions(self, sites: np.ndarray) -> np.ndarray:
        places = np.tile(self.origin, (len(sites), 1))
        for axis, indices in enumerate(self.indices_of(sites).T):
            places[:, axis] = self.coordinates[axis][indices]
        return places

    @cached_property
    def lines(self) -> list[np.ndarray]:
        return [np.r_[0, np.abs(np.diff(along)).cumsum()] for along in self.coordinates]

    def in_cells(self, vectors: np.ndarray) -> np.ndarray:
        widths = np.ix_(*self._widths[: self.dimension][::-1])[::-1]
        return np.array([vectors[axis] / width for axis, width in enumerate(widths)])

    def measures_of(self, sites: np.ndarray) -> np.ndarray:
        indices = self.indices_of(sites).T
        sides = [self._widths[axis][along] for axis, along in enumerate(indices)]
        return np.abs(np.prod(sides, axis=0))

    def box(self, core: tuple[slice, ...], halo: int) -> Tile:
        tile = super().box(core, halo)
        spans = (*tile.extent[::-1], slice(None))[:3]
        lines = [along[span] for along, span in zip(self.coordinates, spans, strict=True)]
        part = StretchedGrid(tile.geometry.shape, self.spacing, lines)
        part._widths = [widths[span] for widths, span in zip(self._widths, spans, strict=True)]
        return replace(tile, geometry=part)

    def _steps(self, axis: int) -> np.ndarray:
        return self.coordinates[axis]

    def _scale(self, factor: float) -> Grid:
        spacing = tuple(factor * step for step in self.spacing)
        return StretchedGrid(self.shape, spacing, [factor * along for along in self.coordinates])


def is_uneven(positions: np.ndarray, spacing: float) -> bool:
    even = positions[0] + spacing * np.arange(len(positions))
    return bool(np.abs(positions - even).max() > _EVEN * abs(spacing))
