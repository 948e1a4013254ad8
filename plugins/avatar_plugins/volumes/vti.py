"""A VTI or PVTI file, or a series of them, as a dataset; and any grid written as such."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from avatar.plugin import (
    Annotation,
    AvatarError,
    Cache,
    ElementDataset,
    Field,
    Grid,
    Outputs,
    Tile,
    Window,
    blaming,
)
from avatar.plugin.meshes import RESULT_FIELDS, Former, result_arrays, visibility
from avatar_plugins.meshes.collection import write_steps
from avatar_plugins.meshes.loading import pieces_of
from avatar_plugins.meshes.numbered import series_in
from avatar_plugins.meshes.source import Source
from avatar_plugins.meshes.sources import find_source, former_source
from avatar_plugins.volumes.volume import Volume, component_names, make_grid

if TYPE_CHECKING:
    from avatar_plugins.volumes.vti_file import VtiFile

_SUFFIXES = (".vti", ".pvti")
_ROW_BYTES = 2**28
#: An array up to this size is read in one go, since VTK may parse the whole file for each part.
_VALUES_READ_WHOLE = 2**25


def is_vti(path: Path) -> bool:
    """Whether it is such a file, or a list or a folder of nothing else."""
    with blaming(path):
        if path.is_dir():
            members = [family[0] for family in series_in(path)]
        elif path.suffix.lower() in (".pvd", ".series"):
            members = find_source(path).files[1:]
        else:
            members = [path]
    return bool(members) and all(member.suffix.lower() in _SUFFIXES for member in members)


class VtiDataset(Volume, ElementDataset):
    format = "VTI"

    def __init__(self, path: Path) -> None:
        from avatar_plugins.volumes.vti_file import VtiFile

        self._named = path
        self._source = source = self._find_source(path)
        members = [file for file in source.files if file.suffix.lower() in _SUFFIXES]
        pieces = {piece for member in members for piece in pieces_of(member)}
        self.steps = [VtiFile(member) for member in members if member not in pieces]
        if len(self.steps) > len(source.times):
            raise AvatarError(f"{path} has several pieces at one time; save each step as a PVTI")
        #: For each field, its array and its component there.
        self._columns: dict[str, tuple[str, int]] = {}
        fields = []
        for file in self._telling_steps():
            for name, count in file.arrays.items():
                is_averaged = name in file.of_cells and not file.cells_are_sites
                for index, field in enumerate(component_names(name, count)):
                    if field not in self._columns:
                        self._columns[field] = name, index
                        fields.append(Field(field, "element" if is_averaged else "site"))
        if not fields:
            raise AvatarError(f"{path} holds no arrays")
        super().__init__(source.files[0], fields, source.times)
        self.name = source.name or self.name
        self.files = [file for file in source.files if not file.is_dir()]
        self.notes = source.notes
        layouts = [(step.shape, step.spacing, step.origin, step.direction) for step in self.steps]
        grids = {layout: make_grid(path, *layout) for layout in layouts}
        self._grids = [grids[layout] for layout in layouts]
        self._rows: Cache[np.ndarray] = Cache(_ROW_BYTES, least=4)
        self.check_coordinates()

    def geometry(self, step: int = 0) -> Grid:
        return self._grids[step]

    def read_sites(self, step: int, field: str) -> np.ndarray:
        return self.read_window(step, field, Window(self._grids[step]))

    def read_elements(self, step: int, field: str) -> np.ndarray:
        name, component = self._columns[field]
        if name not in self.steps[step].arrays:
            return np.full(self._grids[step].element_count, np.nan, np.float32)
        return self.steps[step].read_cells(name)[:, component].copy()

    def read_window(self, step: int, field: str, window: Window) -> np.ndarray:
        file = self.steps[step]
        name, component = self._columns[field]
        if name not in file.arrays:
            return np.full(window.geometry.size, np.nan, np.float32)
        if field in self.element_fields and (file.has_cell_flags or self.status_field):
            return window.take(self._rows.get((step, field), lambda: self.read(step, field)))
        values = self._stored(step, name, window)[..., component].flatten()
        if visibility.is_flag(name) or (shown := self._shown(step, window)) is None:
            return values
        return np.where(shown, values.astype(np.result_type(values, np.float32)), np.nan)

    def former(self) -> Former | None:
        if self._named.is_dir() or self._named.suffix.lower() not in (".vti", ".pvd"):
            return None
        old = _FormerVti(self._named)
        return Former(old, lambda step, sites: [(step + self._source.former_step, sites)])

    def close(self) -> None:
        self._rows.clear()

    def _find_source(self, path: Path) -> Source:
        return find_source(path)

    def _telling_steps(self) -> list[VtiFile]:
        """Those whose arrays are fields."""
        return self.steps

    def _shown(self, step: int, window: Window) -> np.ndarray | None:
        """False at the sites that are marked as invalid or hidden."""
        file = self.steps[step]
        on_sites = (
            file.arrays.keys() if file.cells_are_sites else file.arrays.keys() - file.of_cells
        )
        masks = []
        if visibility.VALID_POINTS in on_sites:
            masks.append(self._stored(step, visibility.VALID_POINTS, window) != 0)
        if visibility.GHOSTS in on_sites:
            hidden = visibility.HIDDEN_CELL if file.cells_are_sites else visibility.HIDDEN_POINT
            masks.append(self._stored(step, visibility.GHOSTS, window) & hidden == 0)
        return np.logical_and.reduce(masks).ravel() if masks else None

    def _stored(self, step: int, name: str, window: Window) -> np.ndarray:
        """Whole rows are read, since the file keeps them together, and the next tile needs them."""
        file = self.steps[step]
        whole = tuple(slice(0, length) for length in file.shape)
        z, y, x = (whole[0], *(window.extent if isinstance(window, Tile) else whole))[-3:]
        if math.prod(file.shape) * file.arrays[name] <= _VALUES_READ_WHOLE:
            return self._rows.get((step, name), lambda: file.read(name, whole))[z, y, x]
        key = step, name, z.start, z.stop, y.start, y.stop
        return self._rows.get(key, lambda: file.read(name, (z, y, whole[2])))[:, :, x]


class _FormerVti(VtiDataset):
    """As version 0.1 read it: a file at a time, and with all that is hidden or dead as data."""

    @property
    def element_fields(self) -> list[str]:
        return []

    def _telling_steps(self) -> list[VtiFile]:
        return self.steps[:1]

    def _find_source(self, path: Path) -> Source:
        return former_source(path)

    def _shown(self, step: int, window: Window) -> None:
        return None


def write_vti(annotation: Annotation, outputs: Outputs) -> None:
    write_steps(annotation, outputs, "vti", partial(_write_step, annotation))


def _write_step(annotation: Annotation, step: int, path: Path) -> None:
    from avatar_plugins.volumes.vti_file import blank_image, save

    dataset = annotation.dataset
    arrays = result_arrays(annotation, step)
    if isinstance(dataset, VtiDataset):
        file = dataset.steps[step]
        save(file.load(), arrays, file.cells_are_sites, path)
    else:
        fields = [name for name in dataset.fields if name not in RESULT_FIELDS]
        arrays = {name: dataset.read(step, name) for name in fields} | arrays
        save(blank_image(cast(Grid, dataset.geometry(step))), arrays, False, path)
