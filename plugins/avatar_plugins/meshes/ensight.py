"""EnSight cases through VTK's readers, which make up values for a file that is cut short."""

import glob
import re
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyvista as pv
from vtkmodules.vtkIOEnSight import vtkEnSightGoldCombinedReader, vtkGenericEnSightReader

from avatar.plugin import AvatarError
from avatar_plugins.meshes.loading import load_at, times_of
from avatar_plugins.meshes.source import Source

_ENTRY = re.compile(r"(?im)^\s*(model|measured|(?!constant)\w[\w ]* per [\w ]+):(.*)")
#: The bytes of a line of text, and of a number, in a binary file.
_LINE_BYTES = 80
_NUMBER_BYTES = 4


class _Entry(NamedTuple):
    """A line of the case file, such as `scalar per node: 1 pressure p.***`."""

    kind: str
    name: str
    files: list[Path]


def ensight(path: Path) -> Source:
    case = path.read_text("utf-8-sig", "replace")
    is_gold = re.search(r"(?im)^\s*type:\s*ensight\s+gold", case)
    entries = [_entry(path, kind, rest) for kind, rest in _ENTRY.findall(case)]

    def make_reader() -> Any:
        """One for each step, since a reader that is used twice forgets the node ids."""
        reader = vtkEnSightGoldCombinedReader() if is_gold else vtkGenericEnSightReader()
        reader.SetCaseFileName(str(path.absolute()))
        return reader

    times = times_of(make_reader())

    def load(step: int) -> Any:
        output = load_at(make_reader(), times[step] if times else None)
        for entry in entries if is_gold else ():
            if len(entry.files) in (1, len(times)):
                file = entry.files[min(step, len(entry.files) - 1)]
                _check_complete(file, entry, list(_parts(output)))
        return output

    steps: list[Callable[[], Any]] = [partial(load, step) for step in range(len(times) or 1)]
    files = [path, *(file for entry in entries for file in entry.files)]
    return Source("EnSight", times or [0.0], steps, files, joined=True)


def _entry(path: Path, kind: str, rest: str) -> _Entry:
    words = shlex.split(rest.replace("\\", "/").partition("change_coords_only")[0])
    pattern = glob.escape(str(path.parent / words[-1])).replace("[*]", "[0-9]")  # a digit per star
    files = sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207 (the name may be absolute)
    if not files:
        raise AvatarError(f"{path} lists {words[-1]}, which is missing")
    return _Entry(kind.lower(), words[-2] if words[1:] else "", files)


def _parts(output: Any) -> Iterator[pv.DataSet]:
    walk = output.NewIterator()
    walk.InitTraversal()
    while not walk.IsDoneWithTraversal():
        yield pv.wrap(walk.GetCurrentDataObject())
        walk.GoToNextItem()


def _check_complete(file: Path, entry: _Entry, parts: list[pv.DataSet]) -> None:
    """The file must have room for all the values that VTK has taken from it."""
    numbers = 0
    lines = 1  # its description
    for part in parts:
        if entry.kind == "model":
            if isinstance(part, pv.UnstructuredGrid) and part.n_points and not part.n_cells:
                raise AvatarError(f"{file} is truncated: a part has no elements")
            if isinstance(part, pv.UnstructuredGrid | pv.StructuredGrid):
                numbers += 3 * part.n_points
        elif entry.kind.endswith(("per node", "per element")):
            is_nodal = entry.kind.endswith("node")
            values = (part.point_data if is_nodal else part.cell_data).get(entry.name)
            if values is not None and (known := np.count_nonzero(~np.isnan(values))):
                numbers += int(known) + 1  # with the part's number
                lines += 2  # "part", and "coordinates" or a type of element
    with file.open("rb") as stream:
        if re.search(rb"[^\s\x20-\x7e]", stream.read(4 * _LINE_BYTES)[_LINE_BYTES:]):
            is_short = file.stat().st_size < lines * _LINE_BYTES + numbers * _NUMBER_BYTES
        else:
            stream.seek(0)
            is_short = sum(1 for _ in stream) < lines + numbers
    if is_short:
        raise AvatarError(f"{file} is truncated")
