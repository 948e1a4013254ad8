"""EnSight cases through VTK's readers."""

import glob
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkIOEnSight import vtkEnSightGoldCombinedReader, vtkGenericEnSightReader

from avatar.plugin import AvatarError
from avatar_plugins.meshes.ensight_files import (
    MissingPartError,
    Model,
    walk_geometry,
    walk_variable,
)
from avatar_plugins.meshes.loading import load_at, present, times_of
from avatar_plugins.meshes.source import Source

_ENTRY = re.compile(r"(?im)^\s*(model|measured|(?!constant)\w[\w ]* per [\w ]+):(.*)")
_UNNAMED = ("model", "measured")
_TIME_SET = re.compile(r"(?s)time set:\s*(\d+)(.*?)(?=time set:|\Z)")
_NUMBERING = re.compile(
    r"(number of steps|filename (?:numbers|start number|increment)):((?:\s*+\d++)++)"
)
_TIME_VALUES = re.compile(r"time values:((?:\s*+[-+.\d][-+.\de]*+)++)")
_SINGLE_PRECISION = 2**-23
_WIDTHS = {"scalar": 1, "vector": 3, "tensor symm": 6, "tensor asym": 9}


class _Entry(NamedTuple):
    """A line of the case file, such as `scalar per node: 1 pressure p.***`."""

    kind: str
    name: str
    files: list[Path]
    #: Those of its time set, if it has one.
    times: list[float]

    def index_at(self, time: float) -> int:
        """Of its latest step by then."""
        return max(0, sum(other < time or _are_alike(other, time) for other in self.times) - 1)

    def file_at(self, index: int) -> Path:
        return self.files[min(index, len(self.files) - 1)]

    def skips(self, time: float) -> bool:
        """Whether it changes, but was not saved at this time."""
        return len(self.times) > 1 and not _are_alike(self.times[self.index_at(time)], time)


def ensight(path: Path) -> Source:
    case = _Case(path)
    times = times_of(case.reader())
    steps: list[Callable[[], Any]] = [partial(case.load, time) for time in times or [0.0]]
    files = [path, *(file for entry in case.entries for file in entry.files)]
    contents = [[entry.name for entry in case.entries if not entry.skips(time)] for time in times]
    return Source("EnSight", times or [0.0], steps, files, joined=True, contents=lambda: contents)


class _Case:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        text = path.read_text("utf-8-sig", "replace")
        self._is_gold = bool(re.search(r"(?im)^\s*type:\s*ensight\s+gold", text))
        self.entries = [_entry(path, kind, rest, text) for kind, rest in _ENTRY.findall(text)]
        if (geometry := next((e for e in self.entries if e.kind == "model"), None)) is None:
            raise AvatarError(f"{path} is truncated or damaged: it names no model")
        self._geometry = geometry
        #: The step whose geometry file has the elements, if the others have only coordinates.
        moving = re.search(r"change_coords_only *(\d*)", text)
        self._whole_step = int(moving[1] or 0) if moving else None
        self._model = lru_cache(2)(self._walk_geometry)
        self._model(geometry.files[0])  # before VTK looks at it

    def reader(self) -> Any:
        """One for each step, since a reader that is used twice forgets the node ids."""
        reader = vtkEnSightGoldCombinedReader() if self._is_gold else vtkGenericEnSightReader()
        reader.SetCaseFileName(str(self._path))
        return reader

    def load(self, time: float) -> Any:
        model = self._checked_model(time)
        output = load_at(self.reader(), time)
        grids = list(_parts(output))
        for entry in self.entries:
            for grid in grids if entry.skips(time) else ():
                grid.GetPointData().RemoveArray(entry.name)  # VTK repeats that of another time
                grid.GetCellData().RemoveArray(entry.name)
        if model:
            _add_ids(model, grids)
        return output

    def _checked_model(self, time: float) -> Model | None:
        """The geometry, once all files of this time are known to be whole, as far as they tell."""
        file = self._geometry.file_at(self._geometry.index_at(time))
        model = self._model(file)
        if self._whole_step is not None:
            model = self._model(file := self._geometry.file_at(self._whole_step))
        if model is None:
            return None
        for entry in self.entries:
            try:
                self._check_variable(entry, entry.index_at(time), model)
            except MissingPartError:
                message = f"{file} is truncated: it lacks parts or elements that {entry.name} has"
                raise AvatarError(message) from None
        return model

    def _check_variable(self, entry: _Entry, index: int, model: Model) -> None:
        """A variable may leave out parts, but not just the last ones in one of its steps."""
        kind, _, place = entry.kind.partition(" per ")
        if kind not in _WIDTHS or place not in ("node", "element"):
            return
        walk = partial(
            walk_variable,
            model=model,
            width=_WIDTHS[kind],
            is_nodal=place == "node",
            is_gold=self._is_gold,
        )
        with _refusing_cut(file := entry.file_at(index)):
            parts = walk(file)
            if len(self._geometry.files) == 1 and len(parts) < len(model.parts) and index:
                with _refusing_cut(entry.files[0]):
                    first = walk(entry.files[0])
                    if len(parts) < len(first) and parts == first[: len(parts)]:
                        raise AvatarError(f"{file} is truncated before part {first[len(parts)]}")

    def _walk_geometry(self, file: Path) -> Model | None:
        with _refusing_cut(file):
            model = walk_geometry(file, self._is_gold)
            last = list(model.parts.values())[-1]
            if last.nodes and not last.elements and self._whole_step is None:
                raise EOFError
            return model
        return None


@contextmanager
def _refusing_cut(file: Path) -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise AvatarError(f"{file} is truncated") from None
    except ValueError:  # what is not understood here, VTK judges
        pass


def _add_ids(model: Model, grids: list[Any]) -> None:
    """VTK keeps the parts in order of their numbers or of the file, and the order within each."""
    for parts in (model.parts.values(), map(model.parts.__getitem__, sorted(model.parts))):
        ids = [np.concatenate(part.element_ids) for part in parts if part.element_ids]
        ids = [numbers for numbers in ids if len(numbers)]
        filled = [grid for grid in grids if grid.GetNumberOfCells()]
        if list(map(len, ids)) == [grid.GetNumberOfCells() for grid in filled]:
            for grid, numbers in zip(filled, ids, strict=True):
                _add_array(grid.GetCellData(), "GlobalElementId", numbers)
            break
    sizes = {grid.GetNumberOfPoints() for grid in grids}
    if model.shared_ids is not None and sizes == {model.shared_nodes}:
        for grid in grids:
            _add_array(grid.GetPointData(), "GlobalNodeId", model.shared_ids)


def _add_array(data: Any, name: str, values: np.ndarray) -> None:
    array = numpy_to_vtk(values, deep=True)
    array.SetName(name)
    data.AddArray(array)


def _are_alike(one: float, other: float) -> bool:
    """VTK may keep times in single precision."""
    return abs(one - other) <= _SINGLE_PRECISION * abs(one)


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


def _entry(path: Path, kind: str, rest: str, case: str) -> _Entry:
    numbers = _file_numbers(case)
    clocks = {name: _TIME_VALUES.search(text) for name, text in _TIME_SET.findall(case.lower())}
    words = shlex.split(rest.replace("\\", "/").partition("change_coords_only")[0])
    name = words[-2] if words[1:] else ""
    sets = list(takewhile(str.isdigit, words[: -1 if kind.lower() in _UNNAMED else -2]))
    time_set = sets[0] if sets else next(iter(clocks), "")
    stars = re.search(r"\*+", words[-1])
    clock = clocks.get(time_set) if stars or len(sets) > 1 else None
    times = list(map(float, clock[1].split())) if clock else []
    if stars and len(sets) < 2 and time_set in numbers:
        # VTK gives NaN for a step whose file is missing. With a file set, steps share files.
        names = (words[-1].replace(stars[0], f"{n:0{len(stars[0])}}") for n in numbers[time_set])
        return _Entry(
            kind.lower(), name, [present(path, [path.parent / n])[0] for n in names], times
        )
    pattern = glob.escape(str(path.parent / words[-1])).replace("[*]", "[0-9]")  # a digit per star
    files = sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207 (the name may be absolute)
    if not files:
        raise AvatarError(f"{path} lists {words[-1]}, which is missing")
    return _Entry(kind.lower(), name, files, times)


def _parts(output: Any) -> Iterator[Any]:
    walk = output.NewIterator()
    walk.InitTraversal()
    while not walk.IsDoneWithTraversal():
        yield walk.GetCurrentDataObject()
        walk.GoToNextItem()
