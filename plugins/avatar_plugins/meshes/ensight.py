"""EnSight cases through VTK's readers, which make up values for a file that is cut short."""

import glob
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyvista as pv
from vtkmodules.vtkIOEnSight import vtkEnSightGoldCombinedReader, vtkGenericEnSightReader

from avatar.plugin import AvatarError
from avatar_plugins.meshes.loading import load_at, present, times_of
from avatar_plugins.meshes.source import Source

_ENTRY = re.compile(r"(?im)^\s*(model|measured|(?!constant)\w[\w ]* per [\w ]+):(.*)")
_UNNAMED = ("model", "measured")
_TIME_SET = re.compile(r"(?s)time set:\s*(\d+)(.*?)(?=time set:|\Z)")
_NUMBERING = re.compile(
    r"(number of steps|filename (?:numbers|start number|increment)):((?:\s*+\d++)++)"
)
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
    entries = [_entry(path, kind, rest, _file_numbers(case)) for kind, rest in _ENTRY.findall(case)]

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


def _file_numbers(case: str) -> dict[str, Sequence[int]]:
    """Per time set that states them, the number in the file names of each of its steps."""
    found: dict[str, Sequence[int]] = {}
    for name, text in _TIME_SET.findall(case.lower()):
        pairs = reversed(_NUMBERING.findall(text))  # a file set may follow, with its own steps
        stated = {key: list(map(int, words.split())) for key, words in pairs}
        if "filename numbers" in stated:
            found[name] = stated["filename numbers"]
        elif "filename start number" in stated:
            start = stated["filename start number"][0]
            increment = stated.get("filename increment", [1])[0] or 1
            found[name] = range(start, start + increment * stated["number of steps"][0], increment)
    return found


def _entry(path: Path, kind: str, rest: str, numbers: dict[str, Sequence[int]]) -> _Entry:
    words = shlex.split(rest.replace("\\", "/").partition("change_coords_only")[0])
    name = words[-2] if words[1:] else ""
    sets = list(takewhile(str.isdigit, words[: -1 if kind.lower() in _UNNAMED else -2]))
    time_set = sets[0] if sets else next(iter(numbers), "")
    if (stars := re.search(r"\*+", words[-1])) and len(sets) < 2 and time_set in numbers:
        # VTK gives NaN for a step whose file is missing. With a file set, steps share files.
        names = (words[-1].replace(stars[0], f"{n:0{len(stars[0])}}") for n in numbers[time_set])
        return _Entry(kind.lower(), name, [present(path, [path.parent / n])[0] for n in names])
    pattern = glob.escape(str(path.parent / words[-1])).replace("[*]", "[0-9]")  # a digit per star
    files = sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207 (the name may be absolute)
    if not files:
        raise AvatarError(f"{path} lists {words[-1]}, which is missing")
    return _Entry(kind.lower(), name, files)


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
