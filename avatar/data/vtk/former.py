"""VTK's data as version 0.1 read it, and where the labels of that time lie today."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyvista as pv

from avatar.data.dataset import Former
from avatar.data.vtk.series import VtkDataset
from avatar.data.vtk.snapshot import Snapshot


def former_of(
    dataset: VtkDataset,
    steps: Sequence[Callable[[], Any]],
    single_step: int = 0,
    written: np.ndarray | None = None,
) -> Former:
    """`steps` load what version 0.1 saw. If that was just one step, it is now `single_step`.

    `written` are today's points as their file spells them, if they have been moved since.
    """

    def take(load: Callable[[], Any]) -> Snapshot:
        return _FormerSnapshot(load(), dataset.path)

    old = VtkDataset(dataset.path, [partial(take, load) for load in steps], range(len(steps)))

    def locate(step: int, sites: np.ndarray) -> list[tuple[int, np.ndarray]]:
        today = step if old.step_count > 1 else single_step
        before = old.snapshot(step)
        now = dataset.snapshot(today)
        points = np.flatnonzero(np.isin(before.sites, sites))
        if before.grid.n_points != now.grid.n_points:
            places = np.asarray(now.grid.points) if written is None else written
            points = _found_among(places, np.asarray(before.grid.points))[points]
        found = now.sites[points]
        return [(today, np.unique(found[found >= 0]))]

    return Former(old, locate)


def _found_among(points: np.ndarray, some: np.ndarray) -> np.ndarray:
    """Version 0.1 read only some points: mostly one run of them, such as a zone's or a part's."""
    for start in np.flatnonzero(np.isclose(points, some[0]).all(axis=1)):
        run = points[start : start + len(some)]
        if len(run) == len(some) and np.allclose(run, some):
            return np.arange(start, start + len(some))
    from scipy.spatial import KDTree

    return np.asarray(KDTree(points).query(some)[1])


class _FormerSnapshot(Snapshot):
    """With ghosts as data, and joined by ids alone."""

    shown_sites = None
    _node_ids = re.compile(r"global_?(node|point)?_?ids?|(pedigree)?_?node_?ids?|ids", re.I)

    def __init__(self, data: Any, source: object) -> None:
        super().__init__(data, source)
        if isinstance(self.grid, pv.StructuredGrid | pv.RectilinearGrid):
            self.grid = self.grid.cast_to_unstructured_grid()  # which empties hidden cells

    def read(self, name: str) -> np.ndarray:
        """An image's cells were averaged in double precision."""
        return super().read(name).astype(float) if self._is_image else super().read(name)

    def _flagged(self, data: Any, bits: int) -> None:
        return None

    def _twins(self, real: np.ndarray) -> None:
        return None

    def _at_sites(self, values: np.ndarray) -> np.ndarray:
        return values[self._nodes.points]
