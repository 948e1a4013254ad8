"""A VTI file, or a PVD series of them, as a dataset; and any grid written as such."""

from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from avatar.plugin import (
    Annotation,
    AvatarError,
    Dataset,
    Field,
    Grid,
    Outputs,
    Tile,
    Window,
    blaming,
)
from avatar.plugin.meshes import Cache
from avatar_plugins.meshes.collection import write_steps
from avatar_plugins.meshes.sources import find_source
from avatar_plugins.volumes.volume import Volume, component_names, make_grid

_RESULTS = ("saliency", "saliency_score")


def is_vti_series(path: Path) -> bool:
    with blaming(path):
        members = find_source(path).files[1:] if path.suffix.lower() == ".pvd" else []
    return {member.suffix.lower() for member in members} == {".vti"}


class VtiDataset(Volume):
    format = "VTI"

    def __init__(self, path: Path) -> None:
        from avatar_plugins.volumes.vti_file import VtiFile

        source = find_source(path)
        self.steps = [VtiFile(file) for file in source.files[1:] or [path]]
        if len(self.steps) > len(source.times):
            raise AvatarError(f"{path} has several pieces at one time; save each step as one VTI")
        if not self.steps[0].arrays:
            raise AvatarError(f"{path} holds no arrays")
        first = self.steps[0]
        self._sources = {
            field: (name, index)
            for name, count in first.arrays.items()
            for index, field in enumerate(component_names(name, count))
        }
        averaged = set() if first.cells_are_sites else first.of_cells
        fields = (
            Field(f, "element" if a in averaged else "site") for f, (a, _) in self._sources.items()
        )
        super().__init__(path, fields, source.times)
        self.files = source.files
        layouts = [(step.shape, step.spacing, step.origin) for step in self.steps]
        grids = {layout: make_grid(path, *layout) for layout in layouts}
        self._grids = [grids[layout] for layout in layouts]
        self._rows: Cache[np.ndarray] = Cache(2**28)

    def geometry(self, step: int = 0) -> Grid:
        return self._grids[step]

    def read(self, step: int, field: str) -> np.ndarray:
        return self.read_window(step, field, Window(self._grids[step]))

    def read_window(self, step: int, field: str, window: Window) -> np.ndarray:
        """Whole rows are read, since the file keeps them together, and the next tile needs them."""
        file, (name, component) = self.steps[step], self._sources[field]
        whole = tuple(slice(0, length) for length in file.shape)
        z, y, x = (whole[0], *(window.extent if isinstance(window, Tile) else whole))[-3:]
        if name not in file.arrays:
            return np.full(window.geometry.size, np.nan, np.float32)
        key = step, name, z.start, z.stop, y.start, y.stop
        values = self._rows.get(key, lambda: file.read(name, (z, y, whole[2])))
        return values[:, :, x, component].flatten()

    def close(self) -> None:
        self._rows.clear()


def write_vti(annotation: Annotation, outputs: Outputs) -> None:
    write_steps(annotation, outputs, "vti", partial(_write_step, annotation))


def _write_step(annotation: Annotation, step: int, path: Path) -> None:
    from avatar_plugins.volumes.vti_file import blank_image, save

    dataset, arrays = annotation.dataset, {}
    if isinstance(dataset, VtiDataset):
        image, on_cells = dataset.steps[step].load(), dataset.steps[step].cells_are_sites
    else:
        image, on_cells = blank_image(cast(Grid, dataset.geometry(step))), False
        arrays = _fields(dataset, step)
    arrays["saliency"] = annotation.levels_at(step)
    if (scores := annotation.scores_at(step)) is not None:
        arrays["saliency_score"] = scores
    save(image, arrays, on_cells, path, stale=_RESULTS)


def _fields(dataset: Dataset, step: int) -> dict[str, np.ndarray]:
    return {name: dataset.read(step, name) for name in dataset.fields if name not in _RESULTS}
