"""A user's PyVista objects as a dataset."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from avatar.data.dataset import Former
from avatar.data.vtk.former import former_of
from avatar.data.vtk.series import VtkDataset
from avatar.data.vtk.snapshot import Snapshot


class MeshesInMemory(VtkDataset):
    """A step for each object. The objects are left as they are."""

    def __init__(self, meshes: Sequence[Any], times: Iterable[float] | None = None) -> None:
        self._objects = meshes
        steps = [partial(Snapshot, mesh, "mesh") for mesh in meshes]
        counts = range(len(steps))
        super().__init__(Path("mesh"), steps, counts if times is None else times, counts)
        self.files = []

    def former(self) -> Former | None:
        return former_of(self, [lambda: self._objects[0]]) if self.step_count == 1 else None
