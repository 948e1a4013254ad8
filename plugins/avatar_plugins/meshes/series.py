"""A mesh file, or a series of them, loaded a step at a time."""

import threading
from functools import lru_cache
from pathlib import Path

import numpy as np

from avatar.plugin import AvatarError, Field, Geometry, Mesh, blaming
from avatar.plugin.kernels import cores
from avatar.plugin.meshes import (
    ElementDataset,
    MeshCache,
    find_displacement,
    find_groups,
    same_cells,
)
from avatar.plugin.vtk import Snapshot
from avatar_plugins.meshes.sources import Source


class Series(ElementDataset):
    """The first, middle and last steps tell which fields there are, and whether points move.

    Points that move while the cells stay keep the first geometry, and gain a displacement.
    """

    def __init__(self, path: Path, source: Source) -> None:
        if not source.steps:
            raise AvatarError(f"{path} lists no meshes")
        self._lock = threading.RLock()
        self._load = lru_cache(min(cores(), 8) + 2)(lambda n: Snapshot(source.steps[n](), path))
        last = len(source.steps) - 1
        probes = [self._load(step) for step in (0, last // 2, last)]
        fields = {name: field for probe in probes for name, field in probe.fields.items()}
        self._first = probes[0].geometry
        self._motion: dict[str, int] = {}
        stem = "motion" if find_displacement(find_groups(fields, 3)) else "displacement"
        if any(self._movement(probe).any() for probe in probes[1:]):
            self._motion = {f"{stem}_{axis}": n for n, axis in enumerate("xyz")}
        super().__init__(path, [*fields.values(), *map(Field, self._motion)], source.times)
        if self._motion:
            self.displacement = next(
                name for name, group in self.groups.items() if f"{stem}_x" in group.components
            )
        if path.suffix.lower() == ".series":
            self.name = Path(path.stem).stem
        self.format, self.files = source.format, source.files
        self._meshes = MeshCache()

    def snapshot(self, step: int) -> Snapshot:
        with self._lock, blaming(self.path):
            return self._load(step)

    def geometry(self, step: int = 0) -> Geometry:
        if isinstance(self._first, Mesh):
            return self._meshes.get(step, lambda: self._mesh(step)) if step else self._first
        grid = self.snapshot(step).geometry
        return self._first if vars(grid) == vars(self._first) else grid

    def read_sites(self, step: int, field: str) -> np.ndarray:
        snapshot, location = self.snapshot(step), self.fields[field].location
        if field in self._motion:
            return self._movement(snapshot, self._motion[field])
        if snapshot.fields.get(field) == Field(field, location):
            return snapshot.read(field)
        geometry = snapshot.geometry
        return np.full(
            geometry.size if location == "site" else geometry.element_count, np.nan, "f4"
        )

    read_elements = read_sites

    def _mesh(self, step: int) -> Mesh:
        snapshot = self.snapshot(step)
        is_first = self._has_first_cells(snapshot.geometry) and (
            self._motion or not self._movement(snapshot).any()
        )
        if not isinstance(mesh := self._first if is_first else snapshot.geometry, Mesh):
            raise AvatarError(f"{self.path}: step {step + 1} is an image among meshes")
        return mesh

    def _has_first_cells(self, mesh: Geometry) -> bool:
        first = self._first
        return isinstance(first, Mesh) and isinstance(mesh, Mesh) and same_cells(first, mesh)

    def _movement(self, snapshot: Snapshot, axes: int | slice = slice(None)) -> np.ndarray:
        """How far points lie from those of the first step; zero if the cells have changed."""
        mesh, first = snapshot.geometry, self._first
        if isinstance(mesh, Mesh) and isinstance(first, Mesh) and same_cells(first, mesh):
            return mesh.points[:, axes] - first.points[:, axes]
        return np.zeros(mesh.size, np.float32)
