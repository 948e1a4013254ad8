"""A mesh file, or a series of them, loaded a step at a time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from avatar.plugin import AvatarError
from avatar.plugin.meshes import Former
from avatar.plugin.vtk import FormerSnapshot, Snapshot, VtkDataset
from avatar_plugins.meshes.sources import find_source, former_source


class Series(VtkDataset):
    def __init__(self, path: Path) -> None:
        self._named = path
        self._source = source = find_source(path)

        def take(load: Callable[[], Any]) -> Snapshot:
            return Snapshot(load(), path, source.joined)

        steps = [partial(take, load) for load in source.steps]
        super().__init__(source.files[0], steps, source.times)
        self.format = source.format
        self.name = source.name or self.name
        self.files = [file for file in source.files if not file.is_dir()]
        self.notes = source.notes
        if source.format == "OpenFOAM" and "U" in self.groups:  # elsewhere U is a displacement
            self.velocity = "U"

    def former(self) -> Former | None:
        def take(load: Callable[[], Any]) -> Snapshot:
            return FormerSnapshot(load(), self._named)

        try:
            source = former_source(self._named)
            old = VtkDataset(self._named, [partial(take, s) for s in source.steps], source.times)
        except AvatarError:  # version 0.1 could not read it
            return None

        def locate(step: int, sites: np.ndarray) -> list[tuple[int, np.ndarray]]:
            today = step if old.step_count > 1 else self._source.former_step
            before = old.snapshot(step)
            now = self.snapshot(today)
            points = np.flatnonzero(np.isin(before.sites, sites))
            found = now.sites[_same_points(before, points, now)]
            return [(today, np.unique(found[found >= 0]))]

        return Former(old, locate)


def _same_points(before: Snapshot, points: np.ndarray, now: Snapshot) -> np.ndarray:
    """Points keep their order in the file, unless version 0.1 passed over some."""
    places = np.asarray(before.grid.points)[points]
    if now.grid.n_points >= before.grid.n_points and np.allclose(now.grid.points[points], places):
        return points
    from scipy.spatial import KDTree

    return np.asarray(KDTree(now.grid.points).query(places)[1])
