"""PyVista objects, one for each step, as a dataset."""

import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from avatar.data.cache import Cache
from avatar.data.dataset import Field
from avatar.data.elements import ElementDataset
from avatar.data.geometry import Geometry, Window
from avatar.data.groups import find_displacement, find_groups
from avatar.data.mesh import Mesh
from avatar.data.mesh_cache import MeshCache, same_cells
from avatar.data.visibility import is_flag
from avatar.data.vtk.snapshot import Snapshot
from avatar.errors import AvatarError, blaming
from avatar.threads import cores

#: Steps stay loaded for as many threads as this, and for the two that they look back on.
_MOST_THREADS = 8


class VtkDataset(ElementDataset):
    """The first, middle and last steps tell whether points move. With the steps in `telling`, they
    must hold every field between them.

    Points that move while the cells stay keep the first geometry, and gain a displacement.
    """

    format = "PyVista"

    def __init__(
        self,
        path: Path,
        steps: Sequence[Callable[[], Snapshot]],
        times: Iterable[float],
        telling: Iterable[int] = (),
    ) -> None:
        if not steps:
            raise AvatarError(f"{path} lists no meshes")
        self.path = path
        self._steps = steps
        self._loading = threading.Lock()
        self._loaded: Cache[Snapshot] = Cache(0, min(cores(), _MOST_THREADS) + 2, lambda _: 1)
        self._meshes = MeshCache()
        with blaming(path):
            self._start = steps[0]()
        last = len(steps) - 1
        probes = [self.snapshot(step) for step in (0, last // 2, last)]
        fields = {name: field for probe in probes for name, field in probe.fields.items()}
        for step in sorted(set(telling) - {0, last // 2, last}):
            for name, field in self.snapshot(step).fields.items():
                fields.setdefault(name, field)
        self._first = probes[0].geometry
        self._has_flags = any(map(is_flag, fields))
        self._motion: dict[str, int] = {}
        stem = "motion" if find_displacement(find_groups(fields, 3)) else "displacement"
        if last and any(self._movement(probe).any() for probe in probes[1:]):
            self._motion = {f"{stem}_{axis}": n for n, axis in enumerate("xyz")}
        super().__init__(path, [*fields.values(), *map(Field, self._motion)], times)
        if self.step_count != len(steps):
            raise AvatarError(f"{path} has {len(steps)} steps, but {self.step_count} times")
        if self._motion:
            self.displacement = next(
                name for name, group in self.groups.items() if f"{stem}_x" in group.components
            )
        self.check_coordinates()

    def snapshot(self, step: int) -> Snapshot:
        if not step:
            return self._start

        def load() -> Snapshot:
            with self._loading, blaming(self.path):
                snapshot = self._steps[step]()
                snapshot.follow(self._start)
                return snapshot

        return self._loaded.get(step, load)

    def geometry(self, step: int = 0) -> Geometry:
        first = self._first
        if not step:
            return first
        if isinstance(first, Mesh):
            return self._meshes.get(step, lambda: self._mesh(step))
        grid = self.snapshot(step).geometry
        is_same = grid.shape == first.shape and np.array_equal(grid.bounds, first.bounds)
        return first if is_same else grid

    def read_sites(self, step: int, field: str) -> np.ndarray:
        snapshot = self.snapshot(step)
        if field in self._motion:
            return self._movement(snapshot, self._motion[field])
        return self._read(snapshot, field, snapshot.geometry.size)

    def read_elements(self, step: int, field: str) -> np.ndarray:
        snapshot = self.snapshot(step)
        return self._read(snapshot, field, snapshot.geometry.element_count)

    def alive(self, step: int) -> np.ndarray | None:
        shown = self.snapshot(step).shown_elements if self._has_flags else None
        return _both(super().alive(step), shown)

    def valid(self, step: int, window: Window) -> np.ndarray | None:
        shown = self.snapshot(step).shown_sites if self._has_flags else None
        if shown is None:
            return super().valid(step, window)
        return _both(super().valid(step, window) if self.status_field else None, window.take(shown))

    def _read(self, snapshot: Snapshot, field: str, count: int) -> np.ndarray:
        if snapshot.fields.get(field) == Field(field, self.fields[field].location):
            return snapshot.read(field)
        return np.full(count, np.nan, np.float32)

    def _mesh(self, step: int) -> Mesh:
        first = self._first
        mesh = self.snapshot(step).geometry
        if not (isinstance(first, Mesh) and isinstance(mesh, Mesh)):
            raise AvatarError(f"{self.path}: step {step + 1} is an image among meshes")
        stays = bool(self._motion) or np.array_equal(first.points, mesh.points)
        return first if stays and same_cells(first, mesh) else mesh

    def _movement(self, snapshot: Snapshot, axes: int | slice = slice(None)) -> np.ndarray:
        """How far points lie from those of the first step; zero if the cells have changed."""
        first = self._first
        mesh = snapshot.geometry
        if isinstance(mesh, Mesh) and isinstance(first, Mesh) and same_cells(first, mesh):
            return mesh.points[:, axes] - first.points[:, axes]
        return np.zeros(mesh.size, np.float32)


def _both(one: np.ndarray | None, other: np.ndarray | None) -> np.ndarray | None:
    """The intersection of two masks, of which `None` holds everything."""
    if one is None or other is None:
        return other if one is None else one
    return np.asarray(one & other)
