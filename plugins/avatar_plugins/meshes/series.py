"""A mesh file, or a series of them, loaded a step at a time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from avatar.plugin import AvatarError
from avatar.plugin.meshes import Former
from avatar.plugin.vtk import Snapshot, VtkDataset, former_of
from avatar_plugins.meshes.sources import find_source, former_source


class Series(VtkDataset):
    def __init__(self, path: Path) -> None:
        self._named = path
        self._source = source = find_source(path)

        def take(load: Callable[[], Any]) -> Snapshot:
            return Snapshot(load(), path, source.joined)

        steps = [partial(take, load) for load in source.steps]
        holders = {name: step for step, names in enumerate(source.contents()) for name in names}
        super().__init__(source.files[0], steps, source.times, holders.values())
        self.format = source.format
        self.name = source.name or self.name
        self.files = [file for file in source.files if not file.is_dir()]
        self.notes = source.notes
        if source.format == "OpenFOAM" and "U" in self.groups:  # elsewhere U is a displacement
            self.velocity = "U"

    def former(self) -> Former | None:
        source = self._source
        try:
            steps = former_source(self._named).steps
            return former_of(self, steps, source.former_step, source.former_points)
        except AvatarError:  # version 0.1 could not read it
            return None
